ARG BASE_IMAGE=debian:trixie-slim
FROM ${BASE_IMAGE}

# The compiler and headers are for gems with native extensions; git is for gems that come from repositories.
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        bundler ca-certificates g++ git libyaml-dev make pkgconf rake ruby ruby-dev ruby-rspec \
    && rm -rf /var/lib/apt/lists/*

# A copy of Debian's rdbg, so that a project's own image gets the version that the adapter was written for.
RUN mkdir /opt/debug-adapter && cp -r /usr/lib/ruby/gems/*/gems/debug-1.9.*/lib /opt/debug-adapter/rdbg
COPY adapter /opt/debug-adapter
