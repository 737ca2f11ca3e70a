apiVersion: postern.dev/v1
kind: Module
metadata:
  name: no-sdk
spec:
  backends:
    - name: pods
      command: [.venv/bin/python, backend.py]
