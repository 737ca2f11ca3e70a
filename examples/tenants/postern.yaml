apiVersion: postern.dev/v1
kind: Module
metadata: {name: tenants}
spec:
  description: What every team's namespace gets, and keeps
  # The watcher may bind only a role whose rights it has, unless it is given `bind`.
  rbac:
    - apiGroups: [rbac.authorization.k8s.io]
      resources: [clusterroles]
      resourceNames: [edit]
      verbs: [bind]
