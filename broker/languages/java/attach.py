"""Attaches our JVM adapter to a JVM that listens with its JDWP agent. Sources are found by package."""

from broker.adapters.attaching import AttachedDriver
from broker.environments.toolchains import ADAPTER_FOLDER
from broker.languages.base import AttachMethod, AttachTarget, Command, LaunchContext, RunCommands
from broker.languages.java.driver import JDI, Jdi


class Jdwp(AttachedDriver, Jdi):
    pass


def _start_adapter(target: AttachTarget, context: LaunchContext) -> RunCommands:
    argv = (
        "java", f"-XX:SharedArchiveFile={ADAPTER_FOLDER}/adapter.jsa", "-XX:TieredStopAtLevel=1",
        "-XX:+UseSerialGC", "-cp", f"{ADAPTER_FOLDER}/adapter.jar:{ADAPTER_FOLDER}/gson.jar",
        "debugbroker.adapter.Main", str(target.port), "0", context.debug_socket,
    )  # fmt: skip
    entry = target.program or context.workspace
    return RunCommands(None, Command(argv), {"workspace": context.workspace, "entry": entry})


# The JVM drops a client's breakpoints, and goes on, when its connection closes.
ATTACH = {"address": AttachMethod(JDI, Jdwp, _start_adapter)}
