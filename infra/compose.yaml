# MinIO, a Ray head and two workers on one machine. See docs/cluster.md.
name: scorer

x-node: &node
  image: scorer
  shm_size: 2gb
  init: true
  restart: on-failure
  environment:
    AWS_ENDPOINT_URL: http://minio:9000
    AWS_DEFAULT_REGION: us-east-1
    AWS_ACCESS_KEY_ID: ${AWS_ACCESS_KEY_ID:?}
    AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY:?}
    RAY_AUTH_MODE: token
    RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?}

services:
  minio:
    image: minio/minio:RELEASE.2025-01-20T14-49-07Z
    command: server /data
    environment:
      MINIO_ROOT_USER: ${AWS_ACCESS_KEY_ID:?}
      MINIO_ROOT_PASSWORD: ${AWS_SECRET_ACCESS_KEY:?}
      MINIO_UPDATE: "off"
      MINIO_BROWSER: "off"
    ports: ["127.0.0.1:9000:9000"]
    volumes: ["data:/data"]

  # The dashboard listens only inside this container: use `docker compose exec head scorer submit`.
  head:
    <<: *node
    build: { context: .., dockerfile: infra/Dockerfile }
    command: ray start --head --block --num-cpus=0 --port=6379 --dashboard-host=127.0.0.1
    depends_on: [minio]

  worker:
    <<: *node
    pull_policy: never
    command: ray start --block --address=head:6379
    depends_on: [head]
    deploy: { replicas: 2 }

volumes:
  data:
