apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: resourcelimits}
spec:
  crd:
    spec:
      names: {kind: ResourceLimits}
  targets:
    - target: admission.k8s.gatekeeper.sh
      code:
        - engine: Rego
          source:
            version: v1
            rego: |
              package resourcelimits

              violation contains {"msg": "Containers must set cpu and memory limits"} if {
                some field in ["containers", "initContainers"]
                some container in input.review.object.spec[field]
                some resource in ["cpu", "memory"]
                not container.resources.limits[resource]
              }
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: ResourceLimits
metadata: {name: resource-limits}
spec:
  match:
    kinds: [{apiGroups: [""], kinds: [Pod]}]
