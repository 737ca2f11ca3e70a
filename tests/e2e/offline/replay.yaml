# What the new module has beside the old one's mutation.
apiVersion: postern.dev/v1
kind: Capability
metadata: {name: new}
spec:
  rules:
    - name: pinned
      when: {kind: workloads}
      validate: {expression: "containers.all(c, !c.image.endsWith(':latest'))"}
    - name: replicas
      when: {kind: Deployment}
      validate: {expression: object.spec.replicas <= 5}
    - name: team
      when: {kind: ConfigMap, name: applied}
      validate: {expression: "object.metadata.?labels.?team.hasValue()"}
    - name: protected
      when: {kind: ConfigMap, events: [delete], labels: {protected: ""}}
      validate: {expression: "false"}
    - name: shell
      when: {kind: Pod, subresources: [exec], events: [connect]}
      validate: {expression: "!('sh' in object.command) || request.userInfo.username == 'alice'"}
    - name: eviction
      when: {kind: Pod, subresources: [eviction], namespaceRegex: replay}
      validate: {expression: "namespaceObject.metadata.labels.tier != 'gold'"}
    - name: password
      when: {kind: Secret}
      validate: {expression: size(object.data.password) > 16, message: "${object.data.password} is short"}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: owner-stays}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [configmaps]}]
  validations: [{expression: object.data.owner == oldObject.data.owner}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: everywhere}
spec: {policyName: owner-stays, validationActions: [Deny]}
---
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: nonodeport}
spec:
  crd: {spec: {names: {kind: NoNodePort}}}
  targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package nonodeport
        violation[{"msg": "no node ports"}] { input.review.object.spec.type == "NodePort" }
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: NoNodePort
metadata: {name: services}
spec: {match: {kinds: [{apiGroups: [""], kinds: [Service]}]}}
