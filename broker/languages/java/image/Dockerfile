# Java and Kotlin. The adapter is built here from src/, and runs on any JDK from 17 on.
ARG BASE_IMAGE=debian:trixie-slim
FROM ${BASE_IMAGE}

RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        ca-certificates junit4 junit5 libgoogle-gson-java maven openjdk-21-jdk-headless \
    && rm -rf /var/lib/apt/lists/*

# Debian's Maven defaults to a Surefire that finds no JUnit 5 test. Apache's release of it has this one.
RUN cd /tmp && core=$(readlink -f /usr/share/maven/lib/maven-core-3.x.jar) \
    && jar xf "$core" META-INF/plexus \
    && sed -i 's/maven-surefire-plugin:[0-9.]*/maven-surefire-plugin:3.2.5/' META-INF/plexus/*.xml \
    && jar uf "$core" META-INF/plexus && rm -r META-INF

# Builds ask git for their version, and are started by make. TestNG is only compiled against.
RUN apt-get update && apt-get install -y --no-install-recommends git make testng && rm -rf /var/lib/apt/lists/*
# The adapter runs on this JDK, whichever one the project gets.
ENV DEBUG_JAVA_BIN=/usr/bin/

# The recorder rewrites classes with ASM.
RUN apt-get update && apt-get install -y --no-install-recommends libasm-java && rm -rf /var/lib/apt/lists/*

COPY src /tmp/src
COPY assemble.sh assemble-recorder.sh /tmp/
RUN sh /tmp/assemble.sh /tmp/src /opt/debug-adapter && sh /tmp/assemble-recorder.sh /tmp/src /opt/debug-adapter \
    && rm -r /tmp/src /tmp/assemble*.sh

COPY bin /opt/debug-adapter/bin
RUN chmod -R a+rX /opt/debug-adapter && chmod a+x /opt/debug-adapter/bin/attach /opt/debug-adapter/bin/gradle
