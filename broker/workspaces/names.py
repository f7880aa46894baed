"""File and folder names that the broker treats specially in every project."""

import os
from pathlib import Path

CONFIG_FILE = ".debug-broker.toml"
LAUNCH_FILE = ".vscode/launch.json"
OWN_IGNORE_FILE = ".debug-brokerignore"
# These are often built for another platform, so they are copied only where git tracks them.
MADE_BY_TOOLS = {
    ".hg", ".svn", "node_modules", "__pycache__", ".tox", ".nox", ".mypy_cache", ".pytest_cache",
    ".ruff_cache", ".DS_Store",
}  # fmt: skip
_PROJECT_MARKERS = (
    ".git", CONFIG_FILE, "pyproject.toml", "setup.py", "requirements.txt", "package.json", "go.mod",
    "Cargo.toml", "pom.xml", "build.gradle", "build.gradle.kts", "Gemfile", "composer.json", "CMakeLists.txt",
)  # fmt: skip
_PROJECT_ENDINGS = (".sln", ".slnx", ".csproj")


def is_project(folder: Path) -> bool:
    try:
        return any(name in _PROJECT_MARKERS or name.endswith(_PROJECT_ENDINGS) for name in os.listdir(folder))
    except OSError:
        return False
