"""Prints the recording tables of docs/performance.md. Linux only; it needs Docker, cc, npm and micromamba."""

import argparse
import asyncio
import shutil
import tempfile
from pathlib import Path

from benchmarks.recording import large, paces, real_tests
from benchmarks.speed import products
from benchmarks.speed.__main__ import hardware

if __name__ == "__main__":
    parts = {"packages": real_tests.measure, "paces": paces.measure, "large": large.measure}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--languages", nargs="+", default=[], help="default: all")
    asked = parser.parse_args()
    products.PEER_HOME.mkdir(parents=True, exist_ok=True)
    print(hardware())
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(Path(__file__).with_name("programs"), Path(scratch, "projects/work"))
        for part in asked.only:
            print(asyncio.run(parts[part](copy, asked.languages)), flush=True)
