# The whole stack on one host. docs/operations.md says how to start it and make the first key.
name: shapeseek

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: shapeseek
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?put a random S3_SECRET in .env}

x-shapeseek: &shapeseek
  build: .
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    <<: *s3-keys
    AWS_ENDPOINT_URL: http://s3:8333
    AWS_ALLOW_HTTP: "true"
    PGPASSWORD: ${POSTGRES_PASSWORD:?put a random POSTGRES_PASSWORD in .env}
    SHAPESEEK_DATABASE_URL: postgresql://shapeseek@postgres:5432/shapeseek
    SHAPESEEK_FILES_URL: s3://shapeseek
    SHAPESEEK_MILVUS_URL: ${MILVUS_URL:-}
    SHAPESEEK_MILVUS_TOKEN: root:${MILVUS_PASSWORD:?put a random MILVUS_PASSWORD in .env}
    SHAPESEEK_REQUIRE_KEYS: "true"
  depends_on:
    postgres: {condition: service_healthy}
    bucket: {condition: service_completed_successfully}
    milvus: {condition: service_healthy, required: false}

x-s3-image: &s3-image chrislusf/seaweedfs:4.18

services:
  api:
    <<: *shapeseek
    command: [serve, --host=0.0.0.0, --port=8000, --no-worker]
    ports: ["127.0.0.1:${PORT:-8000}:8000"]

  worker:
    <<: *shapeseek
    command: [worker]
    # It serves nothing. Older versions of Compose cannot wait for a service without a check.
    healthcheck:
      test: [CMD, test, -e, /data/worker-1.lock]
      interval: 5s
      start_period: 60s

  postgres:
    image: postgres:17
    restart: unless-stopped
    command: [postgres, --max_connections=400]
    environment:
      POSTGRES_USER: shapeseek
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put a random POSTGRES_PASSWORD in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=shapeseek]
      interval: 2s
      start_period: 60s

  s3:
    image: *s3-image
    restart: unless-stopped
    # Only S3 checks a key, so the other ports stay inside the container.
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=256
      - -volume.max=0
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
    environment: *s3-keys
    volumes: ["s3:/data"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 2s
      start_period: 60s

  bucket:
    image: *s3-image
    network_mode: service:s3
    entrypoint: [sh, -c]
    command:
      - |
        weed shell -master=127.0.0.1:9333 <<END
        fs.configure -locationPrefix=/buckets/shapeseek/ -fsync -apply
        s3.bucket.create -name=shapeseek
        END
    depends_on:
      s3: {condition: service_healthy}

  # Used when .env has COMPOSE_PROFILES=milvus and MILVUS_URL=http://milvus:19530.
  milvus:
    profiles: [milvus]
    image: milvusdb/milvus:v2.6.9
    restart: unless-stopped
    command: [milvus, run, standalone]
    security_opt: ["seccomp:unconfined"]
    environment:
      DEPLOY_MODE: STANDALONE
      ETCD_USE_EMBED: "true"
      ETCD_DATA_DIR: /var/lib/milvus/etcd
      COMMON_STORAGETYPE: local
      COMMON_SECURITY_AUTHORIZATIONENABLED: "true"
      COMMON_SECURITY_DEFAULTROOTPASSWORD: ${MILVUS_PASSWORD:?put a random MILVUS_PASSWORD in .env}
    volumes: ["milvus:/var/lib/milvus"]
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:9091/healthz"]
      interval: 5s
      start_period: 120s

volumes:
  postgres:
  s3:
  milvus:
