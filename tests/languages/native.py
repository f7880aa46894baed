"""What the tests of C, C++ and Rust share."""

import base64
import re
from contextlib import closing

import docker


def stops_at(reply, project, marker):
    assert f" paused at {project.place(marker)} in " in reply.splitlines()[0], reply
    return True


def restart(agent, **arguments):
    return agent.settled(agent.attempt("restart_debugging", wait_seconds=50, **arguments)[0])


def in_image(broker, language, project, script, *, online=False):
    """What a script prints, run on a copy of the project at a path that no sandbox has."""
    image = re.findall(r"debug-broker-(?:native|rust):\w+", broker.cli("images", "build", language).stdout)[0]
    with closing(docker.from_env()) as engine:
        container = engine.containers.run(
            image,
            ["sh", "-ec", f"cp -r /project /tmp/elsewhere; cd /tmp/elsewhere; ({script}) | base64"],
            user="root",
            volumes={str(project.root): {"bind": "/project", "mode": "ro"}},
            network_disabled=not online,
            detach=True,
        )
        try:
            container.wait()
            printed = base64.b64decode(container.logs(stderr=False))
            assert printed, container.logs().decode()
            return printed
        finally:
            container.remove(force=True)
