# A row's policy denies every ConfigMap and Pod, unless the row says otherwise.
- {name: no message, validate: " 1 ==\n 2 ", denies: [{}]}
- name: the first reason gives the code
  policy: {validations: [{expression: "true"}, {expression: "false", message: " a ", reason: Forbidden}, {expression: "false"}]}
  denies: [{}]
- {name: too large, policy: {validations: [{expression: "false", reason: RequestEntityTooLarge}]}, denies: [{}]}
- name: messageExpression and its fallbacks
  policy: {validations: [{expression: "false", message: plain, messageExpression: string(object.data.text)}]}
  denies: [{}, {new: {data: {text: " computed "}}}, {new: {data: {text: " "}}}, {new: {data: {text: "a\nb"}}}]
- {name: an error under Fail, validate: object.data.b == '', denies: [{}]}
- {name: an error under Ignore, validate: object.data.b == '', policy: {failurePolicy: Ignore}, allows: [{}]}
- name: Ignore passes over one validation only
  policy: {failurePolicy: Ignore, validations: [{expression: object.data.b == ''}, {expression: "false", reason: Forbidden}]}
  denies: [{}]
- name: an error before a denial
  policy: {validations: [{expression: object.data.b == ''}, {expression: "false", reason: Forbidden}]}
  denies: [{}]
- name: variables are lazy
  validate: has(object.data.a) || variables.b == ''
  policy: {variables: [{name: b, expression: object.data.b}]}
  allows: [{}]
  denies: [{new: {data: {a: null, c: "1"}}}]
- name: the later of two variables with one name
  validate: variables.a == 2
  policy: {variables: [{name: a, expression: "1"}, {name: a, expression: "2"}]}
  allows: [{}]
- name: a false condition outweighs an error
  policy: {matchConditions: [{name: b, expression: object.data.b == ''}, {name: a, expression: object.data.a == '2'}]}
  allows: [{}]
  denies: [{new: {data: {a: "2"}}}, {new: {data: {a: null, c: "1"}}}]
- name: conditions see no namespace
  policy: {matchConditions: [{name: a, expression: namespaceObject == null}]}
  denies: [{}]
- name: namespaceObject
  rule: {resources: [configmaps, namespaces]}
  validate: namespaceObject == null || namespaceObject.metadata.labels.tier == 'prod'
  allows: [{}, {of: Namespace}]
  denies: [{new: {metadata: {namespace: policy-dev}}}]
- name: request
  validate: request.name != object.metadata.name || request.userInfo.username != 'admin' || request.requestKind.kind != 'ConfigMap'
  denies: [{}]
- name: the cost limit
  validate: variables.l.all(a, variables.l.all(b, variables.l.all(c, variables.l.all(d, variables.l.all(e, a + b + c + d + e > 0)))))
  policy: {variables: [{name: l, expression: "[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20]"}]}
  denies: [{}]
- {name: Warn, binding: {validationActions: [Warn, Audit]}, allows: [{}]}
- {name: Warn of an error, validate: object.data.b == '', binding: {validationActions: [Warn]}, allows: [{}]}
- {name: Audit, binding: {validationActions: [Audit]}, allows: [{}]}
- {name: Deny and Audit, binding: {validationActions: [Audit, Deny]}, denies: [{}]}
- name: an audit annotation's error denies under Audit
  policy: {auditAnnotations: [{key: b, valueExpression: string(object.data.b)}]}
  binding: {validationActions: [Audit]}
  allows: [{new: {data: {b: "1"}}}]
  denies: [{}]
- {name: operations, rule: {operations: [DELETE]}, allows: [{}, {old: {}}], denies: [{delete: {}}]}
- {name: no object on DELETE, validate: object.data.a == '1', policy: {matchConditions: [{name: a, expression: oldObject != null}]}, allows: [{}, {old: {}}], denies: [{delete: {}}], ownWords: true}
- {name: resourceNames, rule: {resourceNames: [named]}, allows: [{}], denies: [{new: {metadata: {name: named}}}]}
- {name: any subresource is the object too, rule: {resources: [pods/*]}, allows: [{}], denies: [{of: Pod}]}
- name: exclusions
  policy: {matchConstraints: {excludeResourceRules: [{apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], resources: [pods]}]}}
  binding: {matchResources: {excludeResourceRules: [{apiGroups: [""], apiVersions: [v1], operations: ["*"], resources: ["*"], resourceNames: [spared]}]}}
  allows: [{of: Pod}, {new: {metadata: {name: spared}}}]
  denies: [{}]
- name: the binding's rules narrow the policy's
  binding: {matchResources: {resourceRules: [{apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE], resources: [pods, namespaces]}]}}
  allows: [{}, {of: Namespace}]
  denies: [{of: Pod}]
- name: a Namespace is cluster-scoped
  rule: {apiGroups: ["*"], resources: ["*"], scope: Cluster}
  allows: [{}]
  denies: [{of: Namespace}, {of: ClusterRole}]
- {name: namespaced, rule: {apiGroups: ["*"], resources: ["*"], scope: Namespaced}, allows: [{of: Namespace}, {of: ClusterRole}], denies: [{}]}
- name: policies are exempt, and webhook configurations are not
  rule: {apiGroups: ["*"], apiVersions: ["*"], resources: ["*"]}
  allows: [{of: Binding}]
  denies: [{of: Webhooks}]
- {name: Equivalent, of: Autoscaler, rule: {apiGroups: [autoscaling], apiVersions: [v2], resources: ["*"]}, validate: object.spec.maxReplicas < 5, denies: [{}]}
- {name: Exact, of: Autoscaler, rule: {apiGroups: [autoscaling], apiVersions: [v2], resources: ["*"]}, policy: {matchConstraints: {matchPolicy: Exact}}, allows: [{}]}
- {name: a version that never was, rule: {apiVersions: [v9]}, allows: [{}]}
- {name: Events in the other group, of: Event, rule: {apiGroups: [events.k8s.io], resources: [events]}, denies: [{}]}
- name: an object selector reads new and old
  binding: {matchResources: {objectSelector: {matchLabels: {a: b}}}}
  allows: [{}, {old: {}}, {delete: {}}]
  denies:
    - {old: {metadata: {labels: {a: b}}}}
    - {old: {}, new: {metadata: {labels: {a: b}}}}
    - {delete: {metadata: {labels: {a: b}}}}
- name: a namespace selector
  rule: {apiGroups: ["*"], resources: ["*"]}
  binding: {matchResources: {namespaceSelector: {matchLabels: {tier: prod}}}}
  allows:
    - {new: {metadata: {namespace: policy-dev}}}
    - {of: Namespace}
    - {of: Namespace, old: {metadata: {labels: {tier: prod}}}}
  denies:
    - {}
    - {of: ClusterRole}
    - {of: Namespace, new: {metadata: {labels: {tier: prod}}}}
    - {of: Namespace, delete: {metadata: {labels: {tier: prod}}}}
- name: namespaces by name
  rule: {apiGroups: ["*"], resources: ["*"]}
  binding: {matchResources: {namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: [default, policy-new]}]}}}
  allows: [{}, {of: Namespace}]
  denies: [{new: {metadata: {namespace: default}}}, {of: ClusterRole}, {of: Namespace, new: {metadata: {name: policy-new}}}]
- name: params from the request's namespace
  rule: {apiGroups: ["*"], resources: ["*"]}
  validate: int(object.data.a) <= int(params.data.most)
  policy: &params {paramKind: {apiVersion: v1, kind: ConfigMap}}
  binding: {paramRef: {name: limit, parameterNotFoundAction: Deny}}
  allows: [{}]
  denies: [{new: {data: {a: "2"}}}, {new: {metadata: {namespace: policy-dev}}}, {of: ClusterRole}]
- name: every selected param
  validate: int(object.data.a) <= int(params.data.most)
  policy: *params
  binding: {paramRef: {selector: {matchLabels: {set: limits}}, namespace: policy-prod, parameterNotFoundAction: Deny}}
  allows: [{new: {metadata: {namespace: policy-dev}}}]
  denies: [{new: {data: {a: "2"}}}]
- {name: absent params allow, policy: *params, binding: {paramRef: {name: absent, parameterNotFoundAction: Allow}}, allows: [{}]}
- name: absent params deny under Warn, before conditions
  policy: {paramKind: {apiVersion: v1, kind: ConfigMap}, matchConditions: [{name: a, expression: "false"}]}
  binding: {validationActions: [Warn], paramRef: {name: absent, parameterNotFoundAction: Deny}}
  denies: [{}]
- name: absent params under Ignore
  policy: {paramKind: {apiVersion: v1, kind: ConfigMap}, failurePolicy: Ignore}
  binding: {paramRef: {name: absent, parameterNotFoundAction: Deny}}
  allows: [{}]
- {name: no paramRef, policy: *params, validate: params != null, denies: [{}]}
- {name: no paramKind, binding: {paramRef: {name: absent, parameterNotFoundAction: Allow}}, denies: [{}]}
- name: cluster-scoped params
  validate: params.kind == 'ClusterRole'
  policy: &role {paramKind: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole}}
  binding: {paramRef: {name: policy-parameter, parameterNotFoundAction: Deny}}
  allows: [{}]
- {name: a namespace for those, policy: *role, binding: {paramRef: {name: policy-parameter, namespace: a, parameterNotFoundAction: Allow}}, denies: [{}]}
- {name: the last row, denies: [{}]}
