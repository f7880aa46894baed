"""One module per language, and how one is chosen."""

from broker.errors import InvalidRequest
from broker.languages.base import EntryPoint, Language
from broker.languages.python import PYTHON

LANGUAGES = {language.name: language for language in (PYTHON,)}


def is_source_file(path: str) -> bool:
    return any(path.endswith(language.extensions) for language in LANGUAGES.values())


def named(name: str) -> Language:
    if language := LANGUAGES.get(name.lower()):
        return language
    raise InvalidRequest(f"There is no language {name!r}. This broker debugs: {', '.join(LANGUAGES)}.")


def detect(entry: EntryPoint) -> Language:
    filename = (entry.path or "").rpartition("/")[2]
    if "." not in filename.lstrip("."):  # a module, a folder of tests or a bare script
        return PYTHON
    for language in LANGUAGES.values():
        if filename.endswith(language.extensions):
            return language
    raise InvalidRequest(
        f"{entry.path} is in no language that this broker debugs ({', '.join(LANGUAGES)}). "
        "If it is, pass `language`."
    )


def of_configuration(type: str) -> Language:
    for language in LANGUAGES.values():
        if type in language.configuration_types:
            return language
    raise InvalidRequest(
        f"A configuration of type {type!r} is for no language here ({', '.join(LANGUAGES)})."
    )
