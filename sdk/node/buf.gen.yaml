version: v2
plugins:
  - local: node_modules/.bin/protoc-gen-es
    out: .
    opt: [target=ts, import_extension=js]
inputs:
  - directory: ../../proto
    exclude_paths: [../../proto/postern/v1/decisions.proto]
