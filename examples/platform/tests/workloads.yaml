apiVersion: postern.dev/v1
kind: Test
metadata:
  name: workloads
spec:
  cases:
    - name: a pinned image is admitted, with secure defaults
      object:
        apiVersion: v1
        kind: Pod
        metadata: {name: web, labels: {team: checkout}}
        spec:
          containers: [{name: web, image: "web:1.4"}]
      expect:
        allowed: true
        warnings: []
        object:
          spec:
            securityContext: {seccompProfile: {type: RuntimeDefault}}

    - name: an image without a tag is refused
      object: &untagged
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          containers: [{name: web, image: "registry.example.com:5000/web"}]
      expect:
        allowed: false
        messages: [pin the image of web]
        warnings: [label team]

    - name: except among the nightly builds
      namespace: nightly
      object: *untagged
      expect:
        allowed: true
        rules: {workloads/pinned-images: exempt}
