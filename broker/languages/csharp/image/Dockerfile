# The .NET sandbox. The broker supplies the two archives, in their makers' layouts.
ARG BASE_IMAGE=debian:trixie-slim
FROM ${BASE_IMAGE}

RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates libicu76 libssl3t64 libstdc++6 tzdata \
    && rm -rf /var/lib/apt/lists/*

ADD archives/dotnet-sdk.tar.gz /usr/share/dotnet/
ENV DOTNET_ROOT=/usr/share/dotnet PATH=/usr/share/dotnet:$PATH DOTNET_CLI_TELEMETRY_OPTOUT=1

# Built for .NET Standard, so that it loads in whatever runtime a project's own image has; and without
# symbols, so that the debugger never takes it for the user's code.
COPY *.cs /tmp/hook/
RUN mkdir /opt/debug-adapter \
    && dotnet $DOTNET_ROOT/sdk/*/Roslyn/bincore/csc.dll -nologo -optimize -warnaserror -target:library \
        -reference:"$(echo $DOTNET_ROOT/sdk/*/ref/netstandard.dll)" \
        -out:/opt/debug-adapter/DebugBroker.dll /tmp/hook/*.cs \
    && rm -r /tmp/hook

COPY compile-file offline.config relay.py /opt/debug-adapter/
ADD archives/netcoredbg.tar.gz /opt/debug-adapter/
