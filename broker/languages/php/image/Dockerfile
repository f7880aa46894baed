ARG BASE_IMAGE=debian:trixie-slim
FROM ${BASE_IMAGE}

# The extensions are those that the common frameworks ask for; git and unzip are Composer's.
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        ca-certificates composer git php-bcmath php-cli php-curl php-intl php-mbstring php-mysql php-pgsql \
        php-sqlite3 php-xdebug php-xml php-zip phpunit unzip \
    && rm -rf /var/lib/apt/lists/*

# The copy of Xdebug is for a project's own image that has the same PHP, and no Xdebug.
RUN install -D "$(php -r 'echo ini_get("extension_dir");')/xdebug.so" /opt/debug-adapter/xdebug.so
# The recorder's parser, which Debian's PHPUnit brings. It is copied for a project's own image.
RUN cp -rL /usr/share/php/PhpParser /opt/debug-adapter/PhpParser
COPY adapter /opt/debug-adapter
COPY broker /opt/debug-adapter/broker
