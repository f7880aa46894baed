"""Nothing is attached to without the operator's leave. Each target here is a listener of the test's own."""

import socket

import pytest

from tests.support.agent import connect


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server.getsockname()[1]
        with pytest.raises(BlockingIOError):  # nobody has dialled it
            server.accept()


def test_everything_is_off_by_default(process_broker, project, listener, python_service):
    project.write("", "core")
    with connect(process_broker, project) as agent:

        def refusal(**arguments):
            return agent.fails("attach", workspace=project.name, **arguments)

        assert "BROKER_ATTACH_ADDRESSES" in refusal(address=f"127.0.0.1:{listener}")
        assert "BROKER_ATTACH_PROCESSES" in refusal(pid=python_service.process.pid)
        assert "BROKER_ATTACH_CORE_FILES" in refusal(core_file="core", program="core")
        assert "takes the docker backend" in refusal(container="shop")
        assert "takes the kubernetes backend" in refusal(pod="shop/web")
        assert "exactly one of" in refusal()
        assert "exactly one of" in refusal(container="shop", core_file="core")
        assert "needs its `program`" in refusal(core_file="core")
        assert "Leave it out" in refusal(address=f"127.0.0.1:{listener}", pid=1)
        assert agent.rest("list_sessions").json()["sessions"] == []


def test_only_what_is_listed_is_dialled(own_broker, project, listener, python_service):
    with socket.socket() as bound:  # and not listening
        bound.bind(("127.0.0.1", 0))
        silent = f"127.0.0.1:{bound.getsockname()[1]}"
        entries = f"{silent},another={python_service.debugger},local*:{listener}"
        broker = own_broker(attach_addresses=entries)
        with connect(broker, project) as agent:

            def refusal(address):
                return agent.fails("attach", workspace=project.name, address=address)

            assert "does not list" in refusal(f"127.0.0.1:{listener}")
            assert f"for the workspace {project.name}" in refusal(python_service.debugger)
            assert "a wildcard does not open" in refusal(f"localhost:{listener}")
            assert "of the form host:port" in refusal("127.0.0.1")
            assert "of the form host:port" in refusal(f"http://{silent}")
            assert "nothing answers the broker" in refusal(silent)
            assert agent.rest("list_sessions").json()["sessions"] == []
    python_service.assert_free()
    denied = [record["expression"] for record in broker.audit() if record["outcome"] == "refused"]
    assert f"address {python_service.debugger}" in denied
