# docker compose --profile tgi up -d       (or --profile vllm; see docs/deployment.md)
name: ppcv

# Either model server answers as http://model, so run only one of them.
x-model-server: &model-server
  restart: unless-stopped
  shm_size: 2g
  environment:
    HF_TOKEN:
  ports: ["127.0.0.1:8080:80"]
  networks:
    default:
      aliases: [model]
  deploy:
    resources:
      reservations:
        devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]
  healthcheck:
    test: [CMD, curl, --fail, --silent, "http://127.0.0.1/health"]
    interval: 15s
    timeout: 10s
    retries: 8
    # The first start downloads the weights.
    start_period: 60m

x-image: &image
  build:
    context: ..
    dockerfile: infra/Dockerfile
  init: true

x-environment: &environment
  PREFECT_API_URL: http://prefect:4200/api
  PREFECT_UI_URL: http://127.0.0.1:4200
  PPCV_CONFIG: /suites/ppcv.toml
  PPCV_SERVER: ${PPCV_SERVER:-http://model}
  PPCV_API_KEY:
  PPCV_WEBHOOK_URL:
  HF_TOKEN:

x-ppcv: &ppcv
  <<: *image
  environment: *environment
  volumes: ["results:/data", "./suites:/suites:ro"]
  # Time to land finished work after SIGTERM.
  stop_grace_period: 60s
  depends_on:
    prefect: { condition: service_healthy }
    tgi: { condition: service_healthy, required: false }
    vllm: { condition: service_healthy, required: false }

services:
  tgi:
    <<: *model-server
    profiles: [tgi]
    image: ghcr.io/huggingface/text-generation-inference:3.3.5
    command:
      - --model-id=${MODEL:-meta-llama/Llama-3.1-8B-Instruct}
      # The probe needs the first flag, and top_k may not exceed the second.
      - --enable-prefill-logprobs
      - --max-top-n-tokens=${MAX_TOP_K:-10}
      # Prefill logprobs take GPU memory for every prompt token.
      - --max-total-tokens=${CONTEXT_TOKENS:-4096}
      - --max-batch-prefill-tokens=${CONTEXT_TOKENS:-4096}
    volumes: ["weights:/data"]

  vllm:
    <<: *model-server
    profiles: [vllm]
    image: vllm/vllm-openai:v0.35.0
    entrypoint: [vllm, serve]
    command:
      - ${MODEL:-meta-llama/Llama-3.1-8B-Instruct}
      - --port=80
      - --max-logprobs=${MAX_TOP_K:-10}
      - --max-model-len=${CONTEXT_TOKENS:-4096}
    volumes: ["weights:/root/.cache/huggingface"]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-prefect}
    # Only the Prefect server can reach it.
    networks: [database]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, since the server that initialises a new volume listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=prefect]
      interval: 5s
      retries: 12

  # From our own image, so that the server and its clients are the same release of Prefect.
  prefect:
    <<: *image
    restart: unless-stopped
    entrypoint: [prefect, server, start, --host=0.0.0.0, --port=4200]
    command: []
    environment:
      PREFECT_SERVER_DATABASE_DRIVER: postgresql+asyncpg
      PREFECT_SERVER_DATABASE_HOST: postgres
      PREFECT_SERVER_DATABASE_NAME: prefect
      PREFECT_SERVER_DATABASE_USER: prefect
      PREFECT_SERVER_DATABASE_PASSWORD: ${POSTGRES_PASSWORD:-prefect}
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /tmp/prefect-ui
      PREFECT_SERVER_ANALYTICS_ENABLED: "false"
      DO_NOT_TRACK: "1"
    ports: ["127.0.0.1:4200:4200"]
    networks: [default, database]
    depends_on:
      postgres: { condition: service_healthy }
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:4200/api/ready')"]
      interval: 10s
      start_period: 3m

  scheduler:
    <<: *ppcv
    restart: unless-stopped
    command: [schedule]
    environment:
      <<: *environment
      # Prefect's own check, which fails once the scheduler stops asking for work.
      PREFECT_RUNNER_SERVER_ENABLE: "true"
      PREFECT_RUNNER_SERVER_HOST: 127.0.0.1
      PREFECT_RUNNER_SERVER_PORT: "4201"
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:4201/health')"]
      interval: 30s
      start_period: 2m

  # Any ppcv command, once: docker compose --profile tgi run --rm job run gsm8k --limit 100
  job:
    <<: *ppcv
    profiles: [job]
    command: [nightly]

networks:
  database:
    internal: true

volumes:
  results:
  weights:
  postgres:
