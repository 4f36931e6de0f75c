version: v2
clean: true
inputs:
  - directory: ../../proto
plugins:
  - local: protoc-gen-py
    out: src/earmark/generated
