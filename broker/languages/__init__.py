"""One folder for each language: how its projects are run, its driver, its attach methods and its image."""

from broker.errors import InvalidRequest
from broker.languages.base import Language
from broker.languages.csharp import CSHARP
from broker.languages.go import GO
from broker.languages.java import JAVA, KOTLIN
from broker.languages.native import CPP, C
from broker.languages.node import JAVASCRIPT, TYPESCRIPT
from broker.languages.php import PHP
from broker.languages.python import PYTHON
from broker.languages.ruby import RUBY
from broker.languages.rust import RUST

LANGUAGES = {
    language.name: language
    for language in (PYTHON, JAVASCRIPT, TYPESCRIPT, GO, C, CPP, RUST, JAVA, KOTLIN, CSHARP, RUBY, PHP)
}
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
