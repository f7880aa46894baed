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
    && tar -xzf /tmp/archives/js-debug.tar.gz -C /opt/debug-adapter --no-same-owner \
    && rm -r /tmp/archives
# With the headers here, an addon's build downloads none.
ENV PATH=/opt/node/bin:$PATH npm_package_config_node_gyp_nodedir=/opt/node

COPY package.json /opt/debug-adapter/
RUN cd /opt/debug-adapter && npm install --no-audit --no-fund --no-package-lock --cache /tmp/npm && rm -r /tmp/npm
# It names no C library, so that it also loads in a project's own image.
COPY nodelay.c /usr/src/
RUN gcc -O2 -shared -fPIC -nostdlib -fno-stack-protector -o /opt/debug-adapter/nodelay.node /usr/src/nodelay.c
COPY adapter.cjs preload.cjs emitted.cjs /opt/debug-adapter/
