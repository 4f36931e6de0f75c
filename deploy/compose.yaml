name: earmark

x-earmark: &earmark
  image: earmark
  pull_policy: never
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Longer than api.drain_timeout.
  stop_grace_period: 100s

services:
  gateway:
    <<: *earmark
    command: [serve, --role, gateway, --config, /etc/earmark/earmark.toml]
    environment:
      EARMARK_GATEWAY__API_URL: http://api:50051
    volumes: ["./earmark.toml:/etc/earmark/earmark.toml:ro"]
    ports: ["127.0.0.1:8080:8080"]
    networks: [outside]
    depends_on: [api]

  api:
    <<: *earmark
    command: [serve, --role, api, --config, /etc/earmark/earmark.toml]
    environment:
      EARMARK_API__ADVERTISE: api:50051
      EARMARK_API__WORKERS: '["http://worker:50052"]'
      EARMARK_DATABASE__URL: postgres://earmark:${POSTGRES_PASSWORD:?}@postgres/earmark?sslmode=disable
      EARMARK_ADMIN_KEY: ${EARMARK_ADMIN_KEY:?}
      EARMARK_TOKEN_SECRET: ${EARMARK_TOKEN_SECRET:?}
      EARMARK_SEALING_KEY: ${EARMARK_SEALING_KEY:?}
      OPENAI_API_KEY: ${OPENAI_API_KEY:?}
    volumes: ["./earmark.toml:/etc/earmark/earmark.toml:ro", "blobs:/var/lib/earmark"]
    networks: [outside, workers, database]
    depends_on:
      postgres: { condition: service_healthy }
      worker: { condition: service_started }

  worker:
    <<: *earmark
    command: [serve, --role, worker, --listen, "0.0.0.0:50052", --api, "http://api:50051"]
    networks: [workers]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: earmark
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, earmark]
      interval: 2s
      retries: 30
    volumes: ["postgres:/var/lib/postgresql/data"]
    networks: [database]

networks:
  outside:
  workers: { internal: true }
  database: { internal: true }

volumes:
  blobs:
  postgres:
