"""What a Python project needs installed. uv does the installing, whichever tool the project uses."""

import itertools
import posixpath
import re
import shlex
import tomllib
from collections.abc import Collection, Iterator
from typing import Any

from broker.environments.dependencies import Install
from broker.errors import InvalidRequest
from broker.languages.base import Project
from broker.languages.python import django, poetry, tox
from broker.languages.python.imports import optional_imports, well_known_extras, well_known_test_imports

MANIFESTS = ("pyproject.toml", "requirements.txt", "setup.py", "requirements/base.txt")

_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock")
# Every name that exists in a row is used. A later row is tried only if no earlier one matches.
_TEST_GROUPS = (("test", "tests", "testing"), ("dev", "develop", "development", "local"))
_GROUP_FILES = ("requirements-{}.txt", "requirements_{}.txt", "{}-requirements.txt", "{}_requirements.txt",
                "requirements/{}.txt", "{}/requirements.txt")  # fmt: skip
_INCLUDED_FILE = re.compile(r"^\s*(?:-[rc]\s*|--(?:requirement|constraint)[ =]+)(\S+)", re.MULTILINE)

_MAKE_ENVIRONMENT = '"$DEBUG_UV" venv --quiet --no-project --python "$DEBUG_PYTHON" "$HOME/.venv"'
_SEE_IMAGE = (
    """image=$("$DEBUG_PYTHON" -c 'import site; print(*site.getsitepackages(), sep="\\n")')""",
    """echo "$image" > "$(python3 -c 'import site; print(site.getsitepackages()[0])')/zz-image.pth\"""",
)
_ENV = {
    "UV_PYTHON_DOWNLOADS": "never",
    "UV_COMPILE_BYTECODE": "1",
    "UV_LINK_MODE": "copy",
    "UV_NO_PROGRESS": "1",
    # A volume's root may belong to another user, and git would then refuse to work in it.
    "GIT_CONFIG_PARAMETERS": "'safe.directory=*'",
    "PYTHONDONTWRITEBYTECODE": "1",
}
# Outside a repository, a build that reads its version from a tag gets a high one, to satisfy lower bounds.
_VERSIONED_BY_GIT = re.compile(r"setuptools.scm|hatch.vcs|versioneer|dynamic.versioning|source = .scm")
_PRETEND_TAG = (
    '(cd "$WORKSPACE" && git init -q && git -c user.name=- -c user.email=- commit -q --allow-empty -m - '
    "&& git tag v999.0.0) || true"
)
_LOCAL_PACKAGE = re.compile(r"""^\s*(?:file:)?(\.[\w./-]*)|\bpath\s*=\s*["']([\w./-]+)""", re.MULTILINE)


def plan_install(project: Project) -> Install | None:
    pyproject = _toml(project, "pyproject.toml")
    try:
        pins = _locked_versions(project)
    except (AttributeError, TypeError, LookupError):
        raise InvalidRequest(
            f"The lock file of {project.path('pyproject.toml')} is damaged. Make it again."
        ) from None
    try:
        wanted = [] if project.install_steps is not None else list(_requirements(project, pyproject))
    except (AttributeError, TypeError, LookupError):
        raise InvalidRequest(
            f"{project.path('pyproject.toml')} lists its dependencies in an unknown form."
        ) from None
    for_tox = [] if project.install_steps is not None else tox.install_steps(project)
    if not (wanted or project.install_steps or for_tox):
        return None
    manifests = _manifest_texts(project, wanted)
    steps = [
        _MAKE_ENVIRONMENT + (" --seed" if project.install_steps else ""),
        'export VIRTUAL_ENV="$HOME/.venv"',
    ]
    if project.has_own_image:
        steps = [_SEE_IMAGE[0], *steps, _SEE_IMAGE[1]]
    if project.install_steps:
        steps += ['export PATH="$PATH:$(dirname "$DEBUG_UV")"', *project.install_steps]
    elif for_tox:
        steps += for_tox
    else:
        steps.append(
            f'"$DEBUG_UV" pip install {shlex.join(wanted)}' + (' -c "$TMPDIR/locked.txt"' if pins else "")
        )
        steps += [
            f'"$DEBUG_UV" pip install --no-deps -e {shlex.quote(package)}'
            for package in _local_packages(project, manifests)
        ]
    has_version = project.has("PKG-INFO") or ".git/HEAD" in project.files
    if _VERSIONED_BY_GIT.search("".join(manifests.values())) and not has_version:
        steps = [_PRETEND_TAG, *steps, 'rm -rf "$WORKSPACE/.git"']
    env = dict(_ENV)
    if project.mirror:
        env |= dict.fromkeys(("UV_DEFAULT_INDEX", "PIP_INDEX_URL"), project.mirror)
    inputs = {"locked.txt": pins} if pins else {}
    is_built = "-e" in wanted or bool(for_tox) or bool(_local_packages(project, manifests))
    return Install(
        project.folder, tuple(steps), manifests, inputs, env, (".venv/bin",), builds_project=is_built
    )


