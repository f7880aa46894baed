"""A Python server, by its address: a whole session, and every way in which one can end."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from broker.supervisor.processes import descendants
from tests.attach.services import Service, attach, deploy, records
from tests.languages.sample import archives
from tests.support.agent import connect, headline, session_of
from tests.support.brokers import eventually, free_port

pytestmark = pytest.mark.slow


def paused(agent, service):
    reply = attach(agent, address=service.debugger, breakpoints=[agent.project.at("answer")])
    return session_of(reply), service.hold(agent)[1]


@pytest.mark.smoke
def test_a_server_is_debugged_and_left_serving(own_broker, backend, project, python_service):
    service = python_service
    broker = own_broker(backend, attach_addresses=service.debugger)
    with connect(broker, project) as agent:
        reply = attach(
            agent, address=service.debugger, breakpoints=[project.at("answer", condition="number > 9")]
        )
        session = session_of(reply)
        assert headline(reply).startswith("running")
        assert "/deployed is services here" in reply
        assert service.ask(4) == 8
        assert service.ask(-4) == -8, "a child process must not be left waiting for a debugger"
        agent.call("set_breakpoints", breakpoints=[project.at("answer", id="empty", condition="[] or 0.0")])
        assert service.ask(3) == 6
        agent.call("remove_breakpoints", ids=["empty"])
        assert "already attached" in agent.fails("attach", workspace=project.name, address=service.debugger)

        report, answer = service.hold(agent, 20)
        assert headline(report).startswith(f"paused at {project.place('answer')} in double (breakpoint b1")
        assert "result = order.number * 2" in report
        assert "order = Order(lines=[{'sku': 'tea', 'count': 20}], number=20)" in report
        assert "api_key = <redacted" in report and "4f9a-8b7c" not in report
        assert "error" not in report, report
        assert "= 'tea'" in agent.call("get_variables", names=["order.lines[0]['sku']"])
        assert agent.value("number + 1") == "21"
        assert "NameError" in agent.attempt("evaluate", expressions=["nothing"])[0]
        agent.call("set_variable", name="order.number", value="21")
        assert "result = 42" in agent.call("resume", action="step_over")
        assert "cannot be restarted or recorded" in agent.fails("restart_debugging", record=["*"])
        assert "Reach it as its users do" in agent.fails("send_input", path="/")

        assert "detached and left running" in agent.call("stop_debugging")
        service.assert_free(answer)
        assert service.ask(50) == 100

        # The server takes another session, which is stopped while the program runs.
        attach(agent, address=service.debugger, breakpoints=[{"function": "double"}])
        _, answer = service.hold(agent)
        agent.call("resume", wait_seconds=0)
        assert answer.result(90) == 42
        agent.call("stop_debugging")
        service.assert_free()

    (attached,), (detached,) = records(broker, session, "attach"), records(broker, session, "detach")
    assert attached["detail"]["target"] == detached["detail"]["target"] == f"address {service.debugger}"
    assert (attached["user"], detached["user"], detached["outcome"]) == ("admin", "admin", "ok")
    assert records(broker, session, "connect")[0]["detail"]["to"] == service.debugger
    assert "number + 1" in [record["expression"] for record in records(broker, session, "evaluate")]


@pytest.mark.parametrize("setting", ["attach_pause_seconds", "session_idle_seconds"])
def test_a_forgotten_program_is_let_go(own_broker, project, python_service, setting):
    broker = own_broker(attach_addresses=python_service.debugger, reconcile_seconds=0.2, **{setting: 2})
    with connect(broker, project) as agent:
        session, answer = paused(agent, python_service)
        python_service.assert_free(answer)
        eventually(lambda: records(broker, session, "detach"))
        assert f"BROKER_{setting.upper()}" in agent.fails("get_status", session=session)


def test_no_end_of_the_broker_or_its_link_leaves_it_paused(own_broker, project, python_service):
    service = python_service
    broker = own_broker(attach_addresses=service.debugger, attach_silence_seconds=5)

    def after(mishap, mend):
        with connect(broker, project) as agent:
            session, answer = paused(agent, service)
        mishap(session)
        service.assert_free(answer)
        mend()
        eventually(lambda: records(broker, session, "detach"))
        with connect(broker, project) as agent:
            said = agent.attempt("get_status", session=session)[0]
            agent.stop_all()
        return said

    def kill_supervisor(session):
        name = broker.starts(session)[0]["sandbox"]
        (pid_file,) = Path(os.environ.get("TMPDIR", "/tmp")).glob(f"debug-broker-*/{name}/pid")
        os.kill(int(pid_file.read_text()), signal.SIGKILL)

    assert "restarted or replaced, so the program was detached" in after(
        lambda _: broker.kill(), broker.start
    )
    assert "an attached session is not kept" in after(lambda _: broker.stop(signal.SIGTERM), broker.start)
    assert "the link to its sandbox was lost" in after(kill_supervisor, lambda: None)
    hung = after(
        lambda _: broker.process.send_signal(signal.SIGSTOP),
        lambda: broker.process.send_signal(signal.SIGCONT),
    )
    assert "paused" not in hung


def test_a_function_breakpoint_that_outlasted_the_proxy_is_cleared(own_broker, project, python_service):
    broker = own_broker(attach_addresses=python_service.debugger)
    with connect(broker, project) as agent:
        session = session_of(
            attach(agent, address=python_service.debugger, breakpoints=[{"function": "double"}])
        )
    children = {pid: Path(f"/proc/{pid}/cmdline").read_text() for pid in descendants(broker.process.pid)}
    (proxy,) = (pid for pid, words in children.items() if "debug_proxy.py" in words)
    broker.process.send_signal(signal.SIGSTOP)
    os.kill(proxy, signal.SIGKILL)
    broker.kill()
    broker.start()
    eventually(lambda: records(broker, session, "detach"))
    python_service.assert_free()


def test_a_program_that_ends_is_reported(own_broker, project, python_service):
    with connect(own_broker(attach_addresses=python_service.debugger), project) as agent:
        attach(agent, address=python_service.debugger)
        python_service.process.kill()
        assert headline(agent.call("get_status", wait_seconds=50)).startswith("exited")


@pytest.fixture
def recent_gdb(monkeypatch):
    """A distribution's may be too old for the CPU."""
    prefix = archives().parent / "gdb"
    if not (prefix / "bin/gdb").exists():
        subprocess.check_call(["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", "gdb>=16"])
    monkeypatch.setenv("PATH", f"{prefix}/bin:{os.environ['PATH']}")


