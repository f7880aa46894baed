"""A fault must give its caller a clear error, spare other sessions, lose no record and leak nothing.

A test shows the first. `sparing` checks the rest.
"""

from contextlib import closing, contextmanager

import docker
import pytest

from tests.support.agent import Project, connect, headline

COUNTING = "seen = []\nseen.append('before')  # @here\nprint(seen)"


@pytest.fixture
def engine():
    with closing(docker.from_env()) as client:
        yield client


@pytest.fixture
def sparing(project):
    """Gives an agent to meet the fault, and another user's, whose program is paused all the while."""

    @contextmanager
    def watch(broker):
        own = Project(project.root.with_name(f"{project.name}-bystander"))
        token = broker.cli("token", "create", "bystander").stdout.strip()
        with connect(broker, project) as agent, connect(broker, own, token) as bystander:
            bystander.start(COUNTING, "here")
            bystander.call("resume", action="step_over")
            yield agent, bystander
            bystander.value("seen.append('after')")
            end = bystander.call("resume", wait_seconds=50)
            assert headline(end) == "exited with code 0" and "['before', " in end and "'after']" in end
        assert_clean_end(broker)

    return watch


def assert_clean_end(broker):
    broker.stop()
    assert broker.leftovers() == []
    assert "Traceback" not in broker.log.read_text() and "a tool failed" not in broker.log.read_text()
    broker.cli("audit", "verify")
    records = broker.audit()
    concluded = {record["detail"].get("of") for record in records}
    assert [record for record in records if record["action"] in ("evaluate", "start", "install")]
    for record in records:
        if record["action"] in ("evaluate", "start", "install") and record["outcome"] == "sent":
            assert record["seq"] in concluded, record
