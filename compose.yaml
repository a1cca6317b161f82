# One node on PostgreSQL and Meilisearch. Set the three secrets in the environment or in .env.
# POSTGRES_PASSWORD goes into a URL, so keep it to letters and digits.
services:
  agentdex:
    build: .
    restart: unless-stopped
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["agentdex:/data"]
    stop_grace_period: 30s
    environment:
      AGENTDEX_PUBLIC_URL: ${AGENTDEX_PUBLIC_URL:-http://127.0.0.1:8080}
      # With no value here, it is passed on only if it is set. See docs/deploying.md.
      AGENTDEX_TRUSTED_PROXY:
      AGENTDEX_ADMIN_TOKEN: ${AGENTDEX_ADMIN_TOKEN:?}
      AGENTDEX_DATABASE_URL: postgres://agentdex:${POSTGRES_PASSWORD:?}@postgres/agentdex
      AGENTDEX_MEILI_URL: http://meilisearch:7700
      AGENTDEX_MEILI_KEY: ${MEILI_MASTER_KEY:?}
    depends_on:
      postgres: {condition: service_healthy}
      meilisearch: {condition: service_started}

  postgres:
    image: postgres:15
    restart: unless-stopped
    volumes: ["postgres:/var/lib/postgresql/data"]
    environment:
      POSTGRES_USER: agentdex
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    healthcheck:
      test: ["CMD", "pg_isready", "--host=127.0.0.1", "--username=agentdex"]
      interval: 2s
      retries: 30

  meilisearch:
    image: getmeili/meilisearch:v1.5.1
    restart: unless-stopped
    volumes: ["meilisearch:/meili_data"]
    environment:
      MEILI_MASTER_KEY: ${MEILI_MASTER_KEY:?}
      MEILI_NO_ANALYTICS: "true"

volumes:
  agentdex:
  postgres:
  meilisearch:
