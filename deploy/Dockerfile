# From the repository's root: docker build -f deploy/Dockerfile -t earmark .
FROM node:22-bookworm-slim AS node

FROM rust:1.95-bookworm AS build
# Node builds the web app that the binary embeds.
COPY --from=node /usr/local /opt/node
ENV PATH=/opt/node/bin:$PATH
WORKDIR /src
COPY . .
# The image is given a database, so it needs no way to download one.
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --release --locked -p earmark --no-default-features \
    && cp target/release/earmark /earmark

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /var/lib/earmark earmark
COPY --from=build /earmark /usr/local/bin/earmark
USER 10001
WORKDIR /var/lib/earmark
EXPOSE 8080 50051
ENTRYPOINT ["earmark"]
CMD ["serve", "--config", "/etc/earmark/earmark.toml"]
