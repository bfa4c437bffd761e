# The demo:     docker build --tag leasehold:0.1.0 .
# Your own game, from its folder:
#               docker build --tag my-game:1 --build-arg BINARY=my-game --file path/to/this/Dockerfile .

FROM docker.io/library/rust:1.100-bookworm AS build
# etcd's client needs protoc.
RUN apt-get update && apt-get install --yes --no-install-recommends protobuf-compiler
ENV PROTOC=/usr/bin/protoc CARGO_TARGET_DIR=/target CARGO_PROFILE_RELEASE_DEBUG=false
ARG BINARY=leasehold
ARG FEATURES=""
WORKDIR /source
COPY . .
# Without leasehold/etcd, a game has no cluster roles.
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    cargo build --release --locked --workspace --bin "$BINARY" --features "leasehold/etcd $FEATURES" && \
    install --strip "/target/release/$BINARY" /leasehold

# The C library and the public certificate authorities, and no shell.
FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /leasehold /usr/local/bin/leasehold
USER 65532:65532
WORKDIR /home/nonroot
EXPOSE 7700 7701
ENTRYPOINT ["/usr/local/bin/leasehold"]
