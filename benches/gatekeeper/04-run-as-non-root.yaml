apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: runasnonroot}
spec:
  crd:
    spec:
      names: {kind: RunAsNonRoot}
  targets:
    - target: admission.k8s.gatekeeper.sh
      code:
        - engine: Rego
          source:
            version: v1
            rego: |
              package runasnonroot

              violation contains {"msg": "Containers must set runAsNonRoot to true"} if {
                some field in ["containers", "initContainers", "ephemeralContainers"]
                some container in input.review.object.spec[field]
                not non_root(container)
              }

              non_root(container) := container.securityContext.runAsNonRoot if {
                is_boolean(container.securityContext.runAsNonRoot)
              } else := input.review.object.spec.securityContext.runAsNonRoot
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: RunAsNonRoot
metadata: {name: run-as-non-root}
spec:
  match:
    kinds: [{apiGroups: [""], kinds: [Pod]}]
