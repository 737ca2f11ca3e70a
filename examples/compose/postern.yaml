apiVersion: postern.dev/v1
kind: Module
metadata: {name: demo}
spec:
  onError: reject
  backends:
    - {name: counter, address: "https://counter:9443"}
