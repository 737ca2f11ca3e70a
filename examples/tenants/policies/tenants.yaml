apiVersion: postern.dev/v1
kind: Capability
metadata: {name: tenants}
spec:
  variables:
    - {name: team, expression: "object.metadata.labels['example.com/team']"}
  rules:
    - name: default-deny
      when: &tenant
        kind: Namespace
        labels: {example.com/team: ""}
      generate:
        object:
          apiVersion: networking.k8s.io/v1
          kind: NetworkPolicy
          metadata: {name: default-deny, namespace: "${object.metadata.name}"}
          spec: {podSelector: {}, policyTypes: [Ingress]}

    - name: team-edits
      when: *tenant
      generate:
        object:
          apiVersion: rbac.authorization.k8s.io/v1
          kind: RoleBinding
          metadata: {name: team-edits, namespace: "${object.metadata.name}"}
          roleRef: {kind: ClusterRole, name: edit}
          subjects: [{kind: Group, name: "team-${variables.team}"}]

    - name: quota
      when: *tenant
      generate:
        object:
          apiVersion: v1
          kind: ResourceQuota
          metadata: {name: tenant, namespace: "${object.metadata.name}"}
          spec:
            hard:
              pods: "${object.metadata.labels[?'example.com/size'].orValue('') == 'large' ? '200' : '50'}"
