"""fetch.py WANTED FOLDER REPORT: installs a package of the conda channel $CHANNEL in FOLDER.

WANTED is JSON with the `package`, the `versions` to try in turn, and patterns for the dependencies that it
`needs`. REPORT gets the version of each package installed.
"""

import asyncio
import json
import os
import shutil
import sys
from fnmatch import fnmatchcase
from pathlib import Path

import rattler
from rattler.exceptions import GatewayError, InstallerError, SolverError

# Every sandbox gets a copy, so what no build or program reads is left out.
_UNUSED = (
    "conda-meta", "demo", "sample", "man", "src.zip", "lib/jvm/demo", "lib/jvm/man", "lib/jvm/lib/src.zip",
    "lib/python3*/test", "lib/libpython*.a", "lib/libicu*.a", "share/doc", "share/info", "share/man",
    "share/ri", "go/test",
)  # fmt: skip
_COMPILERS = {"cc": "gcc", "gcc": "gcc", "c++": "g++", "g++": "g++", "cpp": "cpp"}
_BINUTILS = ("ar", "as", "ld", "nm", "objcopy", "objdump", "ranlib", "strip")


async def fetch(package: str, versions: list[str], needs: list[str], folder: Path) -> dict[str, str]:
    system = rattler.VirtualPackage.detect()
    for version in versions:
        try:
            solved = await rattler.solve(
                [os.environ["CHANNEL"]], [f"{package} {version}"], virtual_packages=system
            )
        except SolverError:
            continue
        records = [
            record
            for record in solved
            if any(fnmatchcase(record.name.normalized, name) for name in (package, *needs))
        ]
        await rattler.install(records, folder, show_progress=False)
        return {record.name.normalized: str(record.version) for record in records}
    sys.exit(f"the channel has no {package} {versions[0]} for this machine")


def tidy(folder: Path) -> None:
    for path in (found for pattern in _UNUSED for found in folder.glob(pattern)):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
    # Ruby builds extensions with the compilers that built it, by their names in conda.
    if (folder / "bin/ruby").exists():
        for name, program in (_COMPILERS | dict(zip(_BINUTILS, _BINUTILS, strict=True))).items():
            (folder / f"bin/{os.uname().machine}-conda-linux-gnu-{name}").symlink_to(f"/usr/bin/{program}")


if __name__ == "__main__":
    try:
        fetched = asyncio.run(fetch(**json.loads(sys.argv[1]), folder=Path(sys.argv[2])))
    except (GatewayError, InstallerError) as error:
        sys.exit("the conda channel could not be reached: " + " ".join(str(error).split())[:300])
    tidy(Path(sys.argv[2]))
    Path(sys.argv[3]).write_text(json.dumps(fetched))
