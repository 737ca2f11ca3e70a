# What is in the cluster.
context:
  - {apiVersion: v1, kind: Namespace, metadata: {name: policy-prod, labels: {tier: prod}}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: policy-dev}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: limit, namespace: policy-prod, labels: {set: limits}}, data: {most: "1"}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: loose, namespace: policy-prod, labels: {set: limits}}, data: {most: "2"}}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: policy-parameter}}
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: gadgets.policy.example.com}
    spec:
      group: policy.example.com
      scope: Namespaced
      names: {kind: Gadget, plural: gadgets}
      versions:
        - name: v1
          served: true
          storage: true
          schema:
            openAPIV3Schema:
              type: object
              properties:
                spec:
                  type: object
                  properties:
                    plain: {type: array, items: {type: string}}
                    tags: {type: array, items: {type: string}, x-kubernetes-list-type: set}
                    lists: {type: object, additionalProperties: {type: array, items: {type: string}}}
                    free: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    parts:
                      type: array
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys: [id]
                      items: {type: object, required: [id], properties: {id: {type: string}, size: {type: integer}}}

# What the rows' requests start from.
objects:
  ConfigMap: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: policy-prod}, data: {a: "1"}}
  Namespace: {apiVersion: v1, kind: Namespace}
  ClusterRole: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole}
  Webhooks: {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration}
  Binding:
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicyBinding
    spec: {policyName: absent, validationActions: [Deny]}
  Pod:
    apiVersion: v1
    kind: Pod
    metadata: {namespace: policy-prod}
    spec:
      containers:
        - {name: a, image: "a:1", env: [{name: A, value: "1"}, {name: B, value: "2"}]}
        - {name: b, image: "b:1"}
  Autoscaler:
    apiVersion: autoscaling/v1
    kind: HorizontalPodAutoscaler
    metadata: {namespace: policy-prod}
    spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}
  Event:
    apiVersion: v1
    kind: Event
    metadata: {namespace: policy-prod}
    involvedObject: {namespace: policy-prod}
  Gadget:
    apiVersion: policy.example.com/v1
    kind: Gadget
    metadata: {namespace: policy-prod}
    spec: {tags: [a, b], parts: [{id: a, size: 1}], lists: {a: [a]}, free: {list: [a], kept: 1}}
