apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: noprivilegeescalation}
spec:
  crd:
    spec:
      names: {kind: NoPrivilegeEscalation}
  targets:
    - target: admission.k8s.gatekeeper.sh
      code:
        - engine: Rego
          source:
            version: v1
            rego: |
              package noprivilegeescalation

              violation contains {"msg": "Containers must set allowPrivilegeEscalation to false"} if {
                some field in ["containers", "initContainers", "ephemeralContainers"]
                some container in input.review.object.spec[field]
                not container.securityContext.allowPrivilegeEscalation == false
              }
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: NoPrivilegeEscalation
metadata: {name: no-privilege-escalation}
spec:
  match:
    kinds: [{apiGroups: [""], kinds: [Pod]}]
