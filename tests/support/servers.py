"""Servers on loopback that the tests start: a package index, a git host and PostgreSQL."""

import base64
import datetime
import io
import itertools
import os
import ssl
import subprocess
import threading
import zipfile
from contextlib import closing, contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import docker
import psycopg
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.brokers import build_image, eventually, free_port


@contextmanager
def web_server(answer, certificate=None):
    """`answer(handler)` returns a status, headers and a body. `seen` lists the paths asked for."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.seen.append(self.path)
            status, headers, body = answer(self)
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(name, str(value))
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(body)

        do_POST = do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.seen = []
        server.address = f"localhost:{server.server_port}"
        server.url = f"{'https' if certificate else 'http'}://{server.address}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def private_authority(folder, host="localhost"):
    """A new authority's certificate, and one for the host that it has signed."""
    now = datetime.datetime.now(datetime.UTC)
    keys = {name: ec.generate_private_key(ec.SECP256R1()) for name in ("authority", host)}
    names = {name: x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)]) for name in keys}
    for name, key in keys.items():
        certificate = (
            x509.CertificateBuilder(
                names["authority"], names[name], key.public_key(), x509.random_serial_number()
            )
            .not_valid_before(now - datetime.timedelta(1))
            .not_valid_after(now + datetime.timedelta(1))
            .add_extension(x509.BasicConstraints(name == "authority", None), critical=True)
            .add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), critical=False)
            .sign(keys["authority"], hashes.SHA256())
        )
        pem = serialization.Encoding.PEM
        private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        (folder / f"{name}.pem").write_bytes(
            certificate.public_bytes(pem) + (private if name == host else b"")
        )
    return folder / "authority.pem", folder / f"{host}.pem"


def package_index(request):
    """Has versions 1.0, 1.5 and 2.0 of every package whose name begins with `made`, each with a command."""
    name = request.path.strip("/").split("/")[1]
    if not name.startswith("made"):
        return 404, {}, b""
    if not request.path.endswith(".whl"):
        files = [f"{name}-{version}-py3-none-any.whl" for version in ("1.0", "1.5", "2.0")]
        return (
            200,
            {"Content-Type": "text/html"},
            "".join(f'<a href="{file}">{file}</a>' for file in files).encode(),
        )
    version = request.path.split("-")[1]
    wheel, info = io.BytesIO(), f"{name}-{version}.dist-info"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr(
            f"{name}/__init__.py", f"VERSION = {version}\ndef main():\n    print('ran', VERSION)\n"
        )
        archive.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{info}/entry_points.txt", f"[console_scripts]\n{name} = {name}:main\n")
        archive.writestr(f"{info}/RECORD", "")
    return 200, {}, wheel.getvalue()


def git_host(root, password):
    """git's own HTTP backend, behind a password."""

    def answer(request):
        given = base64.b64decode(request.headers.get("Authorization", "Basic ").split(" ")[1])
        if given.partition(b":")[2].decode() != password:
            return 401, {"WWW-Authenticate": 'Basic realm="git"'}, b""
        path, _, query = request.path.partition("?")
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
            "REQUEST_METHOD": request.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
        }
        body = request.rfile.read(int(request.headers.get("Content-Length", 0)))
        output = subprocess.run(["git", "http-backend"], env=env, input=body, capture_output=True).stdout
        head, _, content = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(headers.pop("Status", "200").split()[0]), headers, content

    return answer


def postgres_image():
    """It trusts every client. The user and the database are `postgres`; the tools are in /programs."""
    dockerfile = """
        FROM debian:trixie-slim
        RUN apt-get update && apt-get install -y --no-install-recommends postgresql
        RUN ln -s /usr/lib/postgresql/*/bin /programs
        USER postgres
        RUN /programs/initdb -N -A trust -E UTF8 /tmp/data
        RUN echo "host all all all trust" >> /tmp/data/pg_hba.conf
        CMD ["/programs/postgres", "-D", "/tmp/data", "-h", "0.0.0.0"]
    """
    return build_image("debug-broker-test-postgres", dockerfile)


class PostgresServer:
    PASSWORD = "never-to-be-printed"

    def __init__(self, container, port):
        self.container, self.port = container, port
        self._numbers = itertools.count(1)

    def fresh_url(self, options=""):
        """Of a new, empty database."""
        name = f"broker{next(self._numbers)}"
        with psycopg.connect(self.url_of("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return self.url_of(name)

    def url_of(self, database):
        return f"postgresql://postgres:{self.PASSWORD}@127.0.0.1:{self.port}/{database}"

    def wait(self):
        eventually(lambda: self.container.exec_run("/programs/pg_isready -h 127.0.0.1").exit_code == 0)

    @contextmanager
    def crashed(self):
        self.container.kill()
        self.container.wait()
        try:
            yield
        finally:
            self.container.start()
            self.wait()

    @contextmanager
    def frozen(self):
        """It keeps its connections and takes new ones, and answers nothing."""
        self.container.pause()
        try:
            yield
        finally:
            self.container.unpause()


@contextmanager
def postgres_server():
    port = free_port()
    with closing(docker.from_env()) as engine:
        container = engine.containers.run(postgres_image(), detach=True, ports={5432: ("127.0.0.1", port)})
        try:
            (server := PostgresServer(container, port)).wait()
            yield server
        finally:
            container.remove(force=True)


@contextmanager
def postgres():
    """Yields its port on loopback."""
    with postgres_server() as server:
        yield server.port


_POSTGRES_SETUP = """
PATH=$PATH:$(echo /usr/lib/postgresql/*/bin)
# As the usual image does, for a user that it does not know.
if ! getent passwd "$(id -u)"; then
    echo "postgres:x:$(id -u):$(id -g)::/tmp:/bin/false" >/tmp/passwd
    export LD_PRELOAD=libnss_wrapper.so NSS_WRAPPER_PASSWD=/tmp/passwd NSS_WRAPPER_GROUP=/etc/group
fi
initdb -N -U "$POSTGRES_USER" -A trust >/dev/null
pg_ctl -w -o "-h ''" start
cat /docker-entrypoint-initdb.d/* | psql -U "$POSTGRES_USER" postgres
pg_ctl -w stop
set -- "$@" -h 0.0.0.0
"""
_MARIADB_SETUP = """
mariadb-install-db --no-defaults --datadir=/tmp/data >/dev/null
set -- "$@" --no-defaults --datadir=/tmp/data --socket=/tmp/socket --skip-grant-tables
"""


@cache
def database_image(kind):
    """Debian's server, laid out as the usual image is: it starts as root, and its entry point sets it up."""
    package, command, setup = {
        "postgres": ("postgresql libnss-wrapper", "postgres", _POSTGRES_SETUP),
        "mariadb": ("mariadb-server", "mariadbd", _MARIADB_SETUP),
        "redis": ("redis-server", "redis-server", "cd /tmp"),
    }[kind]
    script = base64.b64encode(f'#!/bin/sh -e\n{setup}\nexec "$@"\n'.encode()).decode()
    dockerfile = f"""
        FROM debian:trixie-slim
        RUN apt-get update && apt-get install -y --no-install-recommends {package}
        RUN echo {script} | base64 -d >/usr/local/bin/docker-entrypoint.sh && chmod +x /usr/local/bin/*.sh
        RUN install -d -m 3777 /var/run/postgresql
        ENV PGDATA=/var/lib/postgresql/data
        ENTRYPOINT ["docker-entrypoint.sh"]
        CMD ["{command}"]
    """
    return build_image(f"debug-broker-test/{kind}", dockerfile)
