apiVersion: postern.dev/v1
kind: Module
metadata: {name: pod-security}
spec:
  description: Baseline everywhere, and restricted in production
