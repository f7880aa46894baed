"""What the tests of Go's debugger share: the image, and calls that wait for a stop."""

import pytest


@pytest.fixture(scope="module", autouse=True)
def image(broker):
    broker.cli("images", "build", "go")


def start(agent, source, *markers, **arguments):
    agent.project.write(source, "main.go")
    return agent.start(None, *markers, program="main.go", **arguments)


def resume(agent, action="continue", **arguments):
    return agent.call("resume", action=action, wait_seconds=50, **arguments)


def rerun(agent, *args):
    return agent.settled(agent.call("restart_debugging", args=args, wait_seconds=50))
