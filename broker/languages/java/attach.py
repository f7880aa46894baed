"""Our adapter for the JVM, on one that listens with its JDWP agent. It finds sources by their package."""

from broker.adapters.attaching import Visiting
from broker.environments.toolchains import ADAPTER_FOLDER
from broker.languages.base import Approach, Command, Situation, Start, Way
from broker.languages.java.driver import JDI, Jdi


class Jdwp(Visiting, Jdi):
    pass


def _start_adapter(approach: Approach, situation: Situation) -> Start:
    argv = (
        "java", f"-XX:SharedArchiveFile={ADAPTER_FOLDER}/adapter.jsa", "-XX:TieredStopAtLevel=1",
        "-XX:+UseSerialGC", "-cp", f"{ADAPTER_FOLDER}/adapter.jar:{ADAPTER_FOLDER}/gson.jar",
        "debugbroker.adapter.Main", str(approach.port), "0", situation.debug_socket,
    )  # fmt: skip
    entry = approach.program or situation.workspace
    return Start(None, Command(argv), {"workspace": situation.workspace, "entry": entry})


# The JVM drops a client's breakpoints, and goes on, when its connection closes.
ATTACH = {"address": Way(JDI, Jdwp, _start_adapter)}
