apiVersion: postern.dev/v1
kind: Capability
metadata: {name: fuzz}
spec:
  rules:
    - name: defaults
      when: {kind: workloads, events: [create, update]}
      mutate:
        merge: {metadata: {labels: {a/b: "${object.?metadata.?name.orValue('')}"}}}
        pod:
          defaults: {spec: {volumes: [{name: scratch, emptyDir: {}}]}}
        containers:
          merge: {env: [{name: A, value: b}]}
    - name: restricted
      when: {kind: workloads}
      validate: {podSecurity: {level: restricted, version: latest}}
    - name: filtered
      when: {kind: Pod, events: [create, update, delete], nameRegex: ["^a"], labels: {a: ""}}
      validate:
        expression: object != oldObject && containers.all(c, c.image.contains(':'))
        message: "${request.userInfo} ${pod}"
