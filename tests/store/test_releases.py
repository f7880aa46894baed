"""What users stored with a release opens whole."""

import json
from pathlib import Path

import pytest

from tests.store.released import FILES, KEEP_FOR_EVER, answers
from tests.support.agent import connect, headline
from tests.support.archives import unpack
from tests.support.brokers import HostBroker

RELEASED = Path(__file__).with_name("released")


@pytest.mark.parametrize("release", ["a1d6bcd"])
def test_a_data_folder_opens_whole(tmp_path, projects, release):
    expected = json.loads((RELEASED / f"{release}.json").read_text())
    unpack((RELEASED / f"{release}.tar.gz").read_bytes(), tmp_path, "--gzip")
    broker = HostBroker(tmp_path, projects, **KEEP_FOR_EVER).start()
    try:
        assert answers(broker, expected["token"], expected["recorded"]) == expected["answers"]
        assert broker.audit()[: len(expected["audit"])] == expected["audit"]
        broker.cli("audit", "verify")
        with connect(broker, token=expected["token"]) as agent:
            session = {"session": expected["open"]}
            assert "restart_debugging" in agent.fails("get_status", **session)
            reply = agent.settled(agent.call("restart_debugging", **session))
            assert headline(reply).startswith("paused at main.py:5 ") and "n = 2" in reply
            for file, text in FILES.items():
                shown = agent.call("read_source", file=file, line=1, **session)
                assert all(line in shown for line in text.splitlines()), shown
    finally:
        broker.stop()
