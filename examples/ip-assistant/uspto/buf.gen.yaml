version: v2
clean: true
inputs:
  - directory: ../../../proto
    paths:
      - ../../../proto/earmark/v1/tool_worker.proto
plugins:
  - local: protoc-gen-py
    out: uspto_worker/generated
    include_imports: true
  - local: protoc-gen-grpc-py
    out: uspto_worker/generated
