apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: dropallcapabilities}
spec:
  crd:
    spec:
      names: {kind: DropAllCapabilities}
  targets:
    - target: admission.k8s.gatekeeper.sh
      code:
        - engine: Rego
          source:
            version: v1
            rego: |
              package dropallcapabilities

              violation contains {"msg": "Containers must drop ALL capabilities"} if {
                some field in ["containers", "initContainers", "ephemeralContainers"]
                some container in input.review.object.spec[field]
                not drops_all(container)
              }

              drops_all(container) if "ALL" in container.securityContext.capabilities.drop
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: DropAllCapabilities
metadata: {name: drop-all-capabilities}
spec:
  match:
    kinds: [{apiGroups: [""], kinds: [Pod]}]
