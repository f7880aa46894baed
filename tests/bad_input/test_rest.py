"""schemathesis, on every route that /openapi.json describes, with a paused program to act on."""

import os

import hypothesis
import pytest
import schemathesis
from schemathesis.checks import (
    content_type_conformance,
    not_a_server_error,
    response_schema_conformance,
    status_code_conformance,
)

from broker.tools.registry import TOOLS
from tests.projects.test_remote import api
from tests.support.agent import connect

CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
# Made-up arguments may be code, a URL or an image, so they run in a container and can fetch nothing.
CONFINED = {"outbound_hosts": "nothing.invalid", "allowed_images": "nothing.invalid/*"}


@pytest.mark.container
@pytest.mark.slow
def test_no_request_is_a_server_error_and_each_reply_is_as_described(own_broker, project, python_image):
    broker = own_broker("docker", max_wait_seconds=2, pool_size=0, max_sessions_per_user=3, **CONFINED)
    token = broker.cli("token", "create", os.urandom(8).hex(), "--role", "admin").stdout.strip()
    headers = {"Authorization": f"Bearer {token}"}
    schema = schemathesis.openapi.from_url(f"{broker.url}/openapi.json", headers=headers)
    schema.config.generation.update(with_security_parameters=False)
    operations = [operation.ok() for operation in schema.get_all_operations()]
    assert {f"POST /api/v1/tools/{name}" for name in TOOLS} < {operation.label for operation in operations}
    failures = {}
    with connect(broker.cap_memory(), project, token) as agent:
        for operation in operations:
            sessions = agent.rest("list_sessions").json()["sessions"]
            if [session["state"] for session in sessions] != ["paused"]:
                agent.stop_all()
                agent.start("order = {'items': [1, 2]}\npass  # @here", "here")
            try:
                fuzz(operation, headers)
            except BaseException as failure:  # all the routes are tried, and reported together
                if isinstance(failure, KeyboardInterrupt):
                    raise
                failures[operation.label] = "\n".join([str(failure), *getattr(failure, "__notes__", [])])[
                    :1500
                ]
    assert not failures, "\n\n".join(f"{label}: {text}" for label, text in failures.items())
    assert "a tool failed" not in broker.log.read_text() and "Traceback" not in broker.log.read_text()
    broker.cli("audit", "verify")


def fuzz(operation, headers):
    modes = schemathesis.GenerationMode
    cases = operation.as_strategy(generation_mode=modes.POSITIVE) | operation.as_strategy(
        generation_mode=modes.NEGATIVE
    )

    @hypothesis.given(cases)
    @hypothesis.settings(
        max_examples=max(hypothesis.settings().max_examples // 100, 20),
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    def ask(case):
        case.call_and_validate(headers=headers, checks=CHECKS, timeout=90)

    ask()


@pytest.mark.parametrize(
    ("method", "path", "status", "said"),
    [
        ("GET", "nothing", 404, "/openapi.json lists the routes"),
        ("GET", "tools/evaluate", 405, "/openapi.json lists the routes"),
        ("DELETE", "git-credentials", 400, "`server`, in the query"),
    ],
)
def test_what_reaches_no_route_is_refused_in_the_usual_form(process_broker, method, path, status, said):
    reply = api(process_broker, method, path)
    assert (reply.status_code, said in reply.json()["error"]["message"]) == (status, True)
