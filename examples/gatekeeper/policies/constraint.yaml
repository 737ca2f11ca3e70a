apiVersion: constraints.gatekeeper.sh/v1beta1
kind: HostOwners
metadata: {name: company-hosts}
spec:
  match:
    kinds: [{apiGroups: [networking.k8s.io], kinds: [Ingress]}]
    excludedNamespaces: [sandbox-*]
  parameters:
    domains: [.example.com]
