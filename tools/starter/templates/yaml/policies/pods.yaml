apiVersion: postern.dev/v1
kind: Capability
metadata: {name: pods}
spec:
  rules:
    - name: label
      when: {kind: Pod}
      mutate:
        merge: {metadata: {labels: {example.com/admitted: "true"}}}

    - name: pinned-images
      when: {kind: workloads}    # Pods, and Deployments, Jobs and the others that make them
      validate:
        expression: containers.all(c, !c.image.endsWith(':latest'))
        message: a container uses the tag latest
