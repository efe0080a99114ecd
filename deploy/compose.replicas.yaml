# Two replicas on PostgreSQL behind nginx. The password goes into a URL, so use letters and digits:
#   echo "POSTGRES_PASSWORD=$(openssl rand -hex 24)" > deploy/.env
#   docker compose -f deploy/compose.replicas.yaml up -d
name: tieline-replicas

x-replica: &replica
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    database:
      condition: service_healthy
  environment:
    TIELINE_DATABASE: postgresql://tieline:${POSTGRES_PASSWORD:?set it in deploy/.env}@database/tieline
    # Replicas on one machine can share a folder. On several, use s3://BUCKET/PREFIX.
    TIELINE_FILES: /files
    TIELINE_PUBLIC_URL: ${TIELINE_PUBLIC_URL:-http://127.0.0.1:8435}
    # Only the proxy publishes a port.
    TIELINE_TRUSTED_PROXIES: "*"

services:
  hub1:
    <<: *replica
    volumes:
      - hub1:/data
      - files:/files

  hub2:
    <<: *replica
    volumes:
      - hub2:/data
      - files:/files

  proxy:
    image: nginx:stable-alpine
    restart: unless-stopped
    depends_on:
      # nginx looks the replicas' addresses up only when it starts.
      hub1: {condition: service_started, restart: true}
      hub2: {condition: service_started, restart: true}
    ports:
      - "127.0.0.1:8435:8435"
    volumes:
      - ./nginx.conf:/etc/nginx/nginx.conf:ro

  database:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: tieline
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    healthcheck:
      test: ["CMD", "pg_isready", "--host=127.0.0.1", "--username=tieline"]
      interval: 2s
      retries: 30
    volumes:
      - database:/var/lib/postgresql/data

volumes:
  database:
  files:
  hub1:
  hub2:
