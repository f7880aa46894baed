"""Programs that are running before any broker comes, and that the tests own."""

import os
import re
import shutil
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from tests.support.agent import headline
from tests.support.brokers import eventually

PROGRAMS = Path(__file__).parent / "programs"


class Service:
    """It answers a number, sent as a line, with its double. The line marked `answer` does the sum."""

    def __init__(self, port, host="127.0.0.1"):
        self.address = host, port
        self.clients = ThreadPoolExecutor()

    def ask(self, number):
        with socket.create_connection(self.address, 90) as connection:
            connection.sendall(b"%d\n" % number)
            return int(connection.makefile().readline())

    def is_up(self):
        with suppress(OSError, ValueError):
            return self.ask(1) == 2

    def ask_later(self, number):
        return self.clients.submit(self.ask, number)

    def hold(self, agent, number=21):
        """Has it pause at a breakpoint, amid a request. Returns the report and the answer to be."""
        answer = self.ask_later(number)
        report = agent.call("get_status", wait_seconds=50)
        assert headline(report).startswith("paused"), report
        assert not answer.done()
        return report, answer

    def assert_free(self, answer=None):
        """The request that was held is answered, and later ones meet no breakpoint."""
        assert answer is None or answer.result(90) == 42
        assert [self.ask(number) for number in (2, 3)] == [4, 6]


class HostProcess:
    def __init__(self, argv, cwd):
        self.log = Path(cwd, "log")
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                list(map(str, argv)),
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def wait_for(self, service):
        eventually(lambda: service.is_up() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()

    def end(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


def deploy(project, name, folder):
    """The program is in the workspace under services/, and runs from a folder of another name."""
    project.write((PROGRAMS / name).read_text(), f"services/{name}")
    folder.mkdir(exist_ok=True)
    shutil.copy(PROGRAMS / name, folder)
    return folder


def attach(agent, **arguments):
    reply = agent.call("attach", workspace=agent.project.name, **arguments)
    while headline(reply).startswith("starting"):
        reply = agent.call("get_status", wait_seconds=1)
    return reply


def records(broker, session, action):
    found = [
        record for record in broker.audit() if (record["session"], record["action"]) == (session, action)
    ]
    # The adapter's own `attach` request is recorded too, with no target.
    return [record for record in found if action != "attach" or "target" in record["detail"]]


def in_deployed(project, name, script):
    """A container's command that runs the script where the program is. The workspace has it elsewhere."""
    project.write(source := (PROGRAMS / name).read_text(), f"services/{name}")
    # A shell would fill in a `${…}` of the source's, so it is passed as a word.
    return ["sh", "-ec", f'mkdir /tmp/deployed; cd /tmp/deployed; printf %s "$0" > {name}; {script}', source]


def debug_a_request(agent, service, reply):
    """What every language does alike, after an attach with no breakpoints. It is left paused in a request."""
    project = agent.project
    assert headline(reply).startswith("running"), reply
    assert service.ask(4) == 8
    agent.call("set_breakpoints", breakpoints=[project.at("answer", condition="number > 9")])
    assert service.ask(5) == 10
    report, answer = service.hold(agent)
    assert headline(report).startswith(f"paused at {project.place('answer')} in "), report
    assert re.search(r"order = .*21.*tea", report), report
    assert agent.value("number + 1") == "22"
    report = agent.call("resume", action="step_over")
    assert project.place("after") in headline(report) and "result = 42" in report, report
    return answer
