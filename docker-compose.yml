services:
  passerby:
    build:
      context: .
      target: cpu
    # Published to this machine alone. Put a TLS proxy in front for others.
    ports:
      - "127.0.0.1:8000:8000"
    environment:
      - PASSERBY_ADMIN_KEY
      - PASSERBY_MODEL
      - PASSERBY_RETENTION_DAYS
      - PASSERBY_KEEP_FREE_GB
      - PASSERBY_PUBLIC_URL
      - PASSERBY_RECORDER_DIR=/recordings
      # A container's own zone is UTC, whatever the host's.
      - PASSERBY_TIMEZONE
    volumes:
      - data:/data
      - ./datasets:/datasets:ro
      - ${PASSERBY_RECORDER_DIR:-./recordings}:/recordings:ro
    init: true
    restart: unless-stopped
    stop_grace_period: 30s

  trainer:
    profiles: [gpu]
    build:
      context: .
      target: gpu
    command: train person --data /datasets/CUHK-PEDES --out /data/runs/person-gpu
    volumes:
      - data:/data
      - ./datasets:/datasets:ro
    # The loader's workers pass batches through shared memory.
    shm_size: 4gb
    healthcheck:
      disable: true
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]

  # The profile "scale": two replicas and a worker on PostgreSQL, SeaweedFS and Milvus. See docs/scaling.md.
  replica: &replica
    profiles: [scale]
    build:
      context: .
      target: cpu
      args:
        EXTRAS: postgres,s3,milvus
    deploy:
      replicas: 2
    ports:
      - "127.0.0.1:8001-8002:8000"
    environment:
      PASSERBY_ADMIN_KEY:
      PASSERBY_MODEL:
      PASSERBY_RETENTION_DAYS:
      PASSERBY_KEEP_FREE_GB:
      PASSERBY_PUBLIC_URL:
      PASSERBY_RECORDER_DIR: /recordings
      PASSERBY_TIMEZONE:
      PASSERBY_WORKER: "false"
      PASSERBY_DATABASE_URL: postgresql://passerby:${ENGINE_PASSWORD:-}@postgres/passerby
      PASSERBY_STORAGE_URL: s3://passerby
      PASSERBY_INDEX_URL: http://milvus:19530
      AWS_ENDPOINT_URL: http://s3:8333
      AWS_ACCESS_KEY_ID: passerby
      AWS_SECRET_ACCESS_KEY: ${ENGINE_PASSWORD:-}
    # Shared only so that models are downloaded and compiled once, and all have one admin key.
    volumes:
      - replicas:/data
      - ./datasets:/datasets:ro
      - ${PASSERBY_RECORDER_DIR:-./recordings}:/recordings:ro
    depends_on:
      postgres: { condition: service_healthy }
      s3: { condition: service_healthy }
      milvus: { condition: service_healthy }
    init: true
    restart: unless-stopped
    stop_grace_period: 30s

  worker:
    <<: *replica
    command: worker
    deploy:
      replicas: 1
    ports: []
    healthcheck:
      disable: true

  postgres:
    profiles: [scale]
    image: postgres:17
    environment:
      POSTGRES_USER: passerby
      POSTGRES_PASSWORD: ${ENGINE_PASSWORD:-}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username passerby
      interval: 5s
    restart: unless-stopped

  s3:
    profiles: [scale]
    image: chrislusf/seaweedfs:4.18
    # Only the S3 port, which checks keys, is open to other containers. The bucket is made at the first write.
    entrypoint: weed
    command: >-
      server -dir=/data -ip=127.0.0.1 -s3 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0
      -master.telemetry=false -master.volumeSizeLimitMB=1024 -volume.max=0
    environment:
      AWS_ACCESS_KEY_ID: passerby
      AWS_SECRET_ACCESS_KEY: ${ENGINE_PASSWORD:-}
    volumes:
      - s3:/data
    healthcheck:
      test: wget -q -O /dev/null http://127.0.0.1:8333/healthz
      interval: 5s
    restart: unless-stopped

  milvus:
    profiles: [scale]
    image: milvusdb/milvus:v2.6.9
    command: milvus run standalone
    environment:
      DEPLOY_MODE: STANDALONE
      ETCD_USE_EMBED: "true"
      ETCD_DATA_DIR: /var/lib/milvus/etcd
      ETCD_CONFIG_PATH: /milvus/configs/etcd.yaml
      COMMON_STORAGETYPE: local
    configs:
      - source: etcd
        target: /milvus/configs/etcd.yaml
    volumes:
      - milvus:/var/lib/milvus
    healthcheck:
      test: curl --fail http://127.0.0.1:9091/healthz
      interval: 10s
      start_period: 90s
    restart: unless-stopped

configs:
  # Without compaction, etcd keeps every revision until it is full and refuses writes.
  etcd:
    content: |
      listen-client-urls: http://127.0.0.1:2379
      advertise-client-urls: http://127.0.0.1:2379
      auto-compaction-mode: revision
      auto-compaction-retention: "1000"
      quota-backend-bytes: 4294967296

volumes:
  data:
  replicas:
  postgres:
  s3:
  milvus:
