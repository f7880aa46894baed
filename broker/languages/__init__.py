"""One module per language."""

import importlib
import pkgutil

from broker.errors import InvalidRequest
from broker.languages.base import Language
from broker.languages.python import PYTHON

_MODULES = [
    importlib.import_module(f"{__name__}.{each.name}")
    for each in pkgutil.iter_modules(__path__)
    if each.name != "detection"
]
_FOUND = [each for module in _MODULES for each in vars(module).values() if isinstance(each, Language)]
LANGUAGES = {language.name: language for language in (PYTHON, *_FOUND)}
_OTHER_NAMES = {
    "js": "javascript", "node": "javascript", "ts": "typescript", "golang": "go",
    "c++": "cpp", "c#": "csharp", "dotnet": "csharp",
}  # fmt: skip


def is_source_file(path: str) -> bool:
    return any(path.endswith(language.extensions) for language in LANGUAGES.values())


def named(name: str) -> Language:
    if language := LANGUAGES.get(_OTHER_NAMES.get(name.lower(), name.lower())):
        return language
    raise InvalidRequest(f"There is no language {name!r}. This broker debugs: {', '.join(LANGUAGES)}.")


def of_configuration(type: str) -> Language:
    for language in LANGUAGES.values():
        if type in language.configuration_types:
            return language
    raise InvalidRequest(
        f"A configuration of type {type!r} is for no language here ({', '.join(LANGUAGES)})."
    )
