# JavaScript and TypeScript.
ARG BASE_IMAGE=debian:trixie-slim
FROM ${BASE_IMAGE}

# For dependencies that come as source. The same words as in the Python image, so that the two share a layer.
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        ca-certificates g++ git make python-is-python3 python3 python3-dev python3-pip \
    && rm -rf /var/lib/apt/lists/*

COPY archives /tmp/archives
RUN mkdir /opt/node /opt/debug-adapter \
    && tar -xzf /tmp/archives/node.tar.gz -C /opt/node --strip-components 1 --no-same-owner \
    && rm -r /tmp/archives
# With the headers here, an addon's build downloads none.
ENV PATH=/opt/node/bin:$PATH npm_package_config_node_gyp_nodedir=/opt/node

COPY package.json /opt/debug-adapter/
RUN cd /opt/debug-adapter && npm install --no-audit --no-fund --no-package-lock --cache /tmp/npm && rm -r /tmp/npm
# They name no C library, so that they also load in a project's own image.
COPY native /usr/src/native
RUN cd /usr/src/native && mkdir /opt/debug-adapter/program \
    && addon="gcc -O2 -shared -fPIC -nostdlib -fno-stack-protector -fno-builtin" \
    && $addon -o /opt/debug-adapter/program/nodelay.node nodelay.c \
    && $addon -fvisibility=hidden -o /opt/debug-adapter/program/hooks.node hooks.c clock.c silence.c -lgcc \
    && $addon -I/opt/node/include/node -o /opt/debug-adapter/program/segments.node segments.c
COPY esbuild /opt/debug-adapter/node_modules/tsx/node_modules/esbuild
COPY emitted.cjs /opt/debug-adapter/
COPY scripts /opt/debug-adapter/scripts
COPY program /opt/debug-adapter/program
COPY adapter /opt/debug-adapter/adapter
COPY recording /opt/debug-adapter/recording
# It is part of the key of each instrumented file that is cached.
RUN cd /opt/debug-adapter && cat package.json scripts/* recording/*.cjs recording/instrument/* | sha256sum >recording/version
