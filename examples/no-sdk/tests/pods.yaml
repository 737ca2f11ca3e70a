apiVersion: postern.dev/v1
kind: Test
metadata:
  name: pods
spec:
  cases:
    - name: a Pod is labelled, and keeps its own labels
      object:
        apiVersion: v1
        kind: Pod
        metadata: {name: web, labels: {team: checkout}}
        spec:
          containers: [{name: web, image: "web:1.4"}]
      expect:
        allowed: true
        object:
          metadata:
            labels: {team: checkout, example.com/checked: "true"}

    - name: the host's network is refused
      object:
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          hostNetwork: true
          containers: [{name: web, image: "web:1.4"}]
      expect:
        allowed: false
        deniedBy: [pods/no-host-network]
