apiVersion: postern.dev/v1
kind: Capability
metadata: {name: images}
spec:
  rules:
    - name: sign
      when: {kind: Pod}
      mutate:
        merge: {metadata: {annotations: {example.com/seen-by: yaml}}}

    - name: pinned
      when: {kind: Pod}
      validate:
        expression: containers.all(c, !c.image.endsWith(':latest'))
        message: the tag latest is not allowed
