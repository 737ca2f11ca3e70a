# Rules whose results turn on what the API server fills in or drops. Most only warn, so that the
# mutated object can be compared too.
apiVersion: postern.dev/v1
kind: Capability
metadata: {name: charts}
spec:
  rules:
    - name: messages
      when: {kind: workloads}
      mutate:
        containers:
          condition: container.imagePullPolicy == 'IfNotPresent' && container.terminationMessagePolicy == 'File'
          merge: {terminationMessagePolicy: FallbackToLogsOnError}
    - name: grace
      when: {kind: workloads}
      mutate:
        pod:
          condition: pod.spec.terminationGracePeriodSeconds == 30
          merge: {spec: {terminationGracePeriodSeconds: 45, tolerations: [{key: spot, operator: Exists}]}}
    - name: links
      when: {kind: workloads}
      mutate: {pod: {defaults: {spec: {enableServiceLinks: false, tolerations: [{key: a, operator: Exists}]}}}}
    - name: sidecar
      when: {kind: Pod}
      mutate: {merge: {spec: {containers: [{name: sidecar, image: "example.com/sidecar"}]}}}
    - name: type-label
      when: {kind: [Service, Secret]}
      mutate: {merge: {metadata: {annotations: {example.com/type: "${object.kind == 'Secret' ? object.type : object.spec.type}"}}}}

    - {name: history, when: {kind: StatefulSet}, validate: {expression: "object.spec.revisionHistoryLimit <= 5"}}
    - {name: not-opaque, when: {kind: Secret}, validate: {expression: "object.type != 'Opaque'"}}
    - {name: some-rules, when: {kind: [Role, ClusterRole]}, validate: {expression: "object.rules != null"}}
    - {name: host-network, when: {kind: workloads}, validate: {expression: "!has(pod.spec.hostNetwork)"}}

    - {name: replicas, mode: warn, when: {kind: [Deployment, StatefulSet]}, validate: {expression: "object.spec.replicas >= 2"}}
    - {name: strategy, mode: warn, when: {kind: Deployment}, validate: {expression: "false", message: "${object.spec.strategy.?rollingUpdate.?maxSurge.orValue('none')}"}}
    - {name: selector, mode: warn, when: {kind: workloads}, validate: {expression: "!has(pod.spec.nodeSelector)"}}
    - {name: pulls, mode: warn, when: {kind: workloads}, validate: {expression: "false", message: "${containers.map(c, c.imagePullPolicy)}"}}
    - {name: cpu, mode: warn, when: {kind: workloads}, validate: {expression: "false", message: "${containers.map(c, c.resources.?requests.?cpu.orValue(''))}"}}
    - {name: mounts, mode: warn, when: {kind: workloads}, validate: {expression: "false", message: "${containers.map(c, size(c.?volumeMounts.orValue([])))}"}}
    - {name: probes, mode: warn, when: {kind: workloads}, validate: {expression: "containers.all(c, !has(c.readinessProbe) || c.readinessProbe.timeoutSeconds > 1)"}}
    - {name: restricted, mode: warn, when: {kind: workloads}, validate: {podSecurity: {level: restricted}}}
    - {name: pod, mode: warn, when: {kind: Pod}, validate: {expression: "false", message: "${[object.status.qosClass, object.spec.priority, object.spec.serviceAccountName, size(object.spec.tolerations)]}"}}
    - {name: ports, mode: warn, when: {kind: Service}, validate: {expression: "false", message: "${object.spec.?ports.orValue([]).map(p, [p.protocol, p.targetPort, has(p.nodePort)])}"}}
    - {name: subjects, mode: warn, when: {kind: [RoleBinding, ClusterRoleBinding]}, validate: {expression: "object.?subjects.orValue([]).all(s, has(s.apiGroup))"}}
    - {name: retries, mode: warn, when: {kind: Job}, validate: {expression: "object.spec.backoffLimit < 6"}}
    - {name: annotated, mode: warn, when: {kind: "*"}, validate: {expression: "has(object.metadata.annotations)"}}
