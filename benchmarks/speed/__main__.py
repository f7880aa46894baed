"""Prints the tables of docs/performance.md. Linux only; it needs Docker, cc, npm and micromamba."""

import argparse
import asyncio
import os
import re
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

from benchmarks.speed import products, real_tests, report, rounds
from benchmarks.speed.bare import Bare
from benchmarks.speed.cases import JAVASCRIPT, PROGRAMS, PYTEST, PYTHON, TYPESCRIPT, Case
from benchmarks.speed.packages import PACKAGES, Package
from benchmarks.speed.report import Row, spread, table
from tests.languages.sample import all_samples, archives

_TITLES = {PYTHON: "Python", JAVASCRIPT: "JavaScript"}
_OTHER_STARTS = {
    PYTHON: ("First value in a pytest test", PYTEST),
    JAVASCRIPT: ("First value in TypeScript", TYPESCRIPT),
}
_CHARTED = ("First value", "Step and locals", "Evaluate")


async def compare(workspace: Path, case: Case, count: int) -> list[Row]:
    """Each language has a second way to start, of which only the first value is timed."""
    title, other = _OTHER_STARTS[case]
    async with products.ours(workspace) as ours:
        warm = await rounds.sessions(ours, case, count)
        our_memory = await rounds.memory(ours, case)
        our_other = await rounds.first_values(ours, other, count)
    async with products.ours(workspace, pool_size=0) as ours:
        cold = await rounds.first_values(ours, case, count)
    async with products.peer(workspace) as peer:
        theirs = await rounds.sessions(peer, case, count)
        their_memory = await rounds.memory(peer, case)
        their_other = await rounds.first_values(peer, other, count)
    bare = await rounds.sessions(Bare(workspace, case), case, count)
    at_once = Row("Evaluate, while the pool refills", warm["evaluate at once"], theirs["evaluate at once"])
    return [
        Row("First value", warm["first"], theirs["first"], bare["first"]),
        Row("First value, cold", cold, theirs["first"]),
        Row("Step and locals", warm["step"], theirs["step"], bare["step"]),
        Row("Evaluate", warm["evaluate"], theirs["evaluate"], bare["evaluate"]),
        *([at_once] if at_once.ours else []),
        Row("Restart after an edit", warm["restart"], theirs["restart"]),
        Row(title, our_other, their_other),
        Row(
            "Memory per paused session, MB", [our_memory], [their_memory], [statistics.median(bare["memory"])]
        ),
    ]


async def through_the_sdk(workspace: Path, count: int) -> str:
    """The same calls, with the time that the official Python client adds to them."""
    async with products.ours(workspace, "auto") as ours:
        our = await rounds.sessions(ours, PYTHON, count)
    async with products.peer(workspace, "legacy") as peer:
        their = await rounds.sessions(peer, PYTHON, count)
    rows = [
        Row(title, our[name], their[name])
        for title, name in zip(_CHARTED, ("first", "step", "evaluate"), strict=True)
    ]
    return report.comparison("Python, by the SDK's client", rows)


async def load(workspace: Path) -> str:
    async with products.ours(workspace) as ours:
        steps, reached, seconds = await rounds.crowd(ours)
        tools = await ours.tool_list_bytes()
    async with products.peer(workspace) as peer:
        their_tools = await peer.tool_list_bytes()
        theirs, their_seconds = await rounds.burst(peer)
    return table(
        ("Load", "debug-broker", "mcp-debugger"),
        (f"Paused, of {rounds.BURST} started at once", reached, len(theirs)),
        ("Until the last of them answered, s", f"{seconds:.0f}", f"{their_seconds:.0f}"),
        ("Step and locals, alone", spread(steps["alone"]), ""),
        ("The same, during that burst", spread(steps["during"]), ""),
        (f"The same, with {reached} others paused", spread(steps["among"]), ""),
        ("`tools/list`, bytes", f"{tools:,}", f"{their_tools:,}"),
    )


async def languages(workspace: Path, count: int) -> str:
    rows = []
    for sample in all_samples():
        needed = sample.facts.get("needs_archive")
        if sample.language in ("python", "javascript") or (needed and not any(archives().glob(f"{needed}*"))):
            continue
        async with products.ours(workspace) as ours:
            warm = await rounds.sample_starts(ours, sample, workspace.with_name(sample.language), count)
        async with products.ours(workspace, pool_size=0) as ours:
            cold = await rounds.sample_starts(ours, sample, workspace.with_name(f"{sample.language}2"), count)
        rows.append((sample.language, spread(warm["first"]), spread(cold["first"]), spread(warm["restart"])))
    return table(("Language", "First value", "First value, cold", "Restart after an edit"), *rows)


async def packages(workspace: Path, chosen: list[Package], count: int) -> str:
    async with products.ours(workspace) as ours:
        return real_tests.report(
            [(package, await real_tests.measure(ours, package, count)) for package in chosen]
        )


def hardware() -> str:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    engine = subprocess.check_output(["docker", "version", "--format", "{{.Server.Version}}"], text=True)
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    cores = f"{os.cpu_count()} cores of {processor[1] if processor else os.uname().machine}"
    return f"{cores}, {memory:.0f} GiB, Linux {os.uname().release}, Docker {engine.strip()}\n"


async def main(parts: list[str], count: int, chart: Path | None, workspace: Path) -> None:
    print(hardware())
    charted = []
    for case, title in _TITLES.items():
        if case.language in parts:
            rows = await compare(workspace, case, count)
            print(report.comparison(title, rows), flush=True)
            charted += [
                Row(f"{title}: {row.title.lower()}", row.ours, row.peer)
                for row in rows
                if row.title in _CHARTED
            ]
    if chart:
        await asyncio.to_thread(chart.write_text, report.chart(charted))
    few = max(count // 3, 1)
    if "sdk" in parts:
        print(await through_the_sdk(workspace, few), flush=True)
    if "load" in parts:
        print(await load(workspace), flush=True)
    if "languages" in parts:
        print(await languages(workspace, few), flush=True)
    if chosen := [package for package in PACKAGES if {"packages", package.name.split()[0]} & set(parts)]:
        print(await packages(workspace, chosen, few))


if __name__ == "__main__":
    every_part = ["python", "javascript", "sdk", "load", "languages", "packages"]
    names = [package.name.split()[0] for package in PACKAGES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=every_part + names, default=every_part)
    parser.add_argument("--rounds", type=int, default=10, help="a third of them for the last three parts")
    parser.add_argument("--chart", type=Path, help="an SVG file to write")
    asked = parser.parse_args()
    products.install_peer()
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(PROGRAMS, Path(scratch, "projects/orders"))
        asyncio.run(main(asked.only, max(asked.rounds, 1), asked.chart, copy))