def test_a_gdb_that_cannot_call_is_kept_from_the_process(
    own_broker, project, python_service, tmp_path, monkeypatch
):
    (tmp_path / "gdb").write_text("#!/bin/sh\necho Could not write extended state status >&2")
    (tmp_path / "gdb").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    with connect(own_broker(attach_processes=True), project) as agent:
        refusal = agent.fails("attach", workspace=project.name, pid=python_service.process.pid)
    assert "extended state status). The process was not touched" in refusal


def test_a_process_is_entered_by_its_pid(recent_gdb, own_broker, project, tmp_path, run_on_host):
    service = Service(free_port())
    folder = deploy(project, "doubler.py", tmp_path / "deployed")
    process = run_on_host([sys.executable, "doubler.py", service.address[1]], folder, service)
    broker = own_broker(attach_processes=True)
    with connect(broker, project) as agent:
        assert "no process" in agent.fails("attach", workspace=project.name, pid=2**31 - 1)
        assert "the broker's own" in agent.fails("attach", workspace=project.name, pid=broker.process.pid)
        attach(agent, pid=process.pid, breakpoints=[project.at("answer")])
        report, answer = service.hold(agent)
        assert f"paused at {project.place('answer')}" in report
        assert "detached and left running" in agent.call("stop_debugging")
        service.assert_free(answer)
        attach(agent, pid=process.pid, breakpoints=[project.at("answer")])
        _, answer = service.hold(agent)
    broker.kill()
    service.assert_free(answer)
    broker.start()
