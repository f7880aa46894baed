"""Files that ship with the package."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent


def bundled(name: str) -> Path:
    """A top-level folder of the repository, which a wheel carries inside the package."""
    in_wheel = PACKAGE / "bundled" / name
    return in_wheel if in_wheel.is_dir() else PACKAGE.parent / name
