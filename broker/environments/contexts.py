"""The files that an image is built from."""

import hashlib
import io
import tarfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import IO

from broker.environments.toolchains import Toolchain
from broker.errors import InvalidRequest
from broker.resources import PACKAGE, bundled


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


@cache
def toolchain_files(toolchain: Toolchain) -> dict[str, bytes]:
    """Returns the build context, which is the same wherever the package is installed."""
    paths: dict[str, Path] = {}
    for language in toolchain.folders or (toolchain.name,):
        folder = PACKAGE / "languages" / language / "image"
        paths |= {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    for pattern in toolchain.code:
        paths |= {f"broker/{path.relative_to(PACKAGE).as_posix()}": path for path in PACKAGE.glob(pattern)}
    files = {name: _text(path) for name, path in sorted(paths.items()) if "__pycache__" not in name}
    files["Dockerfile"] += _text(bundled("images") / "sandbox.Dockerfile")
    return files


@cache
def files_digest(toolchain: Toolchain) -> str:
    return digest(repr(toolchain_files(toolchain)).encode())


def source_digest(toolchain: Toolchain) -> str:
    """Hashes the toolchain's files and archives. No setting affects the result."""
    return digest(repr([files_digest(toolchain), toolchain.archives]).encode())


def broker_files() -> dict[str, bytes]:
    """Returns the build context of the broker's own image: the files that .dockerignore lets through."""
    root = PACKAGE.parent
    if not (root / ".dockerignore").is_file() or not (root / "images/broker/Dockerfile").is_file():
        raise InvalidRequest(
            "The broker's own image is built from a checkout of its repository. "
            "Run `python -m broker images build …` in one, or pass --no-broker."
        )
    tops = [root / line[1:] for line in (root / ".dockerignore").read_text().split() if line[0] == "!"]
    paths = [path for top in tops for path in (top, *top.rglob("*")) if path.is_file()]
    files = {
        path.relative_to(root).as_posix(): _text(path)
        for path in sorted(paths)
        if "__pycache__" not in path.parts
    }
    return files | {"Dockerfile": files["images/broker/Dockerfile"]}


def _text(path: Path) -> bytes:
    """A checkout on Windows may have CRLF, which no shell reads, and which would change the image's tag."""
    return path.read_bytes().replace(b"\r\n", b"\n")


def pack(files: Mapping[str, bytes], archives: Mapping[str, IO[bytes]], packed: IO[bytes]) -> None:
    def add(name: str, size: int, content: IO[bytes]) -> None:
        member = tarfile.TarInfo(name)
        member.size = size
        tar.addfile(member, content)

    with tarfile.open(fileobj=packed, mode="w") as tar:
        for name, content in files.items():
            add(name, len(content), io.BytesIO(content))
        for name, file in archives.items():
            size = file.seek(0, io.SEEK_END)
            file.seek(0)
            add(f"archives/{name}.tar.gz", size, file)
    packed.seek(0)
