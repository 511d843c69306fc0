# Two coordinators, three storage nodes, PostgreSQL and Prometheus. Run ./prepare first: see
# docs/deploying.md.
name: coldshard

x-coldshard: &coldshard
  image: ${COLDSHARD_IMAGE:-coldshard}
  user: ${ROOT_OWNER:?run ./prepare first}
  working_dir: /etc/coldshard
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 30s
  healthcheck:
    test: [CMD, coldshard, health]
    interval: 5s
    timeout: 10s
    start_period: 1m

x-coordinator: &coordinator
  <<: *coldshard
  command: [serve, --role, coordinator]
  environment:
    PGPASSWORD: ${POSTGRES_PASSWORD:?run ./prepare first}
  networks: [default, journal]
  depends_on:
    postgres: {condition: service_healthy}
    root: {condition: service_healthy}
    cold-1: {condition: service_healthy}
    cold-2: {condition: service_healthy}

services:
  # With a host name of its own, a coordinator that is recreated takes its work back at once.
  coordinator-1:
    <<: *coordinator
    hostname: coordinator-1
    ports: ["127.0.0.1:7401:7400"]
    volumes:
      - &config ./coldshard.toml:/etc/coldshard/coldshard.toml:ro
      - ./tls/coordinator-1:/run/tls:ro
      - coordinator-1:/var/lib/coldshard

  coordinator-2:
    <<: *coordinator
    hostname: coordinator-2
    ports: ["127.0.0.1:7402:7400"]
    volumes:
      - *config
      - ./tls/coordinator-2:/run/tls:ro
      - coordinator-2:/var/lib/coldshard

  # The whole folder, as SQLite keeps its log and its locks beside the database.
  root:
    <<: *coldshard
    command: [serve, --role, storage, --node, root]
    volumes:
      - *config
      - ./tls/root:/run/tls:ro
      - root:/var/lib/coldshard
      - ${ROOT_FOLDER:?run ./prepare first}:/srv/root

  # Folders and not volumes, so that `down --volumes` cannot delete the only copy of any row.
  cold-1:
    <<: *coldshard
    command: [serve, --role, storage, --node, cold-1]
    volumes:
      - *config
      - ./tls/cold-1:/run/tls:ro
      - ${ARCHIVE_FOLDER:?run ./prepare first}/cold-1:/var/lib/coldshard

  cold-2:
    <<: *coldshard
    command: [serve, --role, storage, --node, cold-2]
    volumes:
      - *config
      - ./tls/cold-2:/run/tls:ro
      - ${ARCHIVE_FOLDER:?run ./prepare first}/cold-2:/var/lib/coldshard

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: coldshard
      POSTGRES_DB: coldshard
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run ./prepare first}
    networks: [journal]
    healthcheck:
      # Over TCP, as the server that first sets the database up listens on its socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=coldshard]
      interval: 5s
      start_period: 1m
    volumes:
      - postgres:/var/lib/postgresql/data

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../prometheus/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus

networks:
  journal: {internal: true}

volumes:
  coordinator-1:
  coordinator-2:
  root:
  postgres:
  prometheus:
