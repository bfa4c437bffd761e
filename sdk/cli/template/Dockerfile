# Once Cargo has written Cargo.lock: docker build --tag {{name}}:0.1.0 .
#
# If Cargo.toml names a checkout of Leasehold by its path, add:
#   --build-context checkout=THAT_PATH --build-arg CHECKOUT=THAT_PATH
FROM scratch AS checkout

FROM docker.io/library/rust:1.100-bookworm AS build
# The etcd feature needs protoc.
RUN apt-get update && apt-get install --yes --no-install-recommends protobuf-compiler
ARG CHECKOUT=/checkout
COPY --from=checkout / $CHECKOUT
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    cargo build --release --locked --features etcd && \
    install --strip target/release/{{name}} /leasehold

FROM gcr.io/distroless/cc-debian12:nonroot
# The chart runs it by this name.
COPY --from=build /leasehold /usr/local/bin/leasehold
USER 65532:65532
WORKDIR /home/nonroot
EXPOSE 7700 7701
ENTRYPOINT ["/usr/local/bin/leasehold"]
