# Java and Kotlin. The adapter is built here from src/, and runs on any JDK from 17 on.
ARG BASE_IMAGE=debian:trixie-slim
FROM ${BASE_IMAGE}

RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        ca-certificates junit4 junit5 libgoogle-gson-java maven openjdk-21-jdk-headless \
    && rm -rf /var/lib/apt/lists/*

COPY src /tmp/src
COPY assemble.sh /tmp/
RUN sh /tmp/assemble.sh /tmp/src /opt/debug-adapter && rm -r /tmp/src /tmp/assemble.sh

COPY bin /opt/debug-adapter/bin
RUN chmod -R a+rX /opt/debug-adapter && chmod a+x /opt/debug-adapter/bin/attach
