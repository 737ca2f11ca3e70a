apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: noprivileged}
spec:
  crd:
    spec:
      names: {kind: NoPrivileged}
  targets:
    - target: admission.k8s.gatekeeper.sh
      code:
        - engine: Rego
          source:
            version: v1
            rego: |
              package noprivileged

              violation contains {"msg": "Privileged containers are not allowed"} if {
                some field in ["containers", "initContainers", "ephemeralContainers"]
                some container in input.review.object.spec[field]
                container.securityContext.privileged == true
              }
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: NoPrivileged
metadata: {name: no-privileged}
spec:
  match:
    kinds: [{apiGroups: [""], kinds: [Pod]}]
