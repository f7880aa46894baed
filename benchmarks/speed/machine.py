"""A developer's machine: a container of a language's image, which keeps a project and all of its caches."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.speed.products import PEER_HOME

# mcp-debugger finds Delve, and a Python with debugpy, on the PATH.
_PATH = 'export PATH="$HOME/venv/bin:$PATH:/opt/debug-adapter"'


class Machine:
    def __init__(self, container: str) -> None:
        self._exec = ["docker", "exec", "--interactive", "--workdir", "/workspace", container, "sh", "-ec"]

    def run(self, script: str, stdin: str = "") -> str:
        done = subprocess.run(
            [*self._exec, f"{_PATH}; {script}"], input=stdin, capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(f"{script} failed: {(done.stdout + done.stderr)[-3000:]}")
        return done.stdout.strip()

    def milliseconds(self, command: str) -> float:
        """It is timed inside the container, so that the engine's time does not count."""
        said = self.run(f'began=$(date +%s%N); ({command}) >&2; echo "$(($(date +%s%N) - began))"')
        return int(said) / 1e6

    def command(self, words: list[str]) -> list[str]:
        return [*self._exec, f'{_PATH}; exec "$@"', "sh", *words]


@contextmanager
def machine(image: str, project: Path) -> Iterator[Machine]:
    mounts = ["--volume", f"{project}:/project:ro", "--volume", f"{PEER_HOME}:/peer:ro"]
    # The peer logs beside its own files, and its Node looks for OpenSSL's settings where it was installed.
    mounts += ["--tmpfs", "/peer/node_modules/@debugmcp/logs:mode=777", "--env", "OPENSSL_CONF=/dev/null"]
    started = [
        "docker",
        "run",
        "--detach",
        "--rm",
        "--init",
        "--cpus",
        "2",
        *mounts,
        image,
        "sleep",
        "infinity",
    ]
    (PEER_HOME / "node_modules/@debugmcp/logs").mkdir(parents=True, exist_ok=True)
    container = subprocess.check_output(started, text=True).strip()
    try:
        made = Machine(container)
        made.run("cp -R /project/. .")
        yield made
    finally:
        subprocess.run(["docker", "rm", "--force", container], check=True, stdout=subprocess.DEVNULL)
