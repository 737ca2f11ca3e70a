apiVersion: postern.dev/v1
kind: Module
metadata: {name: tenants}
spec:
  description: What every team's namespace gets, and keeps
