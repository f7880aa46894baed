"""Real brokers for tests: a host process, or the compose service."""

import io
import json
import os
import resource
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from functools import cache
from pathlib import Path

import docker
import httpx2
from testcontainers.compose import DockerCompose

from broker.audit.search import Export, batches, parse_query
from broker.auth.keys import Keys
from broker.store.database import Database
from broker.store.folder import DataFolder
from tests.support.forked import Forked, run_command

ROOT = Path(__file__).resolve().parents[2]
COMMAND = [sys.executable, "-m", "broker"]
# For a broker that lasts the whole run: what it kept ready for earlier tests would take CPU from later ones.
SHARED = {"pool_idle_seconds": 120}
# Else every client loads the machine's certificates, which takes longer than most calls.
TRUST = httpx2.create_ssl_context()


def eventually(check, seconds=60):
    """Poll until `check` returns something true. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.05)
    return result


@cache
def has_engine():
    try:
        with docker.from_env().api as api:
            return api.ping()
    except docker.errors.DockerException:
        return False


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def clean_environment(**settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("BROKER_")}
    return inherited | {f"BROKER_{name.upper()}": str(value) for name, value in settings.items()}


def docker_things(label):
    """Every container, network and volume with the label, sorted, since the engine's order varies."""
    api, filters = docker.from_env().api, {"label": label}
    with api:
        names = [
            *(container["Names"][0] for container in api.containers(all=True, filters=filters)),
            *(network["Name"] for network in api.networks(filters=filters)),
            *(volume["Name"] for volume in api.volumes(filters=filters)["Volumes"] or []),
        ]
    return sorted(names)


def container_of(engine, broker, session):
    name = broker.starts(session)[-1]["sandbox"]
    (found,) = engine.containers.list(filters={"label": f"debug-broker.sandbox={name}"})
    return found


def build_image(tag, dockerfile):
    with closing(docker.from_env()) as engine:
        engine.images.build(fileobj=io.BytesIO(dockerfile.encode()), tag=tag, forcerm=True)
    return tag


class Broker:
    def audit(self, **filters):
        options = [f"--{name}={value}" for name, value in filters.items()]
        return [json.loads(line) for line in self.cli("audit", "export", *options).stdout.splitlines()]

    def starts(self, session):
        """What the audit log says of each of the session's runs."""
        return [record["detail"] for record in self.audit(session=session, action="start")]

    def filled_pool(self):
        def status():
            headers = {"Authorization": f"Bearer {self.token}"}
            seen = httpx2.get(f"{self.url}/api/v1/pool", headers=headers, verify=TRUST)
            return not seen.json()["is_filling"] and seen.json()

        return eventually(status)


class HostBroker(Broker):
    def __init__(self, folder, projects, backend="process", **settings):
        self.backend = backend
        self.data = folder / "data"
        self.log = folder / "broker.log"
        self.env = clean_environment(
            **{"data_dir": self.data, "port": 0, "backend": backend, "projects_dir": projects, **settings}
        )
        self.env["PRIVATE_TO_THE_BROKER"] = "only-the-broker-knows"
        # With none, it is forked.
        self.command = None
        self.process = None

    def start(self):
        (self.data / "broker.url").unlink(missing_ok=True)
        with self.log.open("a") as log:
            self.process = (
                subprocess.Popen([*self.command, "serve"], env=self.env, stdout=log, stderr=log)
                if self.command
                else Forked(["serve"], self.env, self.log, self.log)
            )
        eventually(lambda: (self.data / "broker.url").exists() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()
        self.url = (self.data / "broker.url").read_text().strip()
        self.token = (
            Path(self.env.get("BROKER_FIRST_TOKEN_FILE") or self.data / "admin.token").read_text().strip()
        )
        return self

    def stop(self, by=signal.SIGINT):
        """SIGINT ends the sessions, and SIGTERM keeps them."""
        if self.process and self.process.poll() is None:
            self.process.send_signal(by)
            assert self.process.wait(90) == 0, self.log.read_text()

    def audit(self, **filters):
        """What `audit export` prints, with no process to start."""
        if self.command:
            return super().audit(**filters)
        url = self.env.get("BROKER_DATABASE_URL") or DataFolder(self.data).database_url
        with closing(Database(url, create=False)) as database:
            return [record for batch in batches(database, parse_query(Export, filters)) for record in batch]

    def leftovers(self):
        """Its sandboxes, and all that belongs to them."""
        deployment = Keys.load(DataFolder(self.data)).deployment
        if self.backend == "docker":
            return docker_things(f"debug-broker.deployment={deployment}")
        return list(Path(tempfile.gettempdir(), f"debug-broker-{deployment}").glob("*"))

    def cap_memory(self, mebibytes=1024):
        """Past it, an allocation fails. The processes that it starts later have the same cap."""
        resource.prlimit(self.process.pid, resource.RLIMIT_DATA, (mebibytes << 20,) * 2)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def cli(self, *arguments, check=True):
        done = (
            subprocess.run([*self.command, *arguments], env=self.env, capture_output=True, text=True)
            if self.command
            else run_command(*arguments, env=self.env)
        )
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done


class ComposeBroker(Broker):
    """The real compose.yaml, under a project name and port of its own."""

    backend = "docker"

    def __init__(self, folder, projects):
        port = free_port()
        variables = folder / "compose.env"
        variables.write_text(
            f"COMPOSE_PROJECT_NAME=debug-broker-test-{port}\nBROKER_PORT={port}\nBROKER_PROJECTS={projects}\n"
        )
        self.url = f"http://127.0.0.1:{port}"
        self.compose = DockerCompose(
            ROOT, compose_file_name="compose.yaml", env_file=str(variables), wait=True
        )

    def start(self):
        try:
            self.compose.start()
        except subprocess.CalledProcessError as error:
            raise AssertionError(error.stderr.decode()[-4000:]) from None
        self.container = self.run("ps", "--quiet", "broker").stdout.strip()
        self.token = self.cli("token", "show").stdout.strip()
        self.cli("images", "build", "python")
        return self

    def stop(self):
        self.compose.stop(down=True)

    def run(self, *arguments, check=True):
        command = [*self.compose.compose_command_property, *arguments]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    def cli(self, *arguments, check=True):
        return self.run("exec", "-T", "broker", "debug-broker", *arguments, check=check)
