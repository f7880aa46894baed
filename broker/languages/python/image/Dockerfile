# The Python sandbox. `debug-broker images build` supplies the context: this folder and `broker/`.
ARG BASE_IMAGE=debian:trixie-slim
FROM ${BASE_IMAGE}

# The compiler is for dependencies that come as source; git is for those, and for cloning workspaces.
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        ca-certificates g++ git make python-is-python3 python3 python3-dev python3-pip \
    && rm -rf /var/lib/apt/lists/*

# /opt/debug-broker also goes into projects' own images as a volume, so it must need nothing outside itself.
COPY requirements.txt spare.txt tools.sh /tmp/
RUN sh /tmp/tools.sh /opt/debug-broker && rm /tmp/*.txt /tmp/tools.sh

COPY fetch.py /opt/debug-fetch/
COPY managers /opt/debug-broker/managers/uv
COPY children.c /usr/src/
# The library names no C library, so that it also loads in a project's own image.
RUN gcc -O2 -Wall -Werror -shared -fPIC -nostdlib -fno-stack-protector -fno-builtin -U_FORTIFY_SOURCE \
        -o /opt/debug-broker/children.so /usr/src/children.c \
    && cd /opt/debug-broker/managers && chmod 755 uv && for name in hatch pdm pipenv poetry; do ln -s uv $name; done

COPY speedups /usr/src/speedups
RUN folder=/opt/debug-broker/broker/languages/python/debuggee/recording && mkdir -p $folder \
    && gcc -O2 -Wall -Wextra -Werror -shared -fPIC -nostdlib -fno-stack-protector -fno-builtin -U_FORTIFY_SOURCE \
        -DNDEBUG $(python3-config --includes) -fvisibility=hidden \
        -o $folder/speedups.abi3.so /usr/src/speedups/*.c

# For cloning workspaces.
RUN apt-get update \
    && apt-get install -y --no-install-recommends git-lfs openssh-client \
    && rm -rf /var/lib/apt/lists/*

# The root file system is read-only at run time, and compiling on every start would cost seconds.
COPY broker /opt/debug-broker/broker
RUN python3 -m compileall -q --invalidation-mode unchecked-hash /opt/debug-broker/broker
