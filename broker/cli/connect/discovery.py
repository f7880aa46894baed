"""Finds a broker that answers: the configured one, the one that serves the data folder, or a new one."""

import os
import subprocess
import sys
import threading
import time

from broker.cli import saved_variables
from broker.cli.client import Client, Unreached
from broker.errors import Unavailable
from broker.settings import Settings
from broker.store.folder import DataFolder

_POLL_SECONDS = 0.1
_START_SECONDS = 40
# How long to wait for a broker that the user started to come back, before starting another.
_RETURN_SECONDS = 15
_IDLE_SECONDS = 1800


class BrokerDiscovery:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._folder = DataFolder(settings.data_dir)
        self._started_url = self._folder.path / "connect.url"
        self._was_started_by_user = False

    def find(self, seconds: float) -> Client:
        """Wait up to `seconds` for a broker that is restarting."""
        began = time.monotonic()
        while True:
            waited = time.monotonic() - began
            try:
                return self._try(may_start=not self._was_started_by_user or waited > _RETURN_SECONDS)
            except Unreached:
                if waited > seconds:
                    raise
            time.sleep(_POLL_SECONDS)

    def _try(self, *, may_start: bool) -> Client:
        # A token with no address is for a broker on the usual port, as under compose.
        is_local = not self._settings.url and (self._folder.is_served() or not self._settings.token)
        if is_local and not self._folder.is_served() and may_start:
            self._start()
        if is_local and not (self._folder.is_served() and self._folder.url_file.exists()):
            raise Unreached(f"No broker is serving {self._folder.path}. Start one, or set BROKER_URL.")
        client = Client.of(self._settings)
        client.probe()
        started = self._started_url.read_text() if self._started_url.exists() else None
        self._was_started_by_user = client.url != started
        return client

    def _start(self) -> None:
        """The new broker outlives this process, since other clients may come to share it."""
        with self._folder.starting_lock():
            if self._folder.is_served():
                return
            self._folder.url_file.unlink(missing_ok=True)
            log = self._folder.path / "broker.log"
            command = [sys.executable, "-P", "-m", "broker", "serve", "--port", "0"]
            idle = {"BROKER_EXIT_IDLE_SECONDS": str(self._settings.exit_idle_seconds or _IDLE_SECONDS)}
            with log.open("w") as output:
                process = subprocess.Popen(
                    [*command, "--backend", self._settings.backend],
                    env=os.environ | saved_variables.missing() | idle,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
            threading.Thread(target=process.wait, daemon=True).start()
            deadline = time.monotonic() + _START_SECONDS
            while not self._folder.url_file.exists():
                if process.returncode is not None or time.monotonic() > deadline:
                    last_line = "".join(log.read_text(errors="replace").splitlines()[-1:])
                    raise Unavailable(
                        f"A local broker did not start: {last_line.removeprefix('debug-broker: ')} "
                        f"(Its log is {log}. `debug-broker connect` takes --backend too.)"
                    )
                time.sleep(_POLL_SECONDS)
            url = self._folder.url_file.read_text().strip()
            self._folder.write_private(self._started_url, url)
            print(f"debug-broker: started a broker at {url}; its log is {log}", file=sys.stderr)
