apiVersion: postern.dev/v1
kind: Module
metadata: {name: website-operator}
spec:
  backends:
    - {name: code, command: [cargo, run, --quiet, -p, postern-sdk, --example, website-operator]}
