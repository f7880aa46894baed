"""Lines a second: those recorded, over the time that recording adds to a run until it is stored."""

import shutil
import statistics
import tomllib
from pathlib import Path
from typing import Any

from benchmarks.recording.runs import run
from benchmarks.speed import products
from benchmarks.speed.products import Ours
from benchmarks.speed.report import table
from tests.languages.sample import all_samples
from tests.languages.test_flow import FLOWS
from tests.support.agent import Project

_ROUNDS = 3
_SPINS = 100_000
_STEPPED_LINES = 500
_PYTHON_WORK = {
    "python, objects, a dict and a growing list": ("objects", 60_000, "*"),
    "python, `difflib`": ("library", 30, "difflib"),
}


async def measure(workspace: Path, languages: list[str]) -> str:
    rows = []
    async with products.ours(workspace, max_stepped_lines=_STEPPED_LINES, max_stepping_seconds=120) as ours:
        for flow in sorted(FLOWS.iterdir()):
            if flow.name in languages or not languages:
                project = Path(shutil.copytree(flow, workspace.with_name(f"flow-{flow.name}")))
                program = tomllib.loads((flow / "flow.toml").read_text())["program"]
                what = {"workspace": project.name, "program": program, "args": ["spin", _SPINS]}
                rows.append((flow.name, *await _pace(ours, "*", **what)))
        for title, (*args, word) in _PYTHON_WORK.items() if "python" in languages or not languages else ():
            rows.append(
                (title, *await _pace(ours, word, workspace=workspace.name, program="work.py", args=args))
            )
        for sample in all_samples():
            is_stepped = not (FLOWS / sample.language).exists() and "needs_archive" not in sample.facts
            if is_stepped and (sample.language in languages or not languages):
                project = sample.copy_to(Project(workspace.with_name(sample.language))).root
                what = {"workspace": project.name, "program": sample.program, "args": ["hot"]}
                rows.append((f"{sample.language}, stepped", *await _pace(ours, "hot", **what)))
    return table(("", "Lines", "Lines a second"), *rows)


async def _pace(ours: Ours, word: str, **what: Any) -> tuple[str, str]:
    paces = []
    # The first round builds.
    for _ in range(_ROUNDS + 1):
        plain, recorded = await run(ours, **what), await run(ours, record=[word], **what)
        paces.append(recorded.lines / (recorded.seconds - plain.seconds))
    return f"{recorded.lines:,}", f"{float(f'{statistics.median(paces[1:]):.3g}'):,.0f}"
