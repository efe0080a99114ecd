# One hub on SQLite: docker compose -f deploy/compose.yaml up -d
name: tieline

services:
  hub:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    restart: unless-stopped
    stop_grace_period: 30s
    # Plain HTTP, so only this machine may connect. Put a proxy with TLS in front to let others in.
    ports:
      - "127.0.0.1:8435:8435"
    environment:
      TIELINE_PUBLIC_URL: ${TIELINE_PUBLIC_URL:-http://127.0.0.1:8435}
    volumes:
      - data:/data

volumes:
  data:
