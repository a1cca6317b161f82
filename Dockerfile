FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo install --locked --path . --root /out

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system agentdex \
    && install -d -o agentdex -m 700 /data
COPY --from=build /out/bin/agentdex /usr/local/bin/
USER agentdex
ENV AGENTDEX_DATA_DIR=/data AGENTDEX_LISTEN=0.0.0.0:8080
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["agentdex"]
CMD ["serve"]
