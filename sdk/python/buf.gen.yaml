version: v2
plugins:
  - protoc_builtin: python
    protoc_path: [.venv/bin/python, -m, grpc_tools.protoc]
    out: .
  - protoc_builtin: pyi
    protoc_path: [.venv/bin/python, -m, grpc_tools.protoc]
    out: .
inputs:
  - directory: ../../proto
    exclude_paths: [../../proto/postern/v1/decisions.proto]
