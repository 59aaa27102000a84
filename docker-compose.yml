# Tollkeeper on PostgreSQL, with Prometheus and Grafana, for one machine:  docker compose up --wait
# Nothing here authenticates its callers, so every port is published on loopback only.
name: tollkeeper

services:
  tollkeeper:
    build:
      context: .
      dockerfile: deploy/Dockerfile
    image: tollkeeper:0.1.0
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-tollkeeper}
    ports:
      - 127.0.0.1:7433:7433
      - 127.0.0.1:7434:7434
    volumes:
      - ./deploy/compose/settings.toml:/etc/tollkeeper/settings.toml:ro
      - tollkeeper:/var/lib/tollkeeper
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      test: [CMD, curl, -fsS, "http://127.0.0.1:7434/readyz"]
      interval: 5s
    stop_grace_period: 1m
    restart: unless-stopped

  postgres:
    image: postgres:18
    environment:
      POSTGRES_USER: tollkeeper
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-tollkeeper}
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      # Over TCP, since the server that sets the database up listens only on a socket.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, tollkeeper]
      interval: 2s
      retries: 30
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    ports:
      - 127.0.0.1:9090:9090
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    healthcheck:
      test: [CMD, wget, -qO-, "http://127.0.0.1:9090/-/ready"]
      interval: 5s
      retries: 12
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/tollkeeper.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
    ports:
      - 127.0.0.1:3000:3000
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
    depends_on:
      prometheus: {condition: service_healthy}
    healthcheck:
      test: [CMD, wget, -qO-, "http://127.0.0.1:3000/api/health"]
      interval: 5s
      retries: 24
    restart: unless-stopped

volumes:
  tollkeeper:
  postgres:
  prometheus:
