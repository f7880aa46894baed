"""What the tests import, for a project that does not say what they need."""

import re
from collections.abc import Collection, Iterable, Mapping

from broker.languages.base import Project
from broker.languages.folders import prefix_of

# The list is fixed, since installing whatever an import names would let a typo fetch an untrusted package.
_SAME_NAME = {
    "aiohttp", "anyio", "brotli", "chardet", "click", "cryptography", "faker", "freezegun", "h2", "httpx",
    "hypothesis", "mock", "numpy", "pandas", "parameterized", "pretend", "psutil", "pydantic",
    "pytest_asyncio", "pytest_mock", "pytz", "requests", "requests_mock", "responses", "respx", "rich",
    "pygments", "sniffio", "socksio",
    "time_machine", "trio", "trustme", "typing_extensions", "uvicorn", "zstandard",
}  # fmt: skip
_DISTRIBUTIONS = {name: name for name in _SAME_NAME} | {
    "attr": "attrs",
    "dateutil": "python-dateutil",
    "dotenv": "python-dotenv",
    "factory": "factory-boy",
    "yaml": "pyyaml",
}
_PLUGIN_SIGNS = {"mark.asyncio": "pytest_asyncio", "mark.anyio": "anyio", "mocker": "pytest_mock"}
_TEST_FILE = re.compile(r"(^|/)(conftest|test_\w*|\w*_test|tests?/.*)\.py$")
_IMPORT = re.compile(r"^(?:from|import) (\w+)", re.MULTILINE)
_MOST_FILES = 500


def well_known_test_imports(project: Project, own_name: str | None) -> list[str]:
    prefix = prefix_of(project.folder)
    sources = sorted(path for path in project.files if path.startswith(prefix) and path.endswith(".py"))
    own = {
        own_name,
        *(part.removesuffix(".py") for path in sources for part in path[len(prefix) :].split("/")[:1]),
    }
    names: set[str] = set()
    for path in list(filter(_TEST_FILE.search, sources))[:_MOST_FILES]:
        text = project.text(path)
        names.update(_IMPORT.findall(text), (name for sign, name in _PLUGIN_SIGNS.items() if sign in text))
    return sorted(_DISTRIBUTIONS[name] for name in names - own if name in _DISTRIBUTIONS)


def well_known_extras(extras: dict[str, list[str]]) -> list[str]:
    """Return the extras that need only well-known packages, since tests use optional features too."""

    def is_well_known(requirement: str) -> bool:
        return re.split(r"[^\w-]", requirement)[0].lower().replace("-", "_") in _SAME_NAME

    return [name for name, needs in extras.items() if needs and all(map(is_well_known, needs))]


def optional_imports(project: Project, groups: Mapping[str, object], installed: Collection[str]) -> list[str]:
    """What the test's own file imports, of the extras and groups that are not `installed`."""
    lines = re.findall(r"(?m)^\s*(?:from|import) .*|importorskip.*", project.text(project.entry.path))
    words = {
        _DISTRIBUTIONS.get(word, word).lower().replace("_", "-")
        for word in re.findall(r"\w+", " ".join(lines))
    }

    def names(chosen: Iterable[str]) -> set[str]:
        needs = (need for name in chosen if isinstance(group := groups.get(name), list) for need in group)
        return {
            re.split(r"[^\w.-]", need)[0].lower().replace("_", "-")
            for need in needs
            if isinstance(need, str) and "@" not in need
        }

    return sorted(words & names(groups) - names(installed))
