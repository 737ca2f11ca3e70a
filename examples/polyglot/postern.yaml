apiVersion: postern.dev/v1
kind: Module
metadata: {name: polyglot}
spec:
  # Mutations run in this order, after those in policies/.
  backends:
    - {name: rust, command: [cargo, run, --quiet, --package, polyglot-rust]}
    - {name: typescript, command: [node, --import, tsx, typescript/main.ts]}
    - {name: python, command: [../../sdk/python/.venv/bin/python, python/main.py]}
    - {name: go, command: [go, -C, go, run, .]}
