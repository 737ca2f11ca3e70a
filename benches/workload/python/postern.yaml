apiVersion: postern.dev/v1
kind: Module
metadata: {name: workload}
spec:
  backends:
    - name: python
      command: [../../../sdk/python/.venv/bin/python, backend.py]
