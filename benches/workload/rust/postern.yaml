apiVersion: postern.dev/v1
kind: Module
metadata: {name: workload}
spec:
  backends:
    - {name: rust, command: [./backend]}
