
# The broker adds this to the end of every toolchain's Dockerfile.
RUN useradd --uid 10001 --no-create-home --home-dir /home/debug debug \
    && install -d -o debug -g debug /workspace /home/debug /opt/debug-layers/upper-0 /opt/debug-layers/upper-1 \
    && mkdir -p /opt/debug-adapter
ENV LANG=C.UTF-8
WORKDIR /
USER 10001:10001
