"""Metrics, and request ids."""

import json
import re
import subprocess
import sys

from prometheus_client.parser import text_string_to_metric_families

from tests.support.agent import connect
from tests.support.brokers import eventually

SPAWNS_A_TASK = """
import asyncio, logging, structlog
from broker.api.observed import observed
from broker.logs import configure_logging
from broker.service.metrics import Metrics
from broker.tasks import Tasks

async def later():
    await asyncio.sleep(0)
    await asyncio.to_thread(logging.getLogger("library").warning, "from a library")
    raise RuntimeError

async def main():
    tasks = Tasks()
    async def app(*_):
        tasks.spawn(later())
    request = {"type": "http", "method": "GET", "path": "/"}
    scopes = [request | {"headers": [(b"x-request-id", id)]} for id in (b"a", b"b")]
    await asyncio.gather(*(observed(app, Metrics(), [])(scope, None, None) for scope in scopes))
    await tasks.drain()

configure_logging("info")
asyncio.run(main())
"""


def scrape(broker, token):
    families = text_string_to_metric_families(broker.ask("GET", "/metrics", token).text)
    return {
        (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in families
        for sample in family.samples
    }


def test_an_observer_scrapes_what_happened(broker, project):
    _, scraper = broker.new_user(role="observer")
    before = scrape(broker, scraper)
    with connect(broker, project) as agent:
        agent.start("x = 1\npass  # @here", "here")
        agent.value("x")
        agent.rest("evaluate", expressions=["x"], session="s_000000")
        broker.whoami(None)
        after = scrape(broker, scraper)
        agent.stop_all()
    grown = {key: value - before.get(key, 0) for key, value in after.items()}
    assert grown["broker_sessions", "paused"] == 1
    assert grown["broker_tool_calls_total", "native", "ok", "evaluate"] == 1
    assert grown["broker_tool_calls_total", "native", "not_found", "evaluate"] == 1
    assert grown["broker_tool_call_seconds_count", "native", "evaluate"] == 2
    assert grown["broker_http_requests_total", "POST", "/api/v1/tools/evaluate", "404"] == 1
    assert grown["broker_turned_away_total", "unauthenticated"] == 1
    assert after["broker_audit_failing",] == 0


def test_a_caller_cannot_make_up_label_values(broker):
    name, token = broker.new_user()
    broker.tool("made-up", token)
    broker.ask("GET", "/made-up", token)
    broker.ask("PROPFIND", "/made-up", None)
    broker.ask("DELETE", "/api/v1/workspaces/made-up", token)
    labels = {label for key in scrape(broker, token) for label in key}
    assert {"unknown_tool", "other", "/api/v1/workspaces/{name:path}"} <= labels
    assert not [label for label in labels if "made-up" in label or label in (name, "PROPFIND")]


def test_a_request_id_is_taken_or_made_and_is_in_every_log_line(broker):
    def id_of(token, given):
        headers = {"X-Request-Id": given, "X-Forwarded-For": "192.0.2.30"}
        return broker.ask("GET", "/api/v1/whoami", token, headers).headers["X-Request-Id"]

    def lines():
        return [json.loads(line) for line in broker.log.read_text().split("\n")[:-1]]

    assert id_of(None, "trace-7") == "trace-7"
    made = [id_of(broker.token, given) for given in ("", 'a "b"', "x" * 129)]
    assert len(set(made)) == 3
    assert all(re.fullmatch("[0-9a-f]{16}", line) for line in made)
    (last,) = eventually(lambda: [line for line in lines() if line["request_id"] == made[-1]])
    assert (last["user"], last["status"], last["peer"]) == ("admin", 200, "192.0.2.30")
    traced = [line["event"] for line in lines() if line["request_id"] == "trace-7"]
    assert traced == ["turned a request away", "request"]
    assert lines()[0]["request_id"] is None


def test_what_a_request_leaves_running_logs_under_its_id():
    done = subprocess.run([sys.executable, "-c", SPAWNS_A_TASK], capture_output=True, text=True, check=True)
    logged = sorted(
        (message["request_id"], message["event"]) for message in map(json.loads, done.stderr.splitlines())
    )
    assert logged == [(id, event) for id in "ab" for event in ("from a library", "task failed")]
