# The Python sandbox. `debug-broker images build` supplies the context: this folder and `broker/`.
ARG BASE_IMAGE=debian:trixie-slim
FROM ${BASE_IMAGE}

RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates python3 python3-pip python3-venv \
    && rm -rf /var/lib/apt/lists/*

# debugpy stays off the program's path, so that a project may have its own.
COPY requirements.txt /tmp/
RUN pip install --no-cache-dir --root-user-action ignore --break-system-packages --ignore-installed \
        -c /tmp/requirements.txt pytest \
    && pip install --no-cache-dir --root-user-action ignore --target /opt/debug-broker \
        -c /tmp/requirements.txt debugpy \
    && rm /tmp/requirements.txt

RUN useradd --uid 10001 --create-home --home-dir /home/debug debug \
    && install -d -o debug -g debug /workspace

# The root file system is read-only at run time, and compiling on every start would cost seconds.
COPY broker /opt/debug-broker/broker
RUN python3 -m compileall -q --invalidation-mode unchecked-hash /opt/debug-broker/broker

ENV LANG=C.UTF-8
USER 10001:10001
