# One binding for each way to read the cluster, and one that reads nothing.
apiVersion: postern.dev/v1
kind: Capability
metadata: {name: rules}
spec:
  rules:
    - name: frozen
      when: {kind: ServiceAccount, namespaceRegex: ["^$NS"]}
      validate:
        expression: "!('frozen' in namespaceObject.metadata.labels)"
        message: the namespace is frozen
    - name: plain
      when: {kind: Secret, namespaces: [$NS]}
      validate: {expression: "true"}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: sized}
spec:
  paramKind: {apiVersion: v1, kind: LimitRange}
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [podtemplates]}]
  validations:
    - expression: size(object.metadata.name) <= int(params.metadata.labels.longest)
      message: the name is too long
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: here}
spec:
  policyName: sized
  validationActions: [Deny]
  paramRef: {name: limits, parameterNotFoundAction: Deny}
  matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}}
---
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata:
  name: unique
  annotations:
    metadata.gatekeeper.sh/requires-sync-data: |
      "[[{"groups": [""], "versions": ["v1"], "kinds": ["ResourceQuota"]},
         {"groups": ["absent.example.com"], "versions": ["v1"], "kinds": ["Absent"]}]]"
spec:
  crd: {spec: {names: {kind: Unique}}}
  targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package unique
        violation[{"msg": msg}] {
          metadata := input.review.object.metadata
          data.inventory.namespace[metadata.namespace].v1[kind][metadata.name]
          msg := sprintf("a %v has this name", [kind])
        }
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: Unique
metadata: {name: maps}
spec: {match: {namespaces: [$NS], kinds: [{apiGroups: [""], kinds: [ConfigMap]}]}}
---
apiVersion: config.gatekeeper.sh/v1alpha1
kind: Config
metadata: {name: config, namespace: gatekeeper-system}
spec: {sync: {syncOnly: [{group: "", version: v1, kind: ServiceAccount}]}}
---
apiVersion: syncset.gatekeeper.sh/v1alpha1
kind: SyncSet
metadata: {name: more}
spec: {gvks: [{group: "", version: v1, kind: LimitRange}]}
