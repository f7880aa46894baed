# The Go sandbox.
ARG BASE_IMAGE=debian:trixie-slim

# Debian's Go only fetches the current one, which it checks against the checksum database.
FROM ${BASE_IMAGE} AS toolchain
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates golang-go
RUN cp -r "$(GOTOOLCHAIN=go1.27.3 go env GOROOT)" /usr/local/go \
    && chmod -R u+w /usr/local/go && chmod +x /usr/local/go/pkg/tool/*/*

# Static, so that they also run in a project's own image.
ENV PATH=/usr/local/go/bin:$PATH CGO_ENABLED=0 GOBIN=/out
RUN go install -ldflags='-s -w' github.com/go-delve/delve/cmd/dlv@v1.27.2
COPY in_turn.go under_delve.go /src/
RUN go install /src/in_turn.go && go install /src/under_delve.go
COPY recorder /src/recorder
RUN go build -C /src/recorder -ldflags='-s -w' -o /out/record .
LABEL debug-broker.built=true
FROM ${BASE_IMAGE}
# The compiler is for cgo; git is for modules that no proxy carries.
# The Python image's first step, word for word, so that the two share its layer.
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        ca-certificates g++ git make python-is-python3 python3 python3-dev python3-pip \
    && rm -rf /var/lib/apt/lists/*

COPY --from=toolchain /usr/local/go /usr/local/go
ENV PATH=/usr/local/go/bin:$PATH LANG=C.UTF-8

# The commonly used part of the standard library, compiled with build.sh's flags.
RUN GOCACHE=/opt/debug-adapter/cache go build -gcflags='all=-N -l -d=literalallochash=qn' \
        database/sql embed encoding/csv encoding/json encoding/xml html/template log/slog net/http/httptest \
        os/exec os/signal testing testing/internal/testdeps \
    && rm -f /opt/debug-adapter/cache/trim.txt
COPY --from=toolchain /out/ /opt/debug-adapter/
COPY build.sh /opt/debug-adapter/
COPY bin /opt/debug-adapter/bin
RUN chmod 755 /opt/debug-adapter/bin/go

# What a recorded build adds to the standard library, or changes in it.
RUN export HOME=/tmp/home GOCACHE=/opt/debug-adapter/cache \
    && /opt/debug-adapter/record go build -gcflags='all=-N -l -d=literalallochash=qn' testing/internal/testdeps \
    && rm -rf /tmp/home /opt/debug-adapter/cache/trim.txt
