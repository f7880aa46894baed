"""Each language's stock debug server, by its address. test_python.py has debugpy."""

import pytest

from tests.attach.services import Service, attach, debug_a_request, in_deployed
from tests.attach.test_containers import C_SERVICE, GO_SERVICE
from tests.support.agent import headline
from tests.support.brokers import build_image, eventually

pytestmark = pytest.mark.container

DELVE = f"{GO_SERVICE}; exec /opt/debug-adapter/dlv --headless --listen :9000"
JDWP = "-agentlib:jdwp=transport=dt_socket,server=y,suspend=n,address=*:9000"
SERVERS = {
    "javascript": ("doubler.js", "exec node --inspect=0.0.0.0:9000 doubler.js 8000"),
    "go": ("doubler.go", f"{DELVE} exec --accept-multiclient --continue ./doubler 8000"),
    "java": ("Doubler.java", f"javac -g Doubler.java; exec java '{JDWP}' Doubler 8000"),
    "ruby": ("doubler.rb", "exec rdbg --open --host 0.0.0.0 --port 9000 --nonstop doubler.rb 8000"),
    # gdbserver ends with each session, so `listening` starts it.
    "c": ("doubler.c", C_SERVICE),
}


def with_gdbserver(image):
    steps = (
        "USER root\nRUN apt-get update && apt-get install -y --no-install-recommends gdbserver\nUSER 10001"
    )
    return build_image("debug-broker-test-gdbserver", f"FROM {image}\n{steps}")


def listening(language, service):
    if language == "c":
        start = ": >/tmp/said; gdbserver --once --attach :9000 1 >>/tmp/said 2>&1 &"
        service.container.exec_run(["sh", "-c", start])
        eventually(lambda: b"Listening" in service.container.exec_run("cat /tmp/said").output)
    return service.debugger


@pytest.mark.parametrize("language", SERVERS)
def test_a_service_is_debugged_and_left_serving(language, visitor, project, image_of, serve_in_container):
    image = with_gdbserver(image_of("c")) if language == "c" else image_of(language)
    service = serve_in_container(image, in_deployed(project, *SERVERS[language]))
    at_answer = [project.at("answer")]
    answer = debug_a_request(visitor, service, attach(visitor, address=listening(language, service)))
    assert "detached and left running" in visitor.call("stop_debugging")
    service.assert_free(answer)

    # It takes another session, which is stopped while it runs with a breakpoint in it.
    attach(visitor, address=listening(language, service), breakpoints=at_answer)
    _, answer = service.hold(visitor)
    visitor.call("resume", wait_seconds=0)
    assert answer.result(90) == 42
    if language != "javascript":  # an idle Node has no stack
        assert f"services/{SERVERS[language][0]}" in visitor.call("get_stack")
        assert headline(visitor.call("get_status", wait_seconds=0)).startswith("running")
    assert "detached and left running" in visitor.call("stop_debugging")
    service.assert_free()


def test_a_delve_that_would_kill_its_program_is_held_on_to(visitor, project, image_of, run_container):
    """Without --accept-multiclient it starts the program at the first attach, and ends it with the client."""
    command = in_deployed(project, "doubler.go", f"{DELVE} exec ./doubler 8000")
    ports = dict.fromkeys(("8000/tcp", "9000/tcp"), ("127.0.0.1", None))
    container = run_container(image_of("go"), command, ports=ports, environment={"HOME": "/tmp"})
    eventually(lambda: b"listening" in container.logs(), 300)
    container.reload()
    service_port, debug_port = (int(container.ports[port][0]["HostPort"]) for port in ports)
    service = Service(service_port)
    assert "start Delve with --accept-multiclient" in attach(visitor, address=f"127.0.0.1:{debug_port}")
    eventually(service.is_up)
    visitor.call("set_breakpoints", breakpoints=[project.at("answer")])
    _, answer = service.hold(visitor)
    visitor.call("stop_debugging")
    service.assert_free(answer)
