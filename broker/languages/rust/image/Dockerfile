# The Rust sandbox. Its context includes native/image, whose first three steps it repeats to share their layers.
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

# Crates soon need a newer compiler than a Debian release has. Backports come from the image's own mirror,
# and keep only their newest version, so it cannot be pinned.
RUN apt-get update \
    && mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: trixie' | head -n 1) \
    && echo "deb $mirror trixie-backports main" > /etc/apt/sources.list.d/backports.list \
    && apt-get update \
    && apt-get install -y --no-install-recommends libssl-dev mold \
        cargo/trixie-backports rustc/trixie-backports rust-gdb/trixie-backports \
    && rm -rf /var/lib/apt/lists/*

# gdb would take most of a second to read these two libraries' debug information, for frames that are not shown.
RUN strip --strip-debug /usr/lib/rustlib/*/lib/libstd-*.rlib /usr/lib/rustlib/*/lib/libtest-*.rlib

COPY recorder.c recorder.sh /tmp/
RUN sh /tmp/recorder.sh /opt/debug-adapter && rm /tmp/recorder.*

COPY adapter /opt/debug-adapter
RUN cd /opt/debug-adapter && chmod 755 compilers/* && python3 -m compileall -q builder debugger
