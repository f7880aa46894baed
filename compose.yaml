# BROKER_PROJECTS=~/code docker compose up
name: debug-broker

# From the shell or .env, for the image's build and for the broker.
x-proxy: &proxy
  HTTP_PROXY:
  HTTPS_PROXY:
  NO_PROXY:
  http_proxy:
  https_proxy:
  no_proxy:

services:
  broker:
    image: debug-broker:local
    pull_policy: build
    build:
      context: .
      dockerfile: images/broker/Dockerfile
      args:
        <<: *proxy
        BASE_IMAGE: ${BROKER_BASE_IMAGE:-debian:trixie-slim}
    ports:
      - 127.0.0.1:${BROKER_PORT:-7437}:${BROKER_PORT:-7437}
    # Any other BROKER_* setting goes in a file named .env beside this one.
    env_file:
      - path: .env
        required: false
    environment:
      <<: *proxy
      BROKER_PORT: ${BROKER_PORT:-7437}
      BROKER_PROJECTS: ${BROKER_PROJECTS:-./examples}
      BROKER_PROJECTS_DIR: /projects
      BROKER_ADAPTER_ARCHIVES: /archives
      BROKER_PREBUILD: ${BROKER_PREBUILD:-python}
    volumes:
      - data:/data
      # The broker alone sees this. Sandboxes get copies.
      - type: bind
        source: ${BROKER_PROJECTS:-./examples}
        target: /projects
        read_only: true
      # Unless a folder is named, this one holds no archives, and they are downloaded.
      - type: bind
        source: ${BROKER_ADAPTER_ARCHIVES:-./images}
        target: /archives
        read_only: true
      # With Docker it is root on the host, in effect. It never reaches a sandbox.
      - ${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    # To read projects that only their owner may read.
    cap_add: [DAC_OVERRIDE]
    # SELinux would keep it from the socket and the projects. `:z` would relabel the user's own files.
    security_opt: [no-new-privileges, label=disable]
    # Time to remove every sandbox.
    stop_grace_period: 60s
    depends_on: [cleanup]

  # Sessions outlive a restart or an upgrade of the broker. This waits, and ends them after `down`.
  cleanup:
    image: debug-broker:local
    pull_policy: never
    entrypoint: [sh, -c, "trap 'exec debug-broker cleanup --after-down broker' TERM; sleep infinity & wait"]
    # `up --wait` fails on a service whose image's check is turned off.
    healthcheck: {test: [CMD, "true"], interval: 5s}
    network_mode: none
    volumes:
      - ${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: [no-new-privileges, label=disable]
    stop_grace_period: 60s

volumes:
  data:
