"""What a language's image is made from."""

from collections.abc import Mapping
from dataclasses import dataclass

# Where an image keeps its adapter. That folder also goes into a project's own image, as a volume.
ADAPTER_FOLDER = "/opt/debug-adapter"


@dataclass(frozen=True)
class Download:
    url: str
    # SHA-256 or SHA-512 in hex.
    checksum: str


@dataclass(frozen=True)
class Archive:
    """An upstream release. A Dockerfile finds it as `archives/<name>.tar.gz`."""

    name: str
    # The keys are `amd64` and `arm64`, or `any`.
    downloads: Mapping[str, Download]


@dataclass(frozen=True, eq=False)
class Toolchain:
    # Its image is `debug-broker-<name>`.
    name: str
    archives: tuple[Archive, ...] = ()
    # Patterns for the files of this package that it needs. A Dockerfile finds them under `broker/`.
    code: tuple[str, ...] = ()
    # The folders under languages/ whose `image/` it is built from, if not just the one of its own name.
    folders: tuple[str, ...] = ()


# Its image holds the tools that every sandbox needs, and git.
TOOLS_TOOLCHAIN = Toolchain(
    "python",
    code=(
        "__init__.py",
        "link/__init__.py",
        "link/frames.py",
        "link/open_files.py",
        "supervisor/*.py",
        "languages/python/debuggee/**/*.py",
    ),
)
