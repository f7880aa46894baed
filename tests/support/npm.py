"""Pinned programs from npm, installed once into the user's cache and run on the test archives' Node."""

import os
from dataclasses import dataclass
from pathlib import Path

from tests.languages.sample import archives
from tests.support.cache import cached, run


@dataclass(frozen=True)
class Installed:
    node: Path
    bin: Path

    @property
    def path(self):
        """A PATH on which the programs, and the `node` of their first lines, are found."""
        return os.pathsep.join([str(self.bin), str(self.node.parent), os.defpath])


def install(*packages):
    """Each is `name@version`. No install script is run."""
    assert all(package.rpartition("@")[2][:1].isdigit() for package in packages), f"pin each of {packages}"
    program = node()

    def fill(folder):
        flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"]
        run(
            [program.with_name("npm"), "install", "--prefix", folder, *flags, *packages],
            env=os.environ | {"PATH": f"{program.parent}{os.pathsep}{os.environ['PATH']}"},
        )

    return Installed(
        program, cached("packages", [str(program), *sorted(packages)], fill) / "node_modules/.bin"
    )


def node():
    archive = archives() / "node.tar.gz"

    def fill(folder):
        run(["tar", "-xzf", archive, "-C", folder, "--strip-components=1"])

    return cached("node", [archive.with_suffix(".gz.sha256").read_text()], fill) / "bin/node"
