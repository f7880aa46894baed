"""A devcontainer's Dockerfile."""

import json

import pytest

from tests.support.agent import connect
from tests.support.servers import web_server

pytestmark = [pytest.mark.container, pytest.mark.slow]

FETCH = "import sys, urllib.request as web; print(web.urlopen(sys.argv[1], timeout=5).read().decode())"


@pytest.fixture
def broker(attach_broker):
    return attach_broker


def describe(project, dockerfile, **build):
    project.write(dockerfile, ".devcontainer/Dockerfile")
    described = {"build": {"dockerfile": "Dockerfile", "context": "..", **build}}
    project.write(json.dumps(described), ".devcontainer/devcontainer.json")


def test_its_steps_reach_what_an_install_can_and_no_more(own_broker, python_image, project):
    with (
        web_server(lambda _: (200, {}, b"fetched")) as allowed,
        web_server(lambda _: (200, {}, b"")) as other,
    ):
        dockerfile = f"""
            ARG BASE
            FROM $BASE AS dev
            USER root
            COPY fetch.py /
            RUN --mount=type=cache,target=/cache \\
                python3 /fetch.py {allowed.url} >/word
            RUN ! python3 /fetch.py {other.url} && ls /sys/class/net >>/word
            FROM dev
            RUN false
        """
        describe(project, dockerfile, args={"BASE": python_image.split()[-1]}, target="dev")
        project.write(FETCH, "fetch.py")
        broker = own_broker("docker", outbound_private=allowed.address)
        with connect(broker, project) as agent:
            reply = agent.start("print(open('/word').read().split())")
            assert reply.endswith("['fetched', 'lo']"), reply
            assert agent.start("print('edited')").endswith("edited")
        assert (len(allowed.seen), other.seen) == (1, [])


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("ADD URL/file /file", "has `ADD` with an address"),
        ("ARG PLACE=URL\nADD $PLACE /file", "has `ADD` with an address"),
        ("ONBUILD ADD URL/file /file\nFROM first", "has `ONBUILD`"),
        ("RUN echo made-up problem; false", "made-up problem"),
        ("RUN true", "The image has no python3"),
    ],
)
def test_one_that_cannot_be_used_is_passed_over(agent, project, line, reason):
    with web_server(lambda _: (200, {}, b"")) as server:
        describe(project, "FROM debian:trixie-slim AS first\n" + line.replace("URL", server.url))
        reply = agent.start("print('ran')")
    assert reply.endswith("ran") and "image was passed over" in reply and reason in reply
    assert server.seen == []


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"allow_dockerfiles": False}, "BROKER_ALLOW_DOCKERFILES"),
        ({"allowed_images": "python:*"}, "does not allow the image debian"),
    ],
)
def test_the_operator_can_refuse_it(own_broker, python_image, project, settings, reason):
    describe(project, "FROM debian:trixie-slim")
    with connect(own_broker("docker", **settings), project) as agent:
        assert reason in agent.start("print('ran')")
