"""A native process in a container, through a sidecar."""

import pytest

from tests.attach.services import attach, debug_a_request, in_deployed, records
from tests.support.agent import connect, headline, session_of
from tests.support.brokers import docker_things, eventually

pytestmark = pytest.mark.container

LABEL = "debug-broker.attach"
C_SERVICE = "gcc -g -o doubler doubler.c; exec ./doubler 8000"
GO_SERVICE = (
    "cp -r /opt/debug-adapter/cache /tmp; GOCACHE=/tmp/cache go build -gcflags='all=-N -l' doubler.go"
)


@pytest.fixture
def c_service(project, image_of, serve_in_container):
    """It is the container's first process, which signals treat differently."""
    return serve_in_container(
        image_of("c"), in_deployed(project, "doubler.c", C_SERVICE), labels={LABEL: "true"}
    )


def test_a_c_service_is_debugged_and_left_serving(visitor, permissive_broker, project, c_service):
    name = c_service.container.name
    assert "1 (doubler)" in visitor.fails("attach", workspace=project.name, container=name, pid=999)
    assert "give that `address`" in visitor.fails(
        "attach", workspace=project.name, container=name, language="python"
    )
    reply = attach(visitor, container=name)
    assert "its /tmp/deployed is services here" in reply
    answer = debug_a_request(visitor, c_service, reply)
    assert "already attached" in visitor.fails(
        "attach", workspace=project.name, container=c_service.container.id
    )
    assert "detached and left running" in visitor.call("stop_debugging")
    c_service.assert_free(answer)

    # Again, to leave while it runs with a breakpoint in it.
    attach(visitor, container=name, breakpoints=[{"function": "twice"}])
    assert "main services/doubler.c" in visitor.call("get_stack")
    assert headline(visitor.call("pause")).startswith("paused")
    visitor.call("resume", wait_seconds=0)
    assert "detached and left running" in visitor.call("stop_debugging")
    c_service.assert_free()

    (attached,) = records(permissive_broker, session_of(reply), "attach")
    assert attached["detail"]["id"] == c_service.container.id
    evaluated = records(permissive_broker, session_of(reply), "evaluate")
    assert "number + 1" in [record["expression"] for record in evaluated]


def test_a_killed_broker_leaves_no_breakpoint_and_no_call_under_way(own_broker, project, c_service):
    broker = own_broker("docker", attach_containers=True, attach_silence_seconds=6, pool_size=0)
    with connect(broker, project) as agent:
        reply = attach(agent, container=c_service.container.name, breakpoints=[project.at("answer")])
        session, (_, answer) = session_of(reply), c_service.hold(agent)
        c_service.clients.submit(agent.rest, "evaluate", expressions=["forever()"], timeout_seconds=50)
        eventually(lambda: records(broker, session, "evaluate"))
    broker.kill()
    c_service.assert_free(answer)
    eventually(lambda: not docker_things(f"debug-broker.sandbox={broker.starts(session)[0]['sandbox']}"))
    with connect(broker.start(), project) as agent:
        eventually(lambda: records(broker, session, "detach"))
        assert "restarted or replaced" in agent.fails("get_status", session=session)


def test_a_go_service_among_other_processes(visitor, project, image_of, serve_in_container):
    command = in_deployed(project, "doubler.go", f"{GO_SERVICE}; ./doubler 8001 & ./doubler 8000; true")
    service = serve_in_container(image_of("go"), command, labels={LABEL: project.name})
    refusal = visitor.fails("attach", workspace=project.name, container=service.container.name)
    assert "Several processes fit" in refusal
    pid = int(refusal.rpartition(", ")[2].split()[0])
    answer = debug_a_request(visitor, service, attach(visitor, container=service.container.name, pid=pid))
    assert "detached and left running" in visitor.call("stop_debugging")
    service.assert_free(answer)


def test_the_dotnet_dialect_attaches_with_its_saved_breakpoints(permissive_broker, project, c_service):
    where = {"workspace_path": str(project.root), "target_path": "services/doubler.c"}
    point = {"file_path": "services/doubler.c", "line": project.line("answer")}
    with connect(permissive_broker, project, path="/mcp/dotnet") as agent:
        assert "Give the `container`" in agent.fails("debug_attach", **where, process_id=1)
        agent.call("debug_set_breakpoints", **where, breakpoints=[point])
        reply = agent.call("debug_attach", **where, process_id=1, container=c_service.container.name)
        while headline(reply).startswith("starting"):
            reply = agent.call("debug_stop_context")
        answer = c_service.ask_later(21)
        assert f"paused at {project.place('answer')}" in agent.call("debug_continue")
        assert "detached and left running" in agent.call("debug_stop")
    c_service.assert_free(answer)


def test_a_container_that_is_not_offered_is_refused(visitor, project, image_of, run_container):
    def refusal(**options):
        container = run_container(image_of("c"), ["sleep", "600"], network_mode="none", **options)
        return container, visitor.fails("attach", workspace=project.name, container=container.name)

    unlabelled, said = refusal()
    assert f"has the label {LABEL}=true" in said
    assert f"{LABEL}={project.name}" in refusal(labels={LABEL: "another-workspace"})[1]
    sharing = refusal(labels={LABEL: "true"}, pid_mode=f"container:{unlabelled.id}")
    assert "shares its process namespace" in sharing[1]
    assert "it is a sandbox" in refusal(labels={LABEL: "true", "debug-broker.sandbox": "none"})[1]
    assert visitor.rest("list_sessions").json()["sessions"] == []
