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
    volumes:
      - data:/data
      - ./datasets:/datasets:ro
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

volumes:
  data:
