- name: new items go before the next shared one
  of: Pod
  apply: "Object{spec: Object.spec{containers: [Object.spec.containers{name: 'x', image: 'x:1'}, Object.spec.containers{name: 'b', tty: true}, Object.spec.containers{name: 'a'}]}}"
  allows: [{}]
- {name: repeated keys in the patch, of: Pod, apply: "Object{spec: Object.spec{containers: [{'name': 'a'}, {'name': 'a'}]}}", denies: [{}], ownWords: true}
- {name: plain maps, of: Pod, apply: "Object{spec: {'hostname': 'a'}}", allows: [{}]}
- {name: an atomic list in an item, of: Pod, apply: "Object{spec: Object.spec{containers: [Object.spec.containers{name: 'a', args: []}]}}", denies: [{}]}
- {name: an unknown field, of: Pod, apply: "Object{spec: Object.spec{hostNetwerk: true}}", denies: [{}]}
- {name: a wrong type, of: Pod, apply: "Object{spec: Object.spec{hostNetwork: 'yes'}}", denies: [{}], ownWords: true}
- {name: a wrong type name, of: Pod, apply: "Object{spec: Object.status{}}", denies: [{}]}
- {name: null for a map's value, apply: "Object{data: {'a': null}}", denies: [{}], ownWords: true}
- {name: null for a map, apply: "Object{data: null}", denies: [{}], ownWords: true}
- {name: null for a number, of: Pod, apply: "Object{spec: Object.spec{activeDeadlineSeconds: null}}", denies: [{}], ownWords: true}
- {name: empty values, apply: "Object{data: {}, metadata: Object.metadata{finalizers: [], annotations: {}}}", allows: [{}]}
- {name: another kind, apply: "Object{kind: 'Secret', data: {'b': '2'}}", allows: [{}]}
- {name: a part of the object, apply: "Object{metadata: Object.metadata{annotations: object.data}}", allows: [{}]}
- name: a custom resource's lists
  of: Gadget
  rule: &gadgets {apiGroups: [policy.example.com], resources: [gadgets]}
  apply: "Object{spec: Object.spec{tags: ['c', 'a'], parts: [Object.spec.parts{id: 'b'}, Object.spec.parts{id: 'a', size: 2}]}}"
  allows: [{}, {new: {spec: null}}]
- {name: a custom atomic list, of: Gadget, rule: *gadgets, apply: "Object{spec: Object.spec{plain: ['a']}}", denies: [{}]}
- {name: a custom resource's open fields, of: Gadget, rule: *gadgets, apply: "Object{spec: Object.spec{lists: Object.spec.lists{a: ['b']}, free: Object.spec.free{list: ['b']}}}", allows: [{}]}
- {name: empty custom values, of: Gadget, rule: *gadgets, apply: "Object{spec: Object.spec{tags: [], lists: {}}}", allows: [{new: {spec: null}}]}
- {name: an unknown custom field is pruned, of: Gadget, rule: *gadgets, patch: "[JSONPatch{op: 'add', path: '/spec/other', value: 1}]", allows: [{}]}
- {name: replace adds, patch: "[JSONPatch{op: 'replace', path: '/data/b', value: '2'}]", allows: [{}]}
- {name: replace needs a parent, patch: "[JSONPatch{op: 'replace', path: '/binaryData/b', value: ''}]", denies: [{}]}
- {name: remove needs the key, patch: "[JSONPatch{op: 'remove', path: '/data/b'}]", allows: [{new: {data: {b: "2"}}}], denies: [{}], ownWords: true}
- name: tests
  patch: "[JSONPatch{op: 'add', path: '/immutable', value: true}, JSONPatch{op: 'test', path: '/data/b', value: '2'}]"
  allows: [{}, {new: {data: {b: "2"}}}, {new: {data: {b: "3"}}}]
  denies: [{new: {data: null}}]
  ownWords: true
- {name: a test for null, patch: "[JSONPatch{op: 'test', path: '/data/b', value: null}, JSONPatch{op: 'add', path: '/data/b', value: '0'}]", allows: [{}, {new: {data: {b: "2"}}}]}
- {name: copy and move, patch: "[JSONPatch{op: 'copy', from: '/data', path: '/metadata/annotations'}, JSONPatch{op: 'move', from: '/data/a', path: '/data/b'}]", allows: [{}]}
- {name: move needs the key, patch: "[JSONPatch{op: 'move', from: '/data/b', path: '/data/c'}]", denies: [{}], ownWords: true}
- name: negative indexes
  of: Pod
  patch: "[JSONPatch{op: 'add', path: '/spec/containers/-2/env/-1', value: {'name': 'C'}}, JSONPatch{op: 'remove', path: '/spec/containers/-1'}]"
  allows: [{}]
- {name: an index past the end, of: Pod, patch: "[JSONPatch{op: 'test', path: '/spec/containers/2', value: 1}]", denies: [{}], ownWords: true}
- {name: an unknown operation, patch: "[JSONPatch{op: 'merge', path: '/data'}]", denies: [{}]}
- {name: an Object as a value, of: Pod, patch: "[JSONPatch{op: 'add', path: '/spec/securityContext', value: Object.spec.securityContext{runAsUser: 1000}}]", allows: [{}]}
- {name: a broken type under Ignore, patch: "[JSONPatch{op: 'add', path: '/data/b', value: 2}]", policy: {failurePolicy: Ignore}, denies: [{}], ownWords: true}
- {name: an unknown field under Ignore, patch: "[JSONPatch{op: 'add', path: '/other', value: 2}]", policy: {failurePolicy: Ignore}, denies: [{}], ownWords: true}
- name: Ignore drops one mutation
  apply: "Object{data: {'b': string(object.data.absent)}}"
  patch: "[JSONPatch{op: 'add', path: '/data/c', value: '3'}]"
  policy: {failurePolicy: Ignore}
  allows: [{}]
- {name: Never runs once, apply: &grow "Object{data: {'a': string(object.data.a) + '+'}}", allows: [{}]}
- {name: its own change reinvokes it, apply: *grow, policy: {reinvocationPolicy: IfNeeded}, allows: [{}]}
- name: selectors are matched again before that
  apply: "Object{metadata: Object.metadata{labels: {'done': 'yes'}}, data: {'a': string(object.data.a) + '+'}}"
  policy: {reinvocationPolicy: IfNeeded}
  binding: {matchResources: {objectSelector: {matchExpressions: [{key: done, operator: DoesNotExist}]}}}
  allows: [{}]
- name: once for each param
  apply: *grow
  policy: {paramKind: {apiVersion: v1, kind: ConfigMap}}
  binding: {paramRef: {selector: {matchLabels: {set: limits}}, parameterNotFoundAction: Deny}}
  allows: [{}]
  denies: [{new: {metadata: {namespace: policy-dev}}}]
- {name: no DELETE, apply: "Object{data: oldObject.absent}", policy: {matchConditions: [{name: a, expression: oldObject != null}]}, allows: [{delete: {}}], denies: [{old: {}}]}
- {name: the last row, apply: "Object{data: object.absent}", denies: [{}]}
