apiVersion: postern.dev/v1
kind: Capability
metadata: {name: images}
spec:
  rules:
    - name: label
      when: {kind: Pod}
      mutate:
        merge: {metadata: {labels: {example.com/admitted: "true"}}}

    - name: pinned
      when: {kind: Pod}
      validate:
        expression: containers.all(c, !c.image.endsWith(':latest'))
        message: the tag latest is not allowed
