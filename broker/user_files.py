"""Writing in the user's own folders. It imports little, because every client command reads a saved token."""

import os
from pathlib import Path


def xdg_home(variable: str, usual: str) -> Path:
    """A relative path in the variable is ignored, as the XDG specification requires."""
    given = Path(os.environ.get(variable, ""))
    return given if given.is_absolute() else Path.home() / usual


def config_home() -> Path:
    return xdg_home("XDG_CONFIG_HOME", ".config")


def repository_of(path: Path) -> Path | None:
    """The working tree that holds the path, once its links are followed."""
    real = Path(os.path.realpath(path))
    marks = (".git", ".hg", ".jj", ".svn")
    return next(
        (parent for parent in (real, *real.parents) if any(os.path.lexists(parent / mark) for mark in marks)),
        None,
    )


def write_atomically(path: Path, content: bytes, mode: int) -> None:
    """If `path` is a symlink, its target is replaced and the link is kept."""
    real = Path(os.path.realpath(path))
    real.parent.mkdir(parents=True, exist_ok=True)
    draft = real.with_name(f".{real.name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.chmod(mode)
        if hasattr(os, "geteuid") and os.geteuid() == 0 and real.exists():  # as under sudo
            os.chown(draft, real.stat().st_uid, real.stat().st_gid)
        draft.replace(real)
    finally:
        draft.unlink(missing_ok=True)
