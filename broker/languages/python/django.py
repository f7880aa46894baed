"""How a Django project's tests get their settings."""

import posixpath
import re

from broker.languages.base import Project
from broker.languages.folders import at_or_above, prefix_of

_SCRIPTS = (
    "runtests.py",
    "manage.py",
    "run_tests.py",
    "tests/runtests.py",
    "tests/manage.py",
    "test/manage.py",
)
_PYTEST_SETTINGS = ("pytest.ini", ".pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini")
_NAMES_SETTINGS = re.compile(
    r"""(?:DJANGO_SETTINGS_MODULE["'\]]*\s*[=,:]\s*|--ds[= ]|(?:django|manage).*--settings[= ])"""
    r"""["']?([\w.]+)"""
)
_FOR_PYTEST = re.compile(
    r"(?m)^\[(tool[.:])?pytest[^\n]*\n(?:[^\[\n].*\n|\n)*?.*(DJANGO_SETTINGS_MODULE|--ds)"
)


def uses_django(project: Project) -> bool:
    """Whether the entry point is a test that needs Django set up, which pytest would not do for it."""
    path = project.entry.path or "."
    folder = posixpath.dirname(path) or "." if path in project.files else path
    if project.entry.kind != "test" or not (
        _script(project) or (_needs_django(project) and settings_module(project))
    ):
        return False
    conftests = project.texts(at_or_above(project.files, folder, ("conftest.py",))).values()
    settings = project.texts(map(project.path, _PYTEST_SETTINGS)).values()
    return not any("django" in text.lower() for text in conftests) and not any(
        map(_FOR_PYTEST.search, settings)
    )


def test_command(project: Project, label: str) -> tuple[str, ...]:
    """The words after `python`. A script's path is relative to the workspace."""
    script = _script(project)
    if script and not script.endswith("manage.py"):
        return script, label
    if script and not project.has("tests/settings.py"):
        return script, "test", "--noinput", label
    return "-m", "django", "test", "--noinput", f"--settings={settings_module(project)}", label


def settings_module(project: Project) -> str | None:
    for text in project.texts(
        map(project.path, (*_SCRIPTS, "tox.ini", "Makefile", "justfile", "noxfile.py"))
    ).values():
        if found := _NAMES_SETTINGS.search(text):
            return found[1]
    for path in map(project.path, ("tests/settings.py", "tests/test_settings.py", "test_settings.py")):
        if "INSTALLED_APPS" in project.text(path):
            return path.removeprefix(prefix_of(project.folder)).removesuffix(".py").replace("/", ".")
    return None


def _needs_django(project: Project) -> bool:
    manifests = project.texts(
        map(project.path, ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"))
    )
    texts = [project.text(project.entry.path), *manifests.values()]
    return any(
        re.search(r"(?m)^(from|import) django\b|Framework :: Django|^[Dd]jango\s*([<>=~]|$)", text)
        for text in texts
    )


def _script(project: Project) -> str | None:
    texts = project.texts(map(project.path, _SCRIPTS))
    return next((path for path, text in texts.items() if "django" in text and "pytest" not in text), None)
