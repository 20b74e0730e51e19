# Build from the root of the checkout:  docker build --file docker/Dockerfile --tag keyshare .

# It needs Rust and a C compiler, and a C library no newer than that of the runtime image.
ARG BUILD_IMAGE=rust:1.95-slim-bookworm
# Debian, or one of its family.
ARG RUNTIME_IMAGE=debian:bookworm-slim

FROM ${BUILD_IMAGE} AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/cache \
    CARGO_HOME=/cache/cargo cargo build --locked --release --target-dir /cache/target \
    && cp /cache/target/release/keyshare /keyshare

FROM ${RUNTIME_IMAGE}
# The roots are for `get`, `probe` and `cost` on public servers, and tc is for the netem engine.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates iproute2 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --no-create-home --home-dir /work keyshare \
    && install --directory --owner keyshare --group keyshare /work
COPY LICENSE-APACHE LICENSE-MIT /usr/share/doc/keyshare/
COPY experiments/*.toml experiments/*.har /experiments/
COPY --from=build /keyshare /usr/local/bin/keyshare
USER 1000:1000
WORKDIR /work
EXPOSE 4433
ENTRYPOINT ["keyshare"]
CMD ["--help"]