def _requirements(project: Project, pyproject: dict[str, Any]) -> Iterator[str]:
    """The arguments for `uv pip install`."""
    metadata, poetry_table = pyproject.get("project", {}), pyproject.get("tool", {}).get("poetry", {})
    for_tests = project.entry.runs_tests
    extras, groups, poetry_groups, files = (
        _test_sources(project, pyproject) if for_tests else ([], [], [], [])
    )
    must_guess = for_tests and not (extras or groups or poetry_groups or files)
    if must_guess:
        extras = well_known_extras(metadata.get("optional-dependencies", {}))
    arguments = []
    if _is_package(project, pyproject):
        arguments += ["-e", f".[{','.join(extras)}]" if extras else "."]
    elif metadata.get("dependencies") or extras:
        arguments += ["-r", "pyproject.toml", *(f"--extra={extra}" for extra in extras)]
    else:
        arguments += poetry.requirements(poetry_table.get("dependencies", {}))
    arguments += [f"--group={group}" for group in groups]
    for group in poetry_groups:
        arguments += poetry.requirements(poetry.groups(poetry_table)[group])
    main_file = next(filter(project.has, ("requirements.txt", "requirements/base.txt")), None)
    for file in filter(None, [main_file, *files]):
        arguments += ["-r", file] if re.search(r"^\s*[^#\s]", project.text(project.path(file)), re.M) else []
    if arguments and for_tests:
        arguments += [
            "pytest-django" if django.uses_django(project) else "pytest",
            *(well_known_test_imports(project, metadata.get("name")) if must_guess else []),
        ]
        declared = {**metadata.get("optional-dependencies", {}), **pyproject.get("dependency-groups", {})}
        own = [*metadata.get("dependencies", ()), str(metadata.get("name")), "pytest"]
        arguments += optional_imports(project, declared | {"": own}, ["", *extras, *groups])
    yield from arguments


def _local_packages(project: Project, manifests: dict[str, str]) -> list[str]:
    """Find path dependencies, which must be editable installs or they would miss edits and breakpoints."""
    texts = (manifests.get(project.path(name), "") for name in ("requirements.txt", "pyproject.toml"))
    named = {first or second for text in texts for first, second in _LOCAL_PACKAGE.findall(text)}
    return sorted(
        f"./{file}"
        for file in named
        if project.has(f"{file}/pyproject.toml") or project.has(f"{file}/setup.py")
    )


def _test_sources(project: Project, pyproject: dict[str, Any]) -> tuple[list[str], ...]:
    """The extras, dependency groups, Poetry groups and requirements files that hold the tests' needs."""
    declared: list[Collection[str]] = [
        pyproject.get("project", {}).get("optional-dependencies") or _setuptools_extras(project),
        pyproject.get("dependency-groups", {}),
        poetry.groups(pyproject.get("tool", {}).get("poetry", {})),
    ]
    for names in _TEST_GROUPS:
        files = [
            file.format(name) for name in names for file in _GROUP_FILES if project.has(file.format(name))
        ]
        found = (*([name for name in names if name in group] for group in declared), files)
        if any(found):
            break
    return found


def _setuptools_extras(project: Project) -> set[str]:
    """A guess, since setup.py is a program. An extra that does not exist costs only a warning."""
    text = "".join(project.text(project.path(name)) for name in ("setup.py", "setup.cfg"))
    return set(
        re.findall(r"""^\s*["']?(\w+)["']?\s*[:=]""", text.partition("extras_require")[2], re.MULTILINE)
    )


def _is_package(project: Project, pyproject: dict[str, Any]) -> bool:
    tools = pyproject.get("tool", {})
    if tools.get("uv", {}).get("package") is False or tools.get("poetry", {}).get("package-mode") is False:
        return False
    if "poetry" in tools and not poetry.has_package(project, pyproject):
        return False
    has_setup = "setup(" in (project.text(project.path("setup.py")))
    has_metadata = "project" in pyproject or "poetry" in tools or project.has("setup.cfg")
    return (
        has_setup
        or ("build-system" in pyproject and has_metadata)
        or "scripts" in pyproject.get("project", {})
    )


def _locked_versions(project: Project) -> str:
    """Turn a lock file into constraints, without its download addresses, so that a mirror can be used."""
    above = (
        "../" * depth + "uv.lock" for depth in range(1, project.folder.count("/") + 2)
    )  # a uv workspace keeps its lock file in a parent folder
    lock = next(filter(project.has, (*_LOCKS, *above)), None)
    versions: dict[str, set[str]] = {}
    for package in _toml(project, lock).get("package", []) if lock else []:
        source = package.get("source", {})
        if "version" in package and (not source or "registry" in source or source.get("type") == "legacy"):
            versions.setdefault(package["name"], set()).add(package["version"])
    # A package that is locked at several versions, for several Pythons, is left to the resolver.
    return "".join(
        f"{name}=={min(pinned)}\n" for name, pinned in sorted(versions.items()) if len(pinned) == 1
    )


def _manifest_texts(project: Project, arguments: list[str]) -> dict[str, str]:
    named = [path for flag, path in itertools.pairwise(arguments) if flag == "-r"]
    # Include the requirements files that the project's own commands name, which may need a git version.
    named += re.findall(r"[\w./-]+\.txt\b", " ".join(project.install_steps or ()))
    pending = [project.path(file) for file in ("pyproject.toml", "uv.toml", "setup.py", "setup.cfg", *named)]
    texts: dict[str, str] = {}
    for path in pending:
        if path not in texts and (text := project.read(path)) is not None:
            texts[path] = text
            pending += [posixpath.normpath(f"{path}/../{found}") for found in _INCLUDED_FILE.findall(text)]
            if re.search(r"\.\./|workspace\s*=\s*true", text):  # it depends on its neighbours in a monorepo
                pending += [file for file in project.files if file.endswith("pyproject.toml")]
    return texts


def _toml(project: Project, name: str) -> dict[str, Any]:
    try:
        return tomllib.loads(project.text(project.path(name)))
    except tomllib.TOMLDecodeError as error:
        raise InvalidRequest(f"{project.path(name)} is not valid TOML: {error}.") from None
    except RecursionError:
        raise InvalidRequest(f"{project.path(name)} is nested too deeply.") from None
