x-broker: &broker
  build:
    # A checkout of debug-broker. Or, in place of `build`, name an `image` that your team has pushed.
    context: ${DEBUG_BROKER_SOURCE:-../../..}
    dockerfile: images/broker/Dockerfile
    args:
      BASE_IMAGE: ${BROKER_BASE_IMAGE:-debian:trixie-slim}
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  # SELinux would keep it from the socket and the project.
  security_opt: [no-new-privileges, label=disable]

services:
  # Where you and your agents work. It has neither the engine's socket nor the admin's token.
  workspace:
    build:
      context: .
      args:
        BASE_IMAGE: ${BROKER_BASE_IMAGE:-debian:trixie-slim}
    command: [sleep, infinity]
    init: true
    security_opt: [label=disable]
    environment:
      BROKER_URL: http://broker:7437
    volumes:
      - ..:/workspaces/app
      - broker-token:/run/debug-broker:ro
    depends_on:
      broker:
        condition: service_healthy

  broker:
    <<: *broker
    environment:
      BROKER_ALLOWED_HOSTS: broker
      BROKER_WORKSPACES: /workspaces/app
      BROKER_PREBUILD: python
    volumes:
      - broker-data:/data
      # At the same path as in the workspace, so that an agent's absolute paths mean the same here.
      - ..:/workspaces/app:ro
      - ${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock
    # To read files that only their owner may read.
    cap_add: [DAC_OVERRIDE]
    stop_grace_period: 60s
    depends_on:
      broker-token:
        condition: service_completed_successfully
      broker-cleanup:
        condition: service_started

  # Removes the sandboxes after `down`.
  broker-cleanup:
    <<: *broker
    entrypoint: [sh, -c, "trap 'exec debug-broker cleanup --after-down broker' TERM; sleep infinity & wait"]
    network_mode: none
    # `up --wait` fails on a service whose image's check is turned off.
    healthcheck: {test: [CMD, "true"], interval: 5s}
    volumes:
      - ${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock
    stop_grace_period: 60s

  # Makes the workspace's token, the first time.
  broker-token:
    <<: *broker
    entrypoint: [sh, -ec]
    command: ["test -s /token/token || debug-broker token create workspace --workspace app > /token/token"]
    network_mode: none
    healthcheck:
      disable: true
    volumes:
      - broker-data:/data
      - broker-token:/token

volumes:
  broker-data:
  broker-token:
