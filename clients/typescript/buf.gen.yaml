version: v2
clean: true
inputs:
  - directory: ../../proto
    paths:
      - ../../proto/leasehold/v1/operations.proto
      - ../../proto/leasehold/v1/play.proto
      - ../../proto/leasehold/v1/regions.proto
      - ../../proto/leasehold/v1/world.proto
plugins:
  - local: protoc-gen-es
    out: src/generated
    opt: [target=ts, import_extension=ts, erasable_syntax=true]
