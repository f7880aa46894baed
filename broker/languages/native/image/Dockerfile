# The C and C++ sandbox. The Rust one starts with the same three steps, so that the engine shares their layers.
ARG BASE_IMAGE=debian:trixie-slim
FROM ${BASE_IMAGE}

# The Python image's first step, word for word, so that the two share its layer.
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        ca-certificates g++ git make python-is-python3 python3 python3-dev python3-pip \
    && rm -rf /var/lib/apt/lists/*

RUN apt-get update \
    && apt-get install -y --no-install-recommends cmake 'gdb=16.*' libgmock-dev libgtest-dev pkgconf \
    && rm -rf /var/lib/apt/lists/*

COPY bundle.sh children.c launch.c /tmp/
RUN sh /tmp/bundle.sh /opt/debug-adapter && rm /tmp/bundle.sh /tmp/*.c

# Build systems, test frameworks, and the libraries that projects most often take for granted.
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        autoconf automake autopoint bison doctest-dev flex libcatch2-dev libssl-dev libtool meson zlib1g-dev \
    && rm -rf /var/lib/apt/lists/*

# It runs on the adapter's own libraries, so that it also serves in a project's own image.
RUN apt-get update && apt-get install -y --no-install-recommends ccache && rm -rf /var/lib/apt/lists/* \
    && cd /opt/debug-adapter/runtime && cp /usr/bin/ccache bin/ \
    && ldd bin/ccache | awk '$2 == "=>" { print $3 }' | xargs cp -L --update=none -t lib

COPY recorder.c recorder.sh /tmp/
RUN sh /tmp/recorder.sh /opt/debug-adapter && rm /tmp/recorder.*

COPY adapter /opt/debug-adapter
RUN cd /opt/debug-adapter && chmod 755 compilers/* && python3 -m compileall -q builder debugger
