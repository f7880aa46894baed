"""The most that js-debug and Delve allow: stepped directly, with no sandbox, audit or recording."""

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from benchmarks.speed.bare import Bare, Connection
from benchmarks.speed.cases import JAVASCRIPT
from broker.environments.toolchains import ADAPTER_FOLDER
from tests.support.brokers import eventually, free_port


def lines_a_second(connection: Connection, count: int) -> float:
    """From a stop. Each is asked for its place, and each new line for its locals."""
    lines, line, began = -1, None, 0.0
    while lines < count:
        thread = connection.take(event="stopped")["body"]["threadId"]
        began = began or time.perf_counter()
        top = connection.ask("stackTrace", threadId=thread, levels=30)["stackFrames"][0]
        if top["line"] != line:
            lines, line = lines + 1, top["line"]
            scopes = connection.ask("scopes", frameId=top["id"])["scopes"]
            own = [scope for scope in scopes if scope["name"].startswith(("Local", "Block"))]
            assert "sum" in str(connection.open_all(own))
        connection.ask("stepIn", threadId=thread)
    return count / (time.perf_counter() - began)


async def js_debug(program: Path, line: int, count: int) -> float:
    bare = Bare(program.parent, JAVASCRIPT)
    await bare.rest()
    try:
        return lines_a_second(bare.launch(program, line, ["hot"]), count)
    finally:
        await bare.close("")


def delve(image: str, folder: Path, file: str, line: int, count: int) -> float:
    with _delve(image, folder) as connection:
        connection.greet()
        launch = {"mode": "debug", "program": "/source", "output": "/tmp/program", "args": ["hot"]}
        connection.configure("launch", launch, Path("/source", file), line)
        return lines_a_second(connection, count)


@contextmanager
def _delve(image: str, folder: Path) -> Iterator[Connection]:
    port = free_port()
    run = ["docker", "run", "--rm", "--detach", "--network", "host", "--workdir", "/source"]
    # Delve takes connections only from its own user.
    run += ["--user", str(os.getuid()), "--volume", f"{folder}:/source:ro", "--env", "GOCACHE=/tmp/cache"]
    listen = f"cp -r {ADAPTER_FOLDER}/cache /tmp && exec {ADAPTER_FOLDER}/dlv dap --listen 127.0.0.1:{port}"
    container = subprocess.check_output([*run, image, "sh", "-c", listen], text=True).strip()

    def connect() -> Connection | None:
        with suppress(ConnectionRefusedError):
            return Connection(port)
        return None

    try:
        connection = eventually(connect)
        with connection.socket:
            yield connection
    finally:
        subprocess.run(["docker", "rm", "--force", container], capture_output=True)
