apiVersion: postern.dev/v1
kind: Capability
metadata: {name: workloads}
spec:
  rules:
    - name: restricted
      when: {kind: Pod}
      validate: {podSecurity: {level: restricted, version: latest}}
    - name: pinned-images
      when: {kind: Pod}
      validate:
        expression: containers.all(c, !c.image.endsWith(':latest'))
        message: "${object.metadata.name} uses the tag latest"
    - name: team
      when: {kind: Pod}
      validate:
        expression: object.metadata.labels.team == namespaceObject.metadata.labels.team
