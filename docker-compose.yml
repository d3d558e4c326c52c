# deploy/make-secrets.sh && docker compose up --build --wait
# For collections that outgrow memory: docker compose --profile opensearch up --build --wait
name: rankloop

x-hardened: &hardened
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]

x-service: &service
  <<: *hardened
  restart: unless-stopped
  # A service takes up to 20 s to finish its calls.
  stop_grace_period: 30s
  networks: [services, database]
  depends_on:
    provision:
      condition: service_completed_successfully
  healthcheck:
    test: [CMD, bash, -c, ": > /dev/tcp/127.0.0.1/50051"]
    interval: 5s
    start_period: 2m

x-service-settings: &service-settings
  RANKLOOP_LISTEN: 0.0.0.0:50051
  RANKLOOP_METRICS_LISTEN: 0.0.0.0:9090
  RANKLOOP_SECRETS_DIR: /run/secrets
  # The parts' networks don't leave this host.
  RANKLOOP_ALLOW_PLAINTEXT: "true"

services:
  gateway:
    <<: *hardened
    image: rankloop-gateway
    build: {context: ., dockerfile: gateway/Dockerfile}
    restart: unless-stopped
    networks: [outside, services]
    # To serve other hosts, add deploy/compose.tls.yml.
    ports: ["127.0.0.1:${RANKLOOP_PORT:-8080}:8080"]
    environment:
      RANKLOOP_LISTEN: 0.0.0.0:8080
      RANKLOOP_METRICS_LISTEN: 0.0.0.0:9090
      RANKLOOP_ALLOW_PLAINTEXT: "true"
      RANKLOOP_INGEST_ADDRESS: ingest:50051
      RANKLOOP_REVIEW_ADDRESS: review:50051
      RANKLOOP_RANKING_ADDRESS: ranking:50051

  ingest:
    <<: *service
    image: rankloop-ingest
    build: {context: ., dockerfile: services/ingest/Dockerfile}
    environment:
      <<: *service-settings
      RANKLOOP_REVIEW_ADDRESS: review:50051
    secrets:
      - {source: ingest_database_url, target: RANKLOOP_DATABASE_URL}
      - {source: service_token, target: RANKLOOP_SERVICE_TOKEN}
      - {source: operator_key, target: RANKLOOP_OPERATOR_KEY}

  review:
    <<: *service
    image: rankloop-review
    build: {context: ., dockerfile: services/review/Dockerfile}
    environment:
      <<: *service-settings
      RANKLOOP_INGEST_ADDRESS: ingest:50051
    secrets:
      - {source: review_database_url, target: RANKLOOP_DATABASE_URL}
      - {source: service_token, target: RANKLOOP_SERVICE_TOKEN}
    # Exports wait in /tmp while they are sent, so it is on disk.
    tmpfs: []
    volumes: [/tmp]

  ranking:
    <<: *service
    image: rankloop-ranking
    build: {context: ., dockerfile: services/ranking/Dockerfile}
    # It downloads models.
    networks: [services, database, outside, opensearch]
    environment:
      <<: *service-settings
      RANKLOOP_INGEST_ADDRESS: ingest:50051
      # It is called only for a collection that is moved there.
      RANKLOOP_OPENSEARCH_URL: http://opensearch:9200
    secrets:
      - {source: ranking_database_url, target: RANKLOOP_DATABASE_URL}
      - {source: service_token, target: RANKLOOP_SERVICE_TOKEN}
    volumes: [models:/models]

  # Makes each service's database and role, and exits.
  provision:
    <<: *hardened
    build: {context: ., dockerfile: services/ingest/Dockerfile}
    command: [rankloop, provision, /run/secrets]
    networks: [database]
    depends_on:
      postgres:
        condition: service_healthy
    secrets: [admin_database_url, ingest_database_url, review_database_url, ranking_database_url]

  postgres:
    image: postgres:18
    restart: unless-stopped
    networks: [database]
    command:
      - --max_connections=200
      - --shared_buffers=256MB
      - --wal_compression=lz4
      # An error's message can quote users' text.
      - --log_min_messages=log
      - --log_min_error_statement=panic
    shm_size: 512mb
    environment:
      POSTGRES_PASSWORD_FILE: /run/secrets/postgres_password
      POSTGRES_INITDB_ARGS: --locale=C.UTF-8 --locale-provider=builtin
    secrets: [postgres_password]
    volumes: [postgres:/var/lib/postgresql]
    healthcheck:
      # Over TCP, which the server that initializes the volume doesn't listen on.
      test: [CMD, pg_isready, --host=127.0.0.1]
      interval: 2s
      start_period: 2m

  opensearch:
    profiles: [opensearch]
    image: opensearchproject/opensearch:3.5.0
    restart: unless-stopped
    # Only ranking is on this network, so it goes without passwords.
    networks: [opensearch]
    environment:
      DISABLE_INSTALL_DEMO_CONFIG: "true"
      DISABLE_SECURITY_PLUGIN: "true"
      OPENSEARCH_JAVA_OPTS: -Xms${OPENSEARCH_HEAP:-2g} -Xmx${OPENSEARCH_HEAP:-2g}
      discovery.type: single-node
      indices.query.bool.max_clause_count: "20000"
    ulimits:
      nofile: 65536
    volumes: [opensearch:/usr/share/opensearch/data]
    healthcheck:
      test: [CMD, curl, --fail, --silent, "127.0.0.1:9200/_cluster/health?wait_for_status=yellow"]
      interval: 5s
      start_period: 3m

networks:
  outside: {}
  services: {internal: true}
  database: {internal: true}
  opensearch: {internal: true}

volumes:
  models: {}
  opensearch: {}
  postgres: {}

secrets:
  admin_database_url: {file: deploy/secrets/admin_database_url}
  ingest_database_url: {file: deploy/secrets/ingest_database_url}
  operator_key: {file: deploy/secrets/operator_key}
  postgres_password: {file: deploy/secrets/postgres_password}
  ranking_database_url: {file: deploy/secrets/ranking_database_url}
  review_database_url: {file: deploy/secrets/review_database_url}
  service_token: {file: deploy/secrets/service_token}
