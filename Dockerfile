# Postern's image:          docker build --tag postern:0.1.0 .
# With Node.js, for Pepr:   docker build --tag postern:0.1.0-node --target node .
ARG RUST_IMAGE=docker.io/library/rust:1.95-bookworm
ARG NODE_IMAGE=docker.io/library/node:22-bookworm-slim
ARG BASE_IMAGE=gcr.io/distroless/cc-debian12:nonroot

FROM ${RUST_IMAGE} AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/source/target \
    cargo build --release --locked --package postern && cp target/release/postern /postern

FROM ${NODE_IMAGE} AS node
COPY --from=build /postern /usr/local/bin/postern
USER 65532:65532
ENTRYPOINT ["postern"]

FROM ${BASE_IMAGE} AS postern
COPY --from=build /postern /usr/local/bin/postern
USER 65532:65532
ENTRYPOINT ["postern"]
