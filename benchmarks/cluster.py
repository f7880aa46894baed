"""What a Python session costs on the test cluster, with the chart's broker on SQLite."""

import json
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tests.kubernetes.cluster import Cluster, Release, run
from tests.support.agent import Agent, Project, connect, headline
from tests.support.brokers import COMMAND, clean_environment

SESSIONS = 20
STEPS = 100
# The kubelet reads its containers' use every ten to twenty seconds.
STATS_SECONDS = 25
IDLE_SECONDS = 60


def milliseconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return (time.perf_counter() - began) * 1000


def usage(cluster: Cluster, namespace: str) -> tuple[float, float, float]:
    """The working set of its Pods in MiB, the CPU seconds that they have used, and when that was read."""
    summary = json.loads(cluster.kubectl("get", "--raw", "/api/v1/nodes/node/proxy/stats/summary").stdout)
    pods = [pod for pod in summary["pods"] if pod["podRef"]["namespace"] == namespace]
    memory = sum(pod["memory"]["workingSetBytes"] for pod in pods) / 2**20
    return memory, sum(pod["cpu"]["usageCoreNanoSeconds"] for pod in pods) / 1e9, time.monotonic()


def start(agent: Agent) -> None:
    assert headline(agent.start(None, "here")).startswith("paused")


def measure(cluster: Cluster, release: Release, agent: Agent) -> dict[str, float]:
    start(agent)
    steps = [milliseconds(partial(agent.call, "resume", action="step_over")) for _ in range(STEPS)]
    evaluates = [milliseconds(partial(agent.value, "1 + 1")) for _ in range(STEPS)]
    warm = []
    for _ in range(5):
        agent.stop_all()
        release.filled_pool()
        time.sleep(3)
        warm.append(milliseconds(partial(start, agent)))
    agent.stop_all()
    release.upgrade(settings={**release.values["settings"], "BROKER_POOL_SIZE": 0})
    start(agent)
    agent.stop_all()
    time.sleep(STATS_SECONDS)
    empty = usage(cluster, release.name)
    cold = [milliseconds(partial(start, agent)) for _ in range(SESSIONS)]
    time.sleep(STATS_SECONDS)
    broker, boxes = usage(cluster, release.name), usage(cluster, release.sandbox_namespace)
    time.sleep(IDLE_SECONDS)
    broker_later, boxes_later = usage(cluster, release.name), usage(cluster, release.sandbox_namespace)
    return {
        "First value, warm Pod, ms": statistics.median(warm),
        "First value, new Pod, ms": statistics.median(cold),
        "Step and locals, ms": statistics.median(steps),
        "Evaluate, ms": statistics.median(evaluates),
        "A paused session's Pod, MiB": boxes[0] / SESSIONS,
        "A paused session's Pod, millicores": (boxes_later[1] - boxes[1])
        / (boxes_later[2] - boxes[2])
        / SESSIONS
        * 1000,
        "The broker with no session, MiB": empty[0],
        "The broker, MiB for each session": (broker[0] - empty[0]) / SESSIONS,
        "The broker, CPU ms for each new Pod": (broker[1] - empty[1]) / SESSIONS * 1000,
        f"The broker with {SESSIONS} paused, millicores": (broker_later[1] - broker[1])
        / (broker_later[2] - broker[2])
        * 1000,
    }


def main() -> None:
    cluster = Cluster()
    with tempfile.TemporaryDirectory() as folder:
        try:
            cluster.up()
            cluster.load_languages(Path(folder), "python")
            settings = {"BROKER_KUBERNETES_REQUEST_CPUS": 0.01}
            release = Release(
                cluster, "bench", persistence=cluster.static_volume("bench"), settings=settings
            ).install()
            project = Project(Path(folder, "counting"))
            project.write("n = 0  # @here\nwhile True:\n    n += 1")
            run(*COMMAND, "sync", project.root, env=clean_environment(url=release.url, token=release.token))
            with connect(release, project) as agent:
                for name, figure in measure(cluster, release, agent).items():
                    print(f"| {name} | {figure:,.1f} |")
        finally:
            cluster.close()


if __name__ == "__main__":
    main()
