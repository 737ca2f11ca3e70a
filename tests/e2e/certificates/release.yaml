# What the watcher needs of a release, with the least RBAC that docs/certificates.md lists.
apiVersion: v1
kind: Namespace
metadata: {name: postern-demo}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: watcher, namespace: postern-demo}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [SECRETS]
    verbs: [get, list, watch, create, patch, update, delete]
  - {apiGroups: [""], resources: [services], resourceNames: [gateway], verbs: [get]}
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, create, update]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
  - {apiGroups: [postern.dev], resources: [storeentries], verbs: ["*"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: watcher, namespace: postern-demo}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: watcher}
subjects: [{kind: User, name: watcher}]
---
# Apart from the owner, so that the watcher could still write once that is gone.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: watcher}
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [get, list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [postern-demo]
    verbs: [create, patch, update, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [postern-demo]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: watcher}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: watcher}
subjects: [{kind: User, name: watcher}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: postern-demo
  labels: {app.kubernetes.io/managed-by: Helm}
  annotations: {meta.helm.sh/release-name: demo}
---
apiVersion: v1
kind: Service
metadata: {name: gateway, namespace: postern-demo}
spec: {type: ExternalName, externalName: localhost, selector: {app: gateway}, ports: [{port: PORT}]}
---
apiVersion: v1
kind: Pod
metadata: {name: gateway, namespace: postern-demo, labels: {app: gateway}}
spec: {containers: [{name: gateway, image: postern}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: postern-demo}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: postern-demo}
