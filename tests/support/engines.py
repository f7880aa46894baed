"""The engines of scripts/test-other-engine, beside the usual one."""

import os
import subprocess
from functools import cache
from pathlib import Path

import pytest

from tests.support.brokers import ROOT, SHARED, HostBroker


@cache
def other_engine(kind):
    """Returns its DOCKER_HOST. Starting one changes the machine, so only CI does that unasked."""
    if os.environ.get("CI") != "true" and not os.path.exists(Path(f"/var/lib/debug-broker-test-{kind}")):
        pytest.skip(f"run `scripts/test-other-engine {kind}` once, on a disposable machine")
    return subprocess.check_output([ROOT / "scripts/test-other-engine", kind], text=True).strip()


def broker_on(kind, folder, projects, **settings):
    broker = HostBroker(folder, projects, "docker", **SHARED, **settings)
    broker.env["DOCKER_HOST"] = other_engine(kind)
    broker.cli("images", "build", "python")
    return broker
