"""Finds a project's compose files, and merges them as Compose does."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from broker.errors import InvalidRequest
from broker.languages.base import Project
from broker.languages.folders import prefix_of, upwards

_NAMES = ("compose", "docker-compose")
_FOLDERS = ("", "tests/", "test/", "docker/", ".devcontainer/")
# A file for tests is preferred to the usual one, and that to one for development.
_VARIANTS = (".test", "-test", ".ci", "", ".dev", ".local")
_LARGEST_FILE = 256 * 1024
# Services, a service, and its settings.
_DEEPEST_MERGE = 3


def find_files(project: Project) -> Iterator[tuple[str, list[str]]]:
    """Each file, the best first, with the usual files beside it, to which it may only add."""

    def present(prefix: str, variant: str) -> list[str]:
        paths = (f"{prefix}{name}{variant}.{ending}" for name in _NAMES for ending in ("yaml", "yml"))
        return [path for path in paths if path in project.files][:1]

    for prefix in (prefix_of(above) + folder for above in upwards(project.folder) for folder in _FOLDERS):
        for variant in _VARIANTS:
            usual = present(prefix, "") if variant else []
            for file in present(prefix, variant):
                yield file, [*usual, file, *([] if variant else present(prefix, ".override"))]


def load_services(project: Project, file: str, layers: list[str]) -> dict[str, Any]:
    own = _load(project, file)
    is_whole = all(
        isinstance(service, dict) and service.keys() & {"image", "build"} for service in own.values()
    )
    services: dict[str, Any] = {}
    for layer in layers[layers.index(file) :] if is_whole else layers:
        services = _merged(services, _load(project, layer))
    return services


def as_mapping(variables: object) -> object:
    """`environment` may be a list. A bare name has no value of its own."""
    if not isinstance(variables, list):
        return variables
    parts = (item.partition("=") for item in variables if isinstance(item, str))
    return {name: value if equals else None for name, equals, value in parts}


@dataclass(frozen=True)
class _Replacement:
    value: object


class _Loader(yaml.SafeLoader):
    """Reads every scalar as text, as Compose does. YAML 1.1 would take `22:22` for a number."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [resolver for resolver in resolvers if resolver[0].endswith((":merge", ":null"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


def _override(loader: _Loader, node: yaml.Node) -> _Replacement:
    if isinstance(node, yaml.MappingNode):
        return _Replacement(loader.construct_mapping(node, deep=True))
    is_list = isinstance(node, yaml.SequenceNode)
    return _Replacement(loader.construct_sequence(node, deep=True) if is_list else node.value)  # type: ignore[arg-type]


_Loader.add_constructor("!override", _override)
_Loader.add_constructor("!reset", lambda *_: _Replacement(None))


def _load(project: Project, file: str) -> dict[str, Any]:
    if len(text := project.text(file)) > _LARGEST_FILE:
        raise InvalidRequest(f"{file} is over {_LARGEST_FILE} bytes.")
    try:
        return {str(name): service for name, service in yaml.load(text, _Loader)["services"].items()}
    except (yaml.YAMLError, RecursionError) as error:
        raise InvalidRequest(f"{file} is not valid YAML: {' '.join(str(error).split())[:200]}") from None
    except (LookupError, TypeError, AttributeError):
        return {}


def _merged(base: Any, added: Any, key: str = "", depth: int = 0) -> Any:
    if isinstance(added, _Replacement):
        return added.value
    if key == "environment":
        base, added = as_mapping(base), as_mapping(added)
    if isinstance(added, dict) and depth < _DEEPEST_MERGE:
        base = base if isinstance(base, dict) else {}
        return base | {name: _merged(base.get(name), value, name, depth + 1) for name, value in added.items()}
    if key in ("ports", "volumes") and isinstance(base, list) and isinstance(added, list):
        return [*base, *added]
    return base if added is None else added
