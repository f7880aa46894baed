"""Runs `debug-broker` in a process of its own, forked from one that has done the imports.

The imports are two seconds of a broker's start, and the tests start hundreds. Those of installing, compose,
`connect` and `dap` start a new interpreter, as users do.
"""

import multiprocessing
import os
import runpy
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        "__main__",
        __name__,
        "alembic.command",
        "broker.api.server",
        "broker.cli.commands",
        "broker.store.postgres",
        "sqlalchemy.dialects.sqlite",
        "uvloop",
    ]
)


def _become_command(arguments, env, cwd, stdout, stderr):
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    tempfile.tempdir = None
    for descriptor, path in ((1, stdout), (2, stderr)):
        with open(path, "ab") as file:
            os.dup2(file.fileno(), descriptor)
    sys.argv[1:] = arguments
    runpy.run_module("broker", run_name="__main__", alter_sys=True)


class Forked:
    """As much of `subprocess.Popen` as the tests use. Output is appended to the two files."""

    def __init__(self, arguments, env, stdout, stderr, cwd="."):
        given = ([*map(str, arguments)], env, cwd, stdout, stderr)
        self._process = _CONTEXT.Process(target=_become_command, args=given, daemon=True)
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired("debug-broker", timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def run_command(*arguments, env, cwd="."):
    with tempfile.TemporaryDirectory() as folder:
        outputs = Path(folder, "stdout"), Path(folder, "stderr")
        process = Forked(arguments, env, *outputs, cwd)
        try:
            code = process.wait()
        finally:
            process.kill()
        return subprocess.CompletedProcess(arguments, code, *(path.read_text() for path in outputs))
