# The broker itself. The context is the repository's root.
ARG BASE_IMAGE=debian:trixie-slim
FROM ${BASE_IMAGE}

RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates git python3 python3-venv \
    && rm -rf /var/lib/apt/lists/*

COPY requirements.txt /src/
RUN python3 -m venv /opt/venv && /opt/venv/bin/pip install --no-cache-dir -r /src/requirements.txt

COPY pyproject.toml README.md LICENSE /src/
COPY examples /src/examples
COPY images /src/images
COPY skills /src/skills
COPY broker /src/broker
RUN /opt/venv/bin/pip install --no-cache-dir --no-deps /src && install -d -m 700 /data

# With this label, a broker removes the image once a newer build has taken its tag.
LABEL debug-broker.built=true
ENV PATH=/opt/venv/bin:$PATH LANG=C.UTF-8 BROKER_DATA_DIR=/data BROKER_HOST=0.0.0.0 BROKER_PORT=7437
HEALTHCHECK --interval=5s --timeout=5s --start-period=60s CMD ["python", "-S", "/src/images/broker/healthcheck.py"]
ENTRYPOINT ["debug-broker"]
CMD ["serve"]
