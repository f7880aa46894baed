# The C and C++ sandbox. The Rust one starts with the same two steps, so that the engine shares their layers.
ARG BASE_IMAGE=debian:trixie-slim
FROM ${BASE_IMAGE}

RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        ca-certificates cmake g++ 'gdb=16.*' git libgmock-dev libgtest-dev make pkgconf python3 \
    && rm -rf /var/lib/apt/lists/*

COPY bundle.sh launch.c /tmp/
RUN sh /tmp/bundle.sh /opt/debug-adapter && rm /tmp/bundle.sh /tmp/launch.c

COPY adapter /opt/debug-adapter
RUN cd /opt/debug-adapter && chmod 755 compilers/* && python3 -m compileall -q builder debugger
