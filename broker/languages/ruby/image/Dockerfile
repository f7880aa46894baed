ARG BASE_IMAGE=debian:trixie-slim
FROM ${BASE_IMAGE}

# The compiler is for gems with native extensions; git is for gems that come from repositories.
# The Python image's first step, word for word, so that the two share its layer.
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        ca-certificates g++ git make python-is-python3 python3 python3-dev python3-pip \
    && rm -rf /var/lib/apt/lists/*

RUN apt-get update \
    && apt-get install -y --no-install-recommends bundler libyaml-dev pkgconf rake ruby ruby-dev ruby-rspec \
    && rm -rf /var/lib/apt/lists/*

# A copy of Debian's rdbg, so that a project's own image gets the version that the adapter was written for.
RUN mkdir /opt/debug-adapter && cp -r /usr/lib/ruby/gems/*/gems/debug-1.9.*/lib /opt/debug-adapter/rdbg
COPY adapter /opt/debug-adapter
