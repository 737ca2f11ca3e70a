apiVersion: postern.dev/v1
kind: Capability
metadata: {name: images}
spec:
  rules:
    - name: pinned-REVISION
      when: {kind: Pod}
      validate:
        expression: containers.all(c, !c.image.endsWith(':latest'))
        message: forbidden
