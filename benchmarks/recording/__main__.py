"""Prints the recording tables of docs/performance.md. Linux only; it needs Docker, cc, npm and micromamba."""

import argparse
import asyncio
import re
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks.recording import ceilings
from benchmarks.speed import products
from benchmarks.speed.__main__ import hardware
from benchmarks.speed.products import Ours, expect
from benchmarks.speed.report import table
from tests.languages.sample import Sample, all_samples
from tests.support.agent import Project

_ROUNDS = 3
_STEPPED_LINES = 500
_WORK = {
    "Numbers, and a call each round": ("numbers", 100_000, "*"),
    "Objects, a dict and a growing list": ("objects", 5000, "*"),
    "`difflib`, from the standard library": ("library", 2, "difflib"),
}
_LINES_A_ROUND = 3


async def run(ours: Ours, **what: Any) -> tuple[str, float]:
    """The reply, and the seconds until it came with the recording stored."""
    await ours.rest()
    began = time.perf_counter()
    reply = await ours.call("start_debugging", wait_seconds=50, **what)
    while re.match(r"\S+ (starting|running)", reply):
        reply = await ours.call("get_status", session=reply.split()[0], wait_seconds=50)
    seconds = time.perf_counter() - began
    await ours.close(reply.split()[0])
    return expect(r"^\S+ exited with code 0", reply), seconds


async def pace(ours: Ours, word: str, **what: Any) -> float:
    """Lines, over the time that recording them adds to a run."""
    await run(ours, **what)
    paces = []
    for _ in range(_ROUNDS):
        _, plain = await run(ours, **what)
        reply, recorded = await run(ours, record=[word], **what)
        paces.append(int(re.findall(r": (\d+) lines in", reply)[0]) / (recorded - plain))
    return statistics.median(paces)


async def python(workspace: Path) -> str:
    columns = []
    for backend in ("docker", "process"):
        async with products.ours(workspace, backend=backend) as ours:
            what = {"workspace": workspace.name, "program": "work.py"}
            paces = [await pace(ours, word, args=[*work], **what) for *work, word in _WORK.values()]
            columns.append([f"{round(rate, -3):,.0f}" for rate in paces])
    own = "Python {}.{}, process backend".format(*sys.version_info)
    return table(("Lines a second", "Python 3.13", own), *zip(_WORK, *columns, strict=True))


async def memory(workspace: Path) -> str:
    rows = []
    for lines, words in ((10**7, []), (10**5, ["*"]), (10**6, ["*"]), (10**7, ["*"])):
        async with products.ours(workspace) as ours:
            work = ["numbers", lines // _LINES_A_ROUND + 1]
            reply, seconds = await run(
                ours, workspace=workspace.name, program="work.py", args=work, record=words
            )
            program = int(re.findall(r"peak (\d+)", reply)[0])
            status = await asyncio.to_thread(Path(f"/proc/{ours.broker.process.pid}/status").read_text)
            broker = int(re.findall(r"VmHWM:\s*(\d+)", status)[0])
            stored = sum(path.stat().st_size for path in ours.broker.data.rglob("*.json.gz"))
        title = f"{lines:,}" + (", not recorded" if not words else "")
        rows.append((title, f"{seconds:.1f}", program // 1024, broker // 1024, stored // 1024))
    return table(("Lines", "Seconds", "Program's peak, MiB", "Broker's peak, MiB", "Stored, KiB"), *rows)


async def stepped(workspace: Path) -> str:
    rows = []
    async with products.ours(workspace, max_stepped_lines=_STEPPED_LINES, max_stepping_seconds=120) as ours:
        for sample in all_samples():
            if sample.language != "python" and "needs_archive" not in sample.facts:
                project = sample.copy_to(Project(workspace.with_name(sample.language)))
                lines = await pace(ours, "hot", workspace=project.name, program=sample.program, args=["hot"])
                most = [await ceiling(ours, sample, project) for _ in range(_ROUNDS)]
                rows.append(
                    (sample.language, f"{lines:.0f}", f"{statistics.median(most):.0f}" if all(most) else "")
                )
    return table(("Language", "Lines a second", "Bare adapter"), *rows)


async def ceiling(ours: Ours, sample: Sample, project: Project) -> float:
    """0 if it is not measured."""
    await ours.rest()
    file, line = project.at("hot").values()
    if sample.language == "javascript":
        return await ceilings.js_debug(project.root / file, line, _STEPPED_LINES)
    if sample.language == "go":
        image = ours.broker.cli("images", "build", "go").stdout.strip()
        return ceilings.delve(image, project.root, file, line, _STEPPED_LINES)
    return 0


if __name__ == "__main__":
    parts = {"python": python, "memory": memory, "stepped": stepped}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    asked = parser.parse_args()
    products.install_peer()  # for its js-debug
    print(hardware())
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(Path(__file__).with_name("programs"), Path(scratch, "projects/work"))
        for part in asked.only:
            print(asyncio.run(parts[part](copy)), flush=True)
