# Placard on PostgreSQL, for a proxy on this machine that terminates TLS.
#
#   export SITE=/path/to/the/folder/of/placard.yaml
#   export PLACARD_KEY=$(placard key export -c "$SITE/placard.yaml") DATABASE_PASSWORD=choose-one
#   docker compose -f deploy/compose.yaml up --build
name: placard

services:
  placard:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    environment:
      PLACARD_KEY: ${PLACARD_KEY:?set it to what placard key export prints}
      PLACARD_DATABASE: postgres://placard@database/placard?sslmode=disable
      PGPASSWORD: ${DATABASE_PASSWORD:?choose a password for the database}
      PLACARD_METRICS: :9090
      # Docker hands on a published port's connections from its own network.
      PLACARD_TRUSTED_PROXY: 172.16.0.0/12
    ports: ["127.0.0.1:8080:8080", "127.0.0.1:9090:9090"]
    volumes:
      - ${SITE:?set it to the folder of placard.yaml}:/site:ro
      - placard:/data
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    stop_grace_period: 30s
    restart: unless-stopped
    depends_on:
      database:
        condition: service_healthy

  database:
    image: postgres:17
    environment:
      POSTGRES_USER: placard
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?choose a password for the database}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=placard]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  placard:
  database:
