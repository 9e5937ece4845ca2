# Ratchet for a team. Copy .env.example to .env and fill it in. See docs/reference/service.md.
name: ratchet

x-stores: &stores
  RATCHET_DATABASE_URL: postgresql://ratchet:${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}@postgres:5432/ratchet
  RATCHET_REDIS_URL: redis://:${REDIS_PASSWORD:?Set REDIS_PASSWORD in .env}@redis:6379/0
  RATCHET_LEASE_SECONDS: ${RATCHET_LEASE_SECONDS:-30}

x-loop: &loop
  CYCLE_ENABLED: ${CYCLE_ENABLED:-}
  CYCLE_MINUTES: ${CYCLE_MINUTES:-}
  CYCLE_MIN_EVENTS: ${CYCLE_MIN_EVENTS:-}
  REWARD_THRESHOLD: ${REWARD_THRESHOLD:-}
  ERROR_ESCALATE: ${ERROR_ESCALATE:-}
  TRACE_URL: ${TRACE_URL:-}
  TRACE_KEY: ${TRACE_KEY:-}
  LEARN_URL: ${LEARN_URL:-}
  LEARN_KEY: ${LEARN_KEY:-}
  NEXUS_URL: ${NEXUS_URL:-}
  NEXUS_KEY: ${NEXUS_KEY:-}
  PROMPTS_URL: ${PROMPTS_URL:-}
  PROMPTS_KEY: ${PROMPTS_KEY:-}

x-notifications: &notifications
  RATCHET_PUBLIC_URL: ${RATCHET_PUBLIC_URL:-}
  TELEGRAM_BOT_TOKEN: ${TELEGRAM_BOT_TOKEN:-}
  TELEGRAM_CHAT_ID: ${TELEGRAM_CHAT_ID:-}
  TELEGRAM_API_URL: ${TELEGRAM_API_URL:-}
  SLACK_WEBHOOK_URL: ${SLACK_WEBHOOK_URL:-}
  RELAY_URL: ${RELAY_URL:-}
  RELAY_KEY: ${RELAY_KEY:-}

x-brain: &brain
  RATCHET_MODEL: ${RATCHET_MODEL:-}
  RATCHET_MODEL_URL: ${RATCHET_MODEL_URL:-}
  RATCHET_MODEL_KEY: ${RATCHET_MODEL_KEY:-}
  RATCHET_MODEL_PRICES: ${RATCHET_MODEL_PRICES:-}
  RATCHET_OPENAI_URL: ${RATCHET_OPENAI_URL:-}
  RATCHET_OPENAI_KEY: ${RATCHET_OPENAI_KEY:-}
  RATCHET_ANTHROPIC_URL: ${RATCHET_ANTHROPIC_URL:-}
  RATCHET_ANTHROPIC_KEY: ${RATCHET_ANTHROPIC_KEY:-}
  RATCHET_GEMINI_URL: ${RATCHET_GEMINI_URL:-}
  RATCHET_GEMINI_KEY: ${RATCHET_GEMINI_KEY:-}
  RATCHET_AZURE_URL: ${RATCHET_AZURE_URL:-}
  RATCHET_AZURE_KEY: ${RATCHET_AZURE_KEY:-}
  RATCHET_BEDROCK_URL: ${RATCHET_BEDROCK_URL:-}
  RATCHET_BEDROCK_KEY: ${RATCHET_BEDROCK_KEY:-}
  RATCHET_MISTRAL_URL: ${RATCHET_MISTRAL_URL:-}
  RATCHET_MISTRAL_KEY: ${RATCHET_MISTRAL_KEY:-}
  RATCHET_DEEPSEEK_URL: ${RATCHET_DEEPSEEK_URL:-}
  RATCHET_DEEPSEEK_KEY: ${RATCHET_DEEPSEEK_KEY:-}
  RATCHET_OPENROUTER_URL: ${RATCHET_OPENROUTER_URL:-}
  RATCHET_OPENROUTER_KEY: ${RATCHET_OPENROUTER_KEY:-}
  RATCHET_OLLAMA_URL: ${RATCHET_OLLAMA_URL:-}
  RATCHET_OLLAMA_KEY: ${RATCHET_OLLAMA_KEY:-}
  RATCHET_VLLM_URL: ${RATCHET_VLLM_URL:-}
  RATCHET_VLLM_KEY: ${RATCHET_VLLM_KEY:-}
  RATCHET_EDITOR: ${RATCHET_EDITOR:-}
  RATCHET_WORKER_CASES: ${RATCHET_WORKER_CASES:-}
  RATCHET_SANDBOX: ${RATCHET_SANDBOX:-}
  RATCHET_SANDBOX_WRITABLE: ${RATCHET_SANDBOX_WRITABLE:-}

x-shared: &shared
  <<: [*stores, *loop, *notifications, *brain]
  RATCHET_SECRET_KEY: ${RATCHET_SECRET_KEY:?Set RATCHET_SECRET_KEY in .env}
  RATCHET_PROJECTS_DIR: ${RATCHET_PROJECTS_DIR:?Set RATCHET_PROJECTS_DIR in .env}

