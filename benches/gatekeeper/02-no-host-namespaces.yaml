apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: nohostnamespaces}
spec:
  crd:
    spec:
      names: {kind: NoHostNamespaces}
  targets:
    - target: admission.k8s.gatekeeper.sh
      code:
        - engine: Rego
          source:
            version: v1
            rego: |
              package nohostnamespaces

              violation contains {"msg": "Host network, PID and IPC namespaces are not allowed"} if {
                some field in ["hostNetwork", "hostPID", "hostIPC"]
                input.review.object.spec[field] == true
              }
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: NoHostNamespaces
metadata: {name: no-host-namespaces}
spec:
  match:
    kinds: [{apiGroups: [""], kinds: [Pod]}]
