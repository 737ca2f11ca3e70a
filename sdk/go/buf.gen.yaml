version: v2
managed:
  enabled: true
  override:
    - file_option: go_package
      value: postern.dev/sdk/internal/pb
plugins:
  - local: [go, tool, protoc-gen-go]
    out: .
    opt: module=postern.dev/sdk
  - local: [go, tool, protoc-gen-go-grpc]
    out: .
    opt: module=postern.dev/sdk
inputs:
  - directory: ../../proto
    exclude_paths: [../../proto/postern/v1/decisions.proto]
