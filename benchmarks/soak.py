"""Many sessions on the compose broker. It fails if the broker grows, or if anything is left behind."""

import argparse
import asyncio
import json
import statistics
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import docker

from benchmarks.speed.clients import ThinHttp
from benchmarks.speed.processes import family
from broker.supervisor.probes import resident_bytes
from tests.languages.sample import Sample
from tests.support.agent import Project, headline, session_of
from tests.support.brokers import ComposeBroker, docker_things, eventually

LANGUAGES = ("python", "c", "ruby")
USERS = 5
ROUNDS = 5
# From the end of the first round, by which the broker has loaded all that it will.
MOST_GROWTH = 1.1


@dataclass(frozen=True)
class Reading:
    mebibytes: float
    descriptors: int
    threads: int
    processes: int

    @classmethod
    def of(cls, container: int) -> "Reading":
        """The least of a few, since a health check comes and goes."""
        readings = []
        for _ in range(5):
            pids = family([container])
            counts = (
                sum(len(list(Path(f"/proc/{pid}").glob(f"{part}/*"))) for pid in pids)
                for part in ("fd", "task")
            )
            readings.append(cls(resident_bytes(pids) / 2**20, *counts, len(pids)))
            time.sleep(0.5)
        return min(readings, key=lambda reading: (reading.processes, reading.descriptors))


async def debug_once(client: ThinHttp, sample: Sample, project: Project) -> None:
    async def call(tool: str, **arguments: object) -> str:
        result = await client.request("tools/call", name=tool, arguments=arguments)
        assert not result.get("isError"), result
        return str(result["content"][0]["text"])

    async def settled(tool: str, **arguments: object) -> str:
        reply = await call(tool, wait_seconds=50, **arguments)
        while headline(reply).startswith(("starting", "running")):
            reply = await call("get_status", session=session_of(reply), wait_seconds=50)
        return reply

    what = {"workspace": project.name, "program": sample.program, "args": ["cart"]}
    reply = await settled("start_debugging", **what, breakpoints=[project.at("add")])
    session = session_of(reply)
    assert project.place("add") in headline(reply), reply
    assert (await call("evaluate", session=session, expressions=[sample.expression("arithmetic")])).endswith(
        "= 9"
    )
    assert "subtotal = 8" in await settled("resume", session=session, action="step_over")
    await call("remove_breakpoints", session=session, all=True)
    assert "total 20" in await settled("resume", session=session)
    await call("stop_debugging", session=session)


async def one_round(
    url: str, tokens: list[str], work: list[tuple[Sample, Project]], count: int, at_once: int
) -> list[float]:
    """Returns how long each session took."""
    numbers, seconds = iter(range(count)), []

    async def agent(token: str) -> None:
        client = ThinHttp(url, token)
        for number in numbers:
            began = time.monotonic()
            await debug_once(client, *work[number % len(work)])
            seconds.append(time.monotonic() - began)
        client.close()

    await asyncio.gather(*(agent(tokens[number % len(tokens)]) for number in range(at_once)))
    return seconds


def soak(broker: ComposeBroker, work: list[tuple[Sample, Project]], sessions: int, at_once: int) -> list[str]:
    """Returns what is wrong."""
    label = f"debug-broker.broker={broker.container}"
    with docker.from_env().api as api:
        container = api.inspect_container(broker.container)["State"]["Pid"]
    broker.cli("images", "build", *LANGUAGES)
    tokens = [broker.cli("token", "create", f"user{number}").stdout.strip() for number in range(USERS)]
    print(
        "| Sessions | Seconds | A session, median s | Broker, MiB | Descriptors | Threads |\n"
        + "|---" * 6
        + "|"
    )
    readings, began, size = [], time.monotonic(), sessions // ROUNDS
    for number in range(1, ROUNDS + 1):
        seconds = asyncio.run(one_round(broker.url, tokens, work, size, at_once))
        # A container, a network and three volumes for each that is kept ready.
        eventually(lambda: len(docker_things(label)) == 5 * broker.filled_pool()["sandboxes"], 300)
        readings.append(now := Reading.of(container))
        cells = f"{number * size:,} | {time.monotonic() - began:.0f} | {statistics.median(seconds):.0f}"
        print(f"| {cells} | {now.mebibytes:.0f} | {now.descriptors} | {now.threads} |", flush=True)
    recorded = Counter(record["action"] for record in broker.audit() if record["session"])
    print(broker.cli("audit", "verify").stdout, end="")
    logged = [
        json.loads(line)
        for line in broker.run("logs", "--no-log-prefix").stdout.splitlines()
        if line[:1] == "{"
    ]
    broker.run("kill", "--signal", "SIGINT")
    broker.run("wait", "broker", check=False)
    first, last = readings[0], readings[-1]
    problems = {
        "its memory grew": last.mebibytes > first.mebibytes * MOST_GROWTH,
        "its descriptors grew": last.descriptors > first.descriptors * MOST_GROWTH,
        "its processes grew": last.processes > first.processes,
        "it logged errors": [line for line in logged if line.get("level") == "error"],
        "starts or stops are not on the record": not recorded["start"] == recorded["stop"] == size * ROUNDS,
        "things were left": docker_things(label),
    }
    return [f"{what}: {found}" for what, found in problems.items() if found]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=1000)
    parser.add_argument("--at-once", type=int, default=50)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        projects = Path(folder, "projects")
        work = [
            (Sample(language), Sample(language).copy_to(Project(projects / language)))
            for language in LANGUAGES
        ]
        broker = ComposeBroker(Path(folder), projects)
        try:
            problems = soak(broker.start(), work, options.sessions, options.at_once)
        finally:
            broker.stop()
    print("\n".join(problems) or "Nothing grew, and nothing was left.")
    sys.exit(bool(problems))


if __name__ == "__main__":
    main()
