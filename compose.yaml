# The Procfile's processes on PostgreSQL and Redis. The settings, and POSTGRES_PASSWORD, go in .env.
x-camelpost: &camelpost
  build: .
  env_file: .env
  environment:
    DATABASE_URL: postgresql://camelpost:${POSTGRES_PASSWORD:?Set it in .env}@postgres/camelpost
    REDIS_URL: redis://redis
  restart: unless-stopped
  stop_grace_period: 40s
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_started }

services:
  web:
    <<: *camelpost
    command: camelpost web
    ports: ["127.0.0.1:8000:8000"]
  worker:
    <<: *camelpost
    command: camelpost worker
  scheduler:
    <<: *camelpost
    command: camelpost scheduler
  migrate:
    <<: *camelpost
    command: camelpost migrate
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }
  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: camelpost
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username camelpost
      interval: 2s
      retries: 30
    restart: unless-stopped
  redis:
    image: redis:7
    command: ["redis-server", "--save", ""]
    restart: unless-stopped

volumes:
  database:
