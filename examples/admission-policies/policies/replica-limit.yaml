# Deployments in production may have only as many replicas as a ConfigMap allows.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: replica-limit}
spec:
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    resourceRules:
      - {apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments]}
  variables:
    - {name: most, expression: int(params.data.most)}
  validations:
    - expression: object.spec.?replicas.orValue(1) <= variables.most
      messageExpression: "'at most %d replicas are allowed'.format([variables.most])"
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: production}
spec:
  policyName: replica-limit
  validationActions: [Deny]
  paramRef: {name: replica-limit, namespace: platform, parameterNotFoundAction: Deny}
  matchResources:
    namespaceSelector:
      matchLabels: {tier: production}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: replica-limit, namespace: platform}
data: {most: "5"}
