"""The services of a project's compose file. Only what a confined container can do is read of each."""

import posixpath
import re
import shlex
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from broker.errors import InvalidRequest
from broker.languages.base import Project
from broker.provisioning.compose_files import as_mapping, find_files, load_services
from broker.provisioning.interpolation import fill, read_env_file

_MOST_SERVICES = 8
# Nothing that is read lies deeper, and YAML's aliases can nest without end.
_DEEPEST = 4


@dataclass(frozen=True)
class Kind:
    """What the usual images of a database have in common."""

    names: str
    port: int
    user: str
    command: str
    has_tables: bool = True


KINDS = (
    Kind("postgres|postgis|pgvector|timescale", 5432, "postgres", "postgres"),
    Kind("mariadb", 3306, "mysql", "mariadbd"),
    Kind("mysql|percona", 3306, "mysql", "mysqld"),
    Kind("valkey", 6379, "valkey", "valkey-server", has_tables=False),
    Kind("redis", 6379, "redis", "redis-server", has_tables=False),
    Kind("mongo", 27017, "mongodb", "mongod"),
)
# Such an image is a tool for a database, and none itself.
_CLIENT = re.compile(
    r"(^|[\s;&\"'])(psql|pg_dump|pg_restore|mysql(dump)?|mariadb|mongo(sh|import|restore)?|(redis|valkey)-cli)\s"
)
_ACCESSORY = re.compile(r"admin|express|exporter|commander|insight|backup|postgrest|bouncer|proxy|[-_]ui\b")


@dataclass(frozen=True)
class Service:
    name: str
    file: str
    image: str
    kind: Kind | None
    # Whether the project's settings name it, so that a run cannot do without it.
    is_required: bool
    hosts: tuple[str, ...]
    # Each port that is published, with the container's own.
    published: tuple[tuple[int, int], ...]
    env: tuple[tuple[str, str], ...]
    entrypoint: tuple[str, ...] | None
    command: tuple[str, ...] | None
    user: str | None
    health_check: tuple[str, ...]
    # In place of bind mounts: each file's path in the workspace, and in the container.
    files: tuple[tuple[str, str], ...]


_Words = Annotated[
    list[str], BeforeValidator(lambda given: shlex.split(given) if isinstance(given, str) else given)
]


class _Described(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    image: str = ""
    container_name: str | None = None
    hostname: str | None = None
    networks: dict[str, dict[str, Any] | None] | list[str] = []
    environment: Annotated[dict[str, str | None], BeforeValidator(as_mapping)] = {}
    env_file: list[str | dict[str, str]] | str = []
    ports: list[str | dict[str, str]] = []
    volumes: list[str | dict[str, Any]] = []
    entrypoint: _Words | None = None
    command: _Words | None = None
    user: str | None = None
    healthcheck: dict[str, Any] = {}


def read_services(
    project: Project, named: list[str] | None, offered: Collection[str], notes: list[str]
) -> tuple[Service, ...]:
    """Those that are `named`, less the ones that the operator offers; or by default, the databases."""
    wanted = None if named is None else set(named) - set(offered)
    found: dict[str, Service] = {}
    for file, layers in find_files(project):
        if found.keys() == wanted or (found and wanted is None):
            break
        try:
            listed = load_services(project, file, layers)
            variables = _env_file(project, posixpath.join(posixpath.dirname(file), ".env"))
        except InvalidRequest as error:
            if wanted:
                raise
            notes.append(f"no service of {file} was started. {error}")
            continue
        for name, given in listed.items():
            if not isinstance(given, dict) or name in found:
                continue
            try:
                if name in wanted if wanted else _is_database(name, given, variables):
                    found[name] = _read(project, file, name, given, variables, is_required=bool(wanted))
            except InvalidRequest as error:
                if wanted:
                    raise InvalidRequest(f"The service {name} of {file} cannot be started. {error}") from None
                notes.append(f"the service {name} of {file} is not running. {error}")
    return tuple(found.values())[:_MOST_SERVICES]


def _is_database(name: str, given: dict[str, Any], variables: Mapping[str, str]) -> bool:
    """One that Compose starts by default or for tests. A job that only runs a database's client is none."""
    profiles, words = (_text(given.get(key)) for key in ("profiles", "command"))
    is_active = not profiles or "test" in profiles
    return is_active and not _CLIENT.search(words) and _kind(name, given, variables) is not None


def _text(value: object) -> str:
    items = value if isinstance(value, list) else [value]
    return " ".join(item for item in items if isinstance(item, str))


def _read(
    project: Project,
    file: str,
    name: str,
    given: dict[str, Any],
    variables: Mapping[str, str],
    *,
    is_required: bool,
) -> Service:
    """Only a chosen service is filled in, since another may need a variable that is not set."""
    try:
        known = {key: given[key] for key in _Described.model_fields if given.get(key)}
        described = _Described.model_validate(_filled(known, variables))
        if not described.image:
            raise InvalidRequest("It has no `image`. If it is built from a Dockerfile, build it and name it.")
        inherited = {key: variables.get(key) for key, value in described.environment.items() if value is None}
        described.environment |= inherited
        return _service(
            project, file, name, described, _kind(name, given, variables), is_required=is_required
        )
    except ValidationError as error:
        raise InvalidRequest(f"It gives `{error.errors()[0]['loc'][0]}` in an unknown form.") from None
    except (ValueError, LookupError, TypeError):
        raise InvalidRequest("It gives its ports or files in an unknown form.") from None


def _kind(name: str, given: Mapping[str, Any], variables: Mapping[str, str]) -> Kind | None:
    """By the image's name. If that says nothing, then by the service's name or its ports."""
    image = _text(given.get("image"))
    with suppress(InvalidRequest):
        image = fill(image, variables)
    image = re.split("[:@]", image.rpartition("/")[2])[0]
    if _ACCESSORY.search(f"{image} {name}"):
        return None
    ports = _text(given.get("ports")).split() if image else []
    by_image = (kind for kind in KINDS if re.search(kind.names, image))
    by_use = (
        kind
        for kind in KINDS
        if re.fullmatch(kind.names, name) or any(port.endswith(f":{kind.port}") for port in ports)
    )
    return next(by_image, None) or next(by_use, None)


def _filled(value: Any, variables: Mapping[str, str], depth: int = 0) -> Any:
    if isinstance(value, str):
        return fill(value, variables)
    if depth == _DEEPEST:
        return None
    if isinstance(value, dict):
        return {key: _filled(item, variables, depth + 1) for key, item in value.items()}
    return [_filled(item, variables, depth + 1) for item in value[:200]] if isinstance(value, list) else None


def _env_file(project: Project, path: str) -> dict[str, str]:
    return read_env_file(project.text(posixpath.normpath(path)))


def _service(
    project: Project, file: str, name: str, given: _Described, kind: Kind | None, *, is_required: bool
) -> Service:
    folder = posixpath.dirname(file)
    env: dict[str, str] = {}
    for entry in [given.env_file] if isinstance(given.env_file, str) else given.env_file:
        env |= _env_file(project, posixpath.join(folder, entry if isinstance(entry, str) else entry["path"]))
    env |= {variable: value for variable, value in given.environment.items() if value is not None}
    networks = given.networks.values() if isinstance(given.networks, dict) else ()
    aliases = [str(alias) for network in networks for alias in (network or {}).get("aliases") or ()]
    hosts = dict.fromkeys(
        (host or "").lower() for host in (name, given.container_name, given.hostname, *aliases)
    )
    return Service(
        name=name,
        file=file,
        image=given.image,
        kind=kind,
        is_required=is_required,
        hosts=tuple(host for host in hosts if re.fullmatch(r"[a-z0-9][\w.-]{0,62}", host, re.ASCII)),
        published=tuple(filter(None, map(_published, given.ports))),
        env=tuple(env.items()),
        entrypoint=None if given.entrypoint is None else tuple(given.entrypoint),
        command=None if given.command is None else tuple(given.command),
        user=given.user,
        health_check=_health_check(given.healthcheck),
        files=tuple(pair for volume in given.volumes for pair in _bound_files(project, folder, volume)),
    )


def _published(port: str | dict[str, str]) -> tuple[int, int] | None:
    parts = (
        [port.get("published", ""), port["target"]]
        if isinstance(port, dict)
        else port.removesuffix("/tcp").split(":")
    )
    outer, inner = ["", *parts][-2:]
    return (
        (int(outer), int(inner)) if outer.isdecimal() and inner.isdecimal() and int(outer) < 2**16 else None
    )


def _health_check(described: Mapping[str, Any]) -> tuple[str, ...]:
    test = described.get("test") or ["NONE"]
    how, *words = ("CMD-SHELL", test) if isinstance(test, str) else map(str, test)
    if how == "NONE" or described.get("disable") == "true":
        return ()
    return ("/bin/sh", "-c", " ".join(words)) if how == "CMD-SHELL" else tuple(words)


def _bound_files(project: Project, folder: str, volume: str | dict[str, Any]) -> Iterator[tuple[str, str]]:
    """A mount of the project's own files becomes a copy. Any other is dropped, so a service starts empty."""
    source, target, *_ = (
        (str(volume.get("source")), str(volume.get("target")))
        if isinstance(volume, dict)
        else [*volume.split(":"), ""]
    )
    path, target = posixpath.normpath(posixpath.join(folder, source)), posixpath.normpath(target)
    if source.startswith(".") and path != "." and target.startswith("/"):
        for file in project.files:
            if f"{file}/".startswith(f"{path}/"):
                yield file, target + file.removeprefix(path)
