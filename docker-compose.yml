# echo "CASEMILL_TOKEN=$(openssl rand -hex 24)" > .env
# docker compose up --build --scale worker=8
name: casemill

x-settings: &settings
  CASEMILL_DATABASE_URL: postgresql://casemill:${POSTGRES_PASSWORD:-casemill}@postgres:5432/casemill
  CASEMILL_BROKER_URL: redis://redis:6379/0
  CASEMILL_LOG_FORMAT: ${CASEMILL_LOG_FORMAT:-text}
  CASEMILL_LEASE_SECONDS: ${CASEMILL_LEASE_SECONDS:-}
  CASEMILL_WEBHOOK_HOSTS: ${CASEMILL_WEBHOOK_HOSTS:-}
  CASEMILL_WEBHOOK_SECRET: ${CASEMILL_WEBHOOK_SECRET:-}
  CASEMILL_KEEP: ${CASEMILL_KEEP:-}
  # Workers can run uploaded code only with docker-compose.code.yml, which turns this on.
  CASEMILL_ALLOW_CODE: ${CASEMILL_ALLOW_CODE:-}

x-logging: &logging
  driver: local

x-casemill: &casemill
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: *logging
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

services:
  api:
    <<: *casemill
    command: [casemill, serve, --host, 0.0.0.0, --port, "8640"]
    environment:
      <<: *settings
      CASEMILL_TOKEN: ${CASEMILL_TOKEN:?set it to a long random text, for example in a file named .env}
      CASEMILL_MAX_BYTES: ${CASEMILL_MAX_BYTES:-}
      CASEMILL_MAX_QUEUED_JOBS: ${CASEMILL_MAX_QUEUED_JOBS:-}
    ports:
      - ${CASEMILL_PUBLISH:-127.0.0.1:8640}:8640
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - |
          import http.client, sys
          server = http.client.HTTPConnection("127.0.0.1", 8640)
          server.request("GET", "/readyz")
          sys.exit(server.getresponse().status != 200)
      interval: 10s
      timeout: 5s
      start_period: 30s

  worker:
    <<: *casemill
    # One slot each, so that the number of workers is the number of cores at work.
    command: [casemill, worker, --concurrency, "${WORKER_SLOTS:-1}", --grace, "20"]
    environment:
      <<: *settings
      CASEMILL_CACHE_MB: ${CASEMILL_CACHE_MB:-}
      CASEMILL_SANDBOX_SECONDS: ${CASEMILL_SANDBOX_SECONDS:-}
      CASEMILL_SANDBOX_BUILD_SECONDS: ${CASEMILL_SANDBOX_BUILD_SECONDS:-}
      CASEMILL_SANDBOX_MEMORY_MB: ${CASEMILL_SANDBOX_MEMORY_MB:-}
      CASEMILL_SANDBOX_PROCESSES: ${CASEMILL_SANDBOX_PROCESSES:-}
      CASEMILL_SANDBOX_OUTPUT_MB: ${CASEMILL_SANDBOX_OUTPUT_MB:-}
      CASEMILL_SANDBOX_DISK_MB: ${CASEMILL_SANDBOX_DISK_MB:-}
      CASEMILL_SANDBOX_PYTHON: ${CASEMILL_SANDBOX_PYTHON:-}
      CASEMILL_SANDBOX_USER: ${CASEMILL_SANDBOX_USER:-}
    deploy:
      replicas: 2
    healthcheck:
      # Healthy means that this container's worker has reported to the database within its lease.
      test: [CMD-SHELL, 'casemill workers --json | grep -qF "@$$(uname -n)\""']
      interval: 30s
      timeout: 20s
      start_period: 30s

  redis:
    image: redis:8-alpine
    # Nothing is saved: a lost message is published again from the database.
    command: [redis-server, --save, "", --maxmemory, 256mb, --maxmemory-policy, noeviction]
    restart: unless-stopped
    logging: *logging
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 5s
      timeout: 3s

  postgres:
    image: postgres:17-alpine
    environment:
      POSTGRES_USER: casemill
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-casemill}
      POSTGRES_DB: casemill
    command: [postgres, -c, max_connections=300, -c, max_wal_size=4GB]
    shm_size: 256mb
    restart: unless-stopped
    stop_grace_period: 60s
    logging: *logging
    volumes:
      - data:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the image's set-up phase already answers on the Unix socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, casemill]
      interval: 5s
      timeout: 3s
      start_period: 30s

volumes:
  data:
