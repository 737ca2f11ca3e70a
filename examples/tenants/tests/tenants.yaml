apiVersion: postern.dev/v1
kind: Test
metadata: {name: tenants}
spec:
  cases:
    - name: a team's namespace gets its three objects
      object: ../manifests/checkout.yaml
      expect:
        allowed: true
        generated:
          - {kind: NetworkPolicy, metadata: {name: default-deny, namespace: checkout}}
          - {kind: RoleBinding, subjects: [{name: team-payments}]}
          - {kind: ResourceQuota, spec: {hard: {pods: "50"}}}

    - name: another namespace gets nothing
      object: {apiVersion: v1, kind: Namespace, metadata: {name: sandbox}}
      expect: {allowed: true, generated: []}
