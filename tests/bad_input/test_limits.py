"""Each limit of a setting or an argument, just past it, on a broker whose memory is capped.

No call is waited for beyond 90 s.
"""

import re
import signal

import annotated_types
import pytest

from broker.settings import Settings
from broker.tools.registry import TOOLS
from tests.projects.test_remote import api, tar_of
from tests.support.agent import connect, headline, session_of
from tests.support.brokers import ROOT, eventually

PAUSES = "import time\nn = 1\npass  # @here"


@pytest.fixture
def limited(own_broker):
    return lambda **settings: own_broker(**settings).cap_memory()


def just_past(field):
    """For each bound of an argument, the nearest value beyond it."""
    for bound in field.metadata:
        match bound:
            case annotated_types.MaxLen(most):
                is_list = "list[" in str(field.annotation)
                yield (["main.py:1"] if is_list else "x") * (most + 1)
            case annotated_types.Le(most):
                yield most + 1
            case annotated_types.Ge(least):
                yield least - 1


def test_every_limit_among_the_settings_is_named_in_a_test():
    tests = "".join(path.read_text() for path in (ROOT / "tests").rglob("*.py")).lower()
    limits = [name for name in Settings.model_fields if re.search(r"^max_|_(seconds|bytes|days|size)$", name)]
    assert [name for name in limits if name not in tests] == []


def test_each_bound_of_an_argument(limited, project):
    cases = [
        (tool.name, name, value)
        for tool in TOOLS.values()
        for name, field in tool.request_type.model_fields.items()
        for value in just_past(field)
    ]
    assert len(cases) > 20
    with connect(limited(), project) as agent:
        for tool, name, value in cases:
            assert f"`{name}`: " in agent.fails(tool, **{name: value})


def test_the_sizes_of_a_call(limited, project):
    project.write(PAUSES + "\npass" * 200)
    with connect(limited(max_expression_bytes=100), project) as agent:
        assert "100000 bytes each" in agent.fails_to_start(program="main.py", args=["x" * 100_000])
        assert "4096 characters" in agent.fails_to_start(program="x" * 4097)
        agent.start(None, "here", args=["x" * 99_999])
        assert agent.value("n".ljust(100, "+")[::-1]) == "1"
        assert "BROKER_MAX_EXPRESSION_BYTES" in agent.fails("evaluate", expressions=["é" * 50 + "n"])
        agent.call("set_breakpoints", breakpoints=[f"main.py:{line}" for line in range(4, 203)])
        assert "holds 200 breakpoints" in agent.fails("set_breakpoints", breakpoints=["main.py:203"])
        assert "b2 " in agent.call("set_breakpoints", breakpoints=["main.py:4"])


def test_a_reply_and_the_output(limited, project):
    with connect(limited(max_reply_bytes=2000, max_output_bytes=100_000), project) as agent:
        source = "print('a' + 'é' * 49_999, end='b')\nwide = {n: 'é' * 50 for n in range(999)}\npass  # @here"
        replies = [agent.start(source, "here"), agent.call("get_variables", names=["wide"], count=999)]
        assert "of 100000]\naé" in agent.call("read_output", cursor=0)
        agent.value("print('cde', end='')")
        replies.append(agent.call("read_output", cursor=0))
        assert "aé" not in replies[-1] and "dropped" in replies[-1]
        assert max(len(reply.encode()) for reply in replies) <= 2000


@pytest.mark.slow
def test_waits_and_expressions_end_by_themselves(limited, project):
    with connect(limited(wait_seconds=0.2, max_wait_seconds=3, evaluate_seconds=0.5), project) as agent:
        agent.start(PAUSES + "\ntime.sleep(3600)", "here")
        assert "No result in 0.5 s" in agent.fails("evaluate", expressions=["while True: pass"])
        assert "No result in 3 s" in agent.fails("evaluate", expressions=["while 1: 1"], timeout_seconds=3600)
        assert headline(agent.call("resume")).startswith("running")
        assert headline(agent.call("get_status", wait_seconds=3600)).startswith("running")


@pytest.mark.parametrize("step", ["install", "build"])
@pytest.mark.slow
def test_an_endless_install_or_build(limited, project, step):
    project.write(PAUSES)
    project.write(f'{step} = "sleep 3600"', ".debug-broker.toml")
    with connect(limited(install_seconds=1), project) as agent:
        assert "BROKER_INSTALL_SECONDS" in agent.fails_to_start(program="main.py")


@pytest.mark.slow
def test_a_session_in_use_and_an_unused_upload_expire(limited, project):
    broker = limited(session_lifetime_seconds=3, upload_idle_seconds=1, reconcile_seconds=0.2)
    api(broker, "PUT", "workspaces/brief", content=tar_of(("./main.py", b"pass"))).raise_for_status()
    with connect(broker, project) as agent:
        session = session_of(agent.start(PAUSES, "here", wait_seconds=0))
        eventually(
            lambda: "BROKER_SESSION_LIFETIME_SECONDS" in agent.attempt("get_status", session=session)[0]
        )
        eventually(lambda: "brief" not in agent.call("list_workspaces"))


@pytest.mark.slow
def test_cached_dependencies_expire(limited, project):
    project.write('install = "true"', ".debug-broker.toml")
    broker = limited(dependency_cache_seconds=1, reconcile_seconds=0.2)
    with connect(broker, project) as agent:
        agent.start("pass")
    assert "install" in [record["action"] for record in broker.audit()]
    eventually(lambda: not list((broker.data / "blobs/dependencies").iterdir()))


def test_starts_past_the_number_at_once_wait_their_turn(limited, project, tmp_path):
    project.write(f'build = "until test -e {tmp_path}/go; do sleep 0.1; done"', ".debug-broker.toml")
    with connect(limited(max_concurrent_starts=1), project) as agent:
        first = session_of(agent.start(PAUSES, "here", wait_seconds=0))
        eventually(lambda: "building" in agent.call("get_status", wait_seconds=0))
        second = session_of(agent.start(PAUSES, "here", wait_seconds=0))
        eventually(
            lambda: (
                "waiting for other starts"
                in str(agent.rest("get_status", session=second, wait_seconds=0).json())
            )
        )
        (tmp_path / "go").touch()
        for session in (first, second):
            assert headline(agent.settled(agent.call("get_status", session=session))).startswith("paused")


@pytest.mark.slow
def test_a_thousand_threads_are_read_and_the_rest_are_counted(own_broker, project):
    source = """
        import threading
        threading.stack_size(1 << 18)
        for _ in range(1000):
            threading.Thread(target=threading.Event().wait, daemon=True).start()
        pass  # @here
    """
    with connect(own_broker().cap_memory(), project) as agent:
        agent.start(source, "here")
        assert "[1001 threads in all: the first 1000 were read]" in agent.call("get_stack", all_threads=True)


def test_sigterm_can_be_made_to_end_the_sessions(limited, project):
    with connect(broker := limited(on_sigterm="end"), project) as agent:
        agent.start(PAUSES, "here")
    broker.stop(signal.SIGTERM)
    assert broker.leftovers() == []
