# A fleet on one machine, to try it. Beside this file put config.yaml, repos.txt, keys.env and a .env with PGPASSWORD.
x-pawl: &pawl
  build: {context: .., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  init: true
  env_file: keys.env
  environment:
    TEMPORAL_ADDRESS: temporal:7233
    PGPASSWORD: ${PGPASSWORD:?}
  volumes:
    - ./config.yaml:/etc/pawl/config.yaml:ro
    - ./repos.txt:/etc/pawl/repos.txt:ro
  depends_on: [postgres, temporal]

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: pawl
      POSTGRES_PASSWORD: ${PGPASSWORD:?}
      POSTGRES_INITDB_ARGS: --locale=C --encoding=UTF8
    volumes: [ledger:/var/lib/postgresql/data]

  # This is Temporal's server for development. For real use, name your own in TEMPORAL_ADDRESS.
  temporal:
    image: temporalio/temporal
    restart: unless-stopped
    command: server start-dev --headless --ip 0.0.0.0 --db-filename /home/temporal/temporal.db
    volumes: [temporal:/home/temporal]

  sync:
    <<: *pawl
    command: sync --file /etc/pawl/repos.txt --every 5m

  worker:
    <<: *pawl
    command: worker
    deploy: {replicas: 2}
    stop_grace_period: 1m
    # Docker's defaults keep bubblewrap from making its namespaces.
    security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]

  dashboard:
    <<: *pawl
    command: serve --listen 0.0.0.0:7295
    ports: ["127.0.0.1:7295:7295"]

volumes:
  ledger:
  temporal:
