apiVersion: v2
name: postern
description: Kubernetes admission control and operators
type: application
version: 0.1.0
appVersion: 0.1.0
dependencies:
  - name: payload
    version: 0.1.0
