apiVersion: postern.dev/v1
kind: Module
metadata:
  name: platform
spec:
  onError: reject
  alwaysIgnore:
    namespaces: [sandbox]
