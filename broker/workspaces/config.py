"""What a project says about how to run it: `.debug-broker.toml` and `devcontainer.json`."""

import difflib
import posixpath
import re
import tomllib
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from broker.errors import InvalidRequest
from broker.workspaces import editor_json
from broker.workspaces.names import CONFIG_FILE
from broker.workspaces.snapshot import Snapshot

_DEVCONTAINER_FILES = (".devcontainer/devcontainer.json", ".devcontainer.json")

_Lines = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
_Value = Annotated[
    str, BeforeValidator(lambda value: str(value).lower() if isinstance(value, bool) else value)
]


class ProjectConfig(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    image: str | None = None
    system_packages: list[Annotated[str, Field(pattern=r"^[a-z0-9][\w.+:=~-]*$")]] = []
    # None detects what to install; an empty list installs nothing.
    install: _Lines | None = None
    build: _Lines = []
    env: dict[Annotated[str, Field(pattern=r"^[^=\s\x00]+$")], _Value] = {}
    include: _Lines = []
    # None starts the databases of the compose file.
    services: list[str] | None = None


@dataclass(frozen=True)
class ImageBuild:
    """The paths are relative to the workspace."""

    dockerfile: str
    context: str
    arguments: dict[str, str]
    target: str | None


@dataclass(frozen=True)
class Devcontainer:
    image: str | None = None
    build: ImageBuild | None = None
    user: str | None = None
    env: dict[str, str | None] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def read_config(snapshot: Snapshot) -> ProjectConfig:
    try:
        return ProjectConfig.model_validate(tomllib.loads(snapshot.read(CONFIG_FILE) or ""))
    except tomllib.TOMLDecodeError as error:
        raise InvalidRequest(f"{CONFIG_FILE} is not valid TOML: {error}.") from None
    except RecursionError:
        raise InvalidRequest(f"{CONFIG_FILE} is nested too deeply.") from None
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        if problem["type"] != "extra_forbidden":
            raise InvalidRequest(f"{CONFIG_FILE}, `{key}`: {problem['msg']}.") from None
        keys = list(ProjectConfig.model_fields)
        advice = "".join(f"Did you mean `{match}`? " for match in difflib.get_close_matches(key, keys, 1))
        raise InvalidRequest(
            f"{CONFIG_FILE} has no key `{key}`. {advice}It takes: {', '.join(keys)}."
        ) from None


def read_devcontainer(snapshot: Snapshot) -> Devcontainer:
    """Read only the image, environment and user: the rest would let a repository mount or run things."""
    path = next((file for file in _DEVCONTAINER_FILES if file in snapshot.files), None)
    if path is None:
        return Devcontainer()
    try:
        described = editor_json.parse(snapshot.read(path) or "", path)
        env = {**described.get("containerEnv", {}), **described.get("remoteEnv", {})}
        image, user = described.get("image"), described.get("remoteUser") or described.get("containerUser")
        build = None if image else _image_build(described, posixpath.dirname(path))
    except InvalidRequest as error:
        return Devcontainer(notes=(f"passed over {error}",))
    except TypeError:
        return Devcontainer(notes=(f"passed over {path}: its environment or `build` is not a JSON object.",))
    is_built = not (image or build) and "dockerComposeFile" in described
    return Devcontainer(
        image=str(image) if image else None,
        build=build,
        user=str(user) if user else None,
        env={name: _plain(value) for name, value in env.items() if "=" not in name},
        notes=(f"this runs in the broker's image, and not the one that {path} builds; `image` names another",)
        if is_built
        else (),
    )


def _image_build(described: dict[str, Any], folder: str) -> ImageBuild | None:
    given = {
        "dockerfile": described.get("dockerFile"),
        "context": described.get("context"),
        **described.get("build", {}),
    }
    if not given["dockerfile"]:
        return None
    dockerfile, context = (
        posixpath.normpath(posixpath.join(folder, given[key] or ".")) for key in ("dockerfile", "context")
    )
    arguments = {name: _plain(value) or "" for name, value in {**given.get("args", {})}.items()}
    return ImageBuild(dockerfile, context, arguments, given.get("target") and str(given["target"]))


def _plain(value: Any) -> str | None:
    """Convert to the syntax of `env` in .debug-broker.toml. The caller's variables are not known here."""
    if value is None:
        return None
    text = re.sub(r"\$\{localEnv:[^:}]+(?::([^}]*))?\}", lambda match: match[1] or "", str(value))
    text = re.sub(r"\$\{containerEnv:(\w+)[^}]*\}", r"${\1}", text)
    return re.sub(r"\$\{(?:container|local)WorkspaceFolder\}", "${WORKSPACE}", text)
