apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: nohostpath}
spec:
  crd:
    spec:
      names: {kind: NoHostPath}
  targets:
    - target: admission.k8s.gatekeeper.sh
      code:
        - engine: Rego
          source:
            version: v1
            rego: |
              package nohostpath

              violation contains {"msg": "hostPath volumes are not allowed"} if {
                some volume in input.review.object.spec.volumes
                volume.hostPath
              }
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: NoHostPath
metadata: {name: no-host-path}
spec:
  match:
    kinds: [{apiGroups: [""], kinds: [Pod]}]