# At the same path as on the host, so that `ratchet optimize PATH` works from there.
x-projects: &projects
  type: bind
  source: ${RATCHET_PROJECTS_DIR}
  target: ${RATCHET_PROJECTS_DIR}
  read_only: true

x-image: &image
  build:
    context: .
    dockerfile: deploy/Dockerfile
  init: true
  # A model server or a database on the machine itself. Linux has no such name by default.
  extra_hosts: ["host.docker.internal:host-gateway"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-service: &service
  <<: *image
  restart: unless-stopped
  environment: *stores
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

x-check: &check
  interval: 15s
  timeout: 10s
  retries: 3
  start_period: 30s

services:
  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: ratchet
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      <<: *check
      # Over TCP, which the server that runs only to create the database does not offer.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=ratchet]

  redis:
    image: redis:8
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    healthcheck:
      <<: *check
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]

  migrate:
    <<: *image
    command: [python, -m, app.migrations]
    environment: *stores
    depends_on:
      postgres:
        condition: service_healthy

  web:
    <<: *service
    command: [python, -m, app.interfaces.server]
    environment:
      <<: *shared
      LOOP_KEY: ${LOOP_KEY:?Set LOOP_KEY in .env}
      RATCHET_HOST: 0.0.0.0
      RATCHET_PORT: "8321"
      RATCHET_FLOWER_URL: http://ratchet:${FLOWER_PASSWORD}@flower:5555
      RATCHET_ALLOWED_HOSTS: web,${RATCHET_ALLOWED_HOSTS:-}
    ports:
      - ${RATCHET_PUBLISH:-127.0.0.1:8321}:8321
    volumes:
      - *projects
    healthcheck:
      <<: *check
      test: [CMD, python, -c, "import os, urllib.request as u; u.urlopen(f'http://127.0.0.1:{os.environ[\"RATCHET_PORT\"]}/healthz')"]

  # Scale with: docker compose up -d --scale worker=4
  worker:
    <<: *service
    command: [celery, --quiet, --app, workers.celery_app, worker, --queues=searches, --hostname=searches@%h, --concurrency=2, --without-mingle, --without-gossip]
    environment: *shared
    volumes:
      - *projects
      - cache:/home/ratchet/.cache
    healthcheck:
      <<: *check
      test: [CMD, python, -m, workers.probe, searches]

  # Shares the cases of each evaluation. Start with: docker compose up -d --scale worker-cases=3
  worker-cases:
    <<: *service
    command: [ratchet, worker]
    scale: 0
    environment: *shared
    volumes:
      - *projects
      - cache:/home/ratchet/.cache
    healthcheck:
      <<: *check
      test: [CMD, python, -m, workers.probe, cases]

  # Takes assessments, pulls and `ratchet eval` while searches fill the workers above.
  worker-overflow:
    <<: *service
    command: [celery, --quiet, --app, workers.celery_app, worker, --queues=overflow, --hostname=overflow@%h, --concurrency=4, --without-mingle, --without-gossip]
    environment: *shared
    volumes:
      - *projects
      - cache:/home/ratchet/.cache
    healthcheck:
      <<: *check
      test: [CMD, python, -m, workers.probe, overflow]

  worker-short:
    <<: *service
    command: [celery, --quiet, --app, workers.celery_app, worker, --queues=short, --hostname=short@%h, --concurrency=2, --without-mingle, --without-gossip]
    environment: *shared
    volumes:
      - *projects
      - cache:/home/ratchet/.cache
    healthcheck:
      <<: *check
      test: [CMD, python, -m, workers.probe, short]

  worker-ticks:
    <<: *service
    command: [celery, --quiet, --app, workers.celery_app, worker, --queues=ticks, --hostname=ticks@%h, --pool=solo, --without-mingle, --without-gossip]
    environment: *shared
    healthcheck:
      <<: *check
      test: [CMD, python, -m, workers.probe, ticks]

  beat:
    <<: *service
    command: [celery, --quiet, --app, workers.bare_app, beat]
    healthcheck:
      <<: *check
      test: [CMD, python, -m, workers.probe, beat]

  # The web service serves it under /flower, to those who have a key.
  flower:
    <<: *service
    command: [celery, --quiet, --app, workers.bare_app, flower]
    environment:
      <<: *stores
      FLOWER_BASIC_AUTH: ratchet:${FLOWER_PASSWORD:?Set FLOWER_PASSWORD in .env}
      FLOWER_PORT: "5555"
      FLOWER_READ_ONLY: "true"
      FLOWER_URL_PREFIX: flower
    healthcheck:
      <<: *check
      test: [CMD, python, -c, "import os, urllib.request as u; u.urlopen(f'http://127.0.0.1:{os.environ[\"FLOWER_PORT\"]}/flower/healthcheck')"]

volumes:
  postgres:
  cache:
