"""Imports a configuration from `.vscode/launch.json`, through an allowlist of its fields."""

import io
import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from dotenv.parser import parse_stream
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from broker.errors import InvalidRequest, NotFound
from broker.workspaces import editor_json
from broker.workspaces.names import CONFIG_FILE, LAUNCH_FILE
from broker.workspaces.snapshot import Snapshot
from broker.workspaces.words import split_words

# Stands for the workspace's root in the sandbox, which is not known yet.
ROOT = "${WORKSPACE}"

_VARIABLE = re.compile(r"\$\{([^{}]+)\}")


class _Fields(BaseModel):
    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    name: str = ""
    type: str
    request: str = "launch"
    program: str | None = None
    module: str | None = None
    test: str | None = None
    command: list[str] | str = []
    args: list[str] | str = []
    cwd: str | None = None
    env: dict[str, str | None] = {}
    env_file: str | None = Field(None, alias="envFile")
    stop_on_entry: bool = Field(False, alias="stopOnEntry")


@dataclass(frozen=True)
class Configuration:
    type: str
    # Paths are relative to the workspace's root.
    program: str | None
    module: str | None
    test: str | None
    command: tuple[str, ...]
    args: tuple[str, ...]
    cwd: str | None
    # Values use the syntax of `env` in .debug-broker.toml. None unsets a variable.
    env: dict[str, str | None]
    stop_on_entry: bool
    notes: tuple[str, ...]


class LaunchFile:
    def __init__(self, snapshot: Snapshot, adapt: Callable[[dict[str, Any]], dict[str, Any]]) -> None:
        """`adapt` rewrites a configuration's language-specific fields as the common ones."""
        self._snapshot = snapshot
        self._adapt = adapt
        parsed = editor_json.parse(snapshot.read(LAUNCH_FILE) or "", LAUNCH_FILE)
        self._configurations = _objects(parsed.get("configurations"))
        self._inputs = {str(item.get("id")): item.get("default") for item in _objects(parsed.get("inputs"))}

    def named(self, name: str, file: str | None) -> Configuration:
        """`file` is what an editor would have open."""
        for configuration in self._configurations:
            if configuration.get("name") == name:
                return self._import(configuration, file)
        names = ", ".join(repr(configuration.get("name")) for configuration in self._configurations)
        if not names:
            raise NotFound(f"The workspace has no configurations in {LAUNCH_FILE}. Give a `program` instead.")
        raise NotFound(f"{LAUNCH_FILE} has no configuration {name!r}. It has: {names}.")

    def fitting(self, file: str, types: tuple[str, ...]) -> Configuration | None:
        """Return the first configuration that runs this file, or else the first that runs `${file}`."""
        launches = [
            configuration
            for configuration in self._configurations
            if configuration.get("type") in types
            and configuration.get("request") == "launch"
            and "purpose" not in configuration
        ]
        programs = [
            (_relative(re.sub(r"^\$\{workspace\w+\}", ".", str(launch.get("program")))), launch)
            for launch in launches
        ]
        for wanted in (file, "${file}"):
            for program, candidate in programs:
                if program == wanted:
                    return self._import(candidate, file)
        return None

    def _import(self, given: dict[str, Any], file: str | None) -> Configuration:
        title = f"{LAUNCH_FILE}, {given.get('name')!r}"
        for_linux = given.get("linux") if isinstance(given.get("linux"), dict) else None
        try:
            fields = _Fields.model_validate(self._adapt({**given, **(for_linux or {})}))
            words, command = _words(fields.args), _words(fields.command)
        except ValidationError as error:
            raise InvalidRequest(
                f"{title}, `{error.errors()[0]['loc'][0]}`: {error.errors()[0]['msg']}."
            ) from None
        except ValueError as error:
            raise InvalidRequest(f"{title}, `args`: {error}.") from None
        except (AttributeError, LookupError, TypeError):
            raise InvalidRequest(f"{title} has a field of the wrong kind for its `type`.") from None
        if fields.request != "launch" or not (fields.program or fields.module or fields.test or command):
            raise InvalidRequest(f"{title} does not launch a `program` or a `module`. Choose another.")

        def expand(text: str) -> str:
            return _VARIABLE.sub(lambda match: self._variable(match[1], file, title), text)

        ignored = sorted(set(fields.model_extra or ()) - {"linux"})
        notes = [f"using {title}" + (f"; ignored: {', '.join(ignored)}" if ignored else "")]
        env = self._read_env_file(_relative(expand(fields.env_file)), notes) if fields.env_file else {}
        env |= {name: value and expand(value) for name, value in fields.env.items()}
        return Configuration(
            type=fields.type,
            program=fields.program and _relative(expand(fields.program)),
            module=fields.module and expand(fields.module),
            test=fields.test and _relative(expand(fields.test)),
            command=tuple(map(expand, command)),
            # An editor would ask for these; here they come from the call's `args`.
            args=tuple(expand(word) for word in words if word != "${command:pickArgs}"),
            cwd=fields.cwd and _relative(expand(fields.cwd)),
            env=env,
            stop_on_entry=fields.stop_on_entry,
            notes=tuple(notes),
        )

    def _variable(self, name: str, file: str | None, title: str) -> str:
        kind, _, argument = name.partition(":")
        folder_name = posixpath.basename(self._snapshot.root or self._snapshot.name)
        known = dict.fromkeys(("workspaceFolder", "workspaceRoot", "fileWorkspaceFolder", "cwd"), ROOT)
        known |= {
            "workspaceFolderBasename": folder_name,
            "pathSeparator": "/",
            "/": "/",
            "userHome": "${HOME}",
        }
        known["env"] = f"${{{argument}:-}}"
        if isinstance(default := self._inputs.get(argument), str):
            known["input"] = default
        if file:
            folder, base = posixpath.split(file)
            known |= {"file": f"{ROOT}/{file}", "fileDirname": f"{ROOT}/{folder}".rstrip("/")}
            known |= {"relativeFile": file, "relativeFileDirname": folder or ".", "fileBasename": base}
            known |= dict(
                zip(("fileBasenameNoExtension", "fileExtname"), posixpath.splitext(base), strict=True)
            )
        if kind in known:
            return known[kind]
        advice = (
            "Pass the file as `program` too."
            if "file" in kind.lower()
            else "Give `program` and `args` instead."
        )
        raise InvalidRequest(f"{title} uses ${{{name}}}, which only an editor can fill in. {advice}")

    def _read_env_file(self, path: str, notes: list[str]) -> dict[str, str | None]:
        text = self._snapshot.read(path)
        if text is None:
            notes.append(
                f"its envFile {path} is missing; if git ignores it, list it under `include` in {CONFIG_FILE}"
            )
        lines = list(parse_stream(io.StringIO(text or "", newline=None)))
        if bad := next((line.original for line in lines if line.error), None):
            # Blank lines are counted with the statement that follows them.
            number = bad.line + bad.string[: -len(bad.string.lstrip())].count("\n")
            notes.append(f"passed over {path}, line {number}: it is not of the form NAME=value")
        return {line.key: line.value for line in lines if line.key and line.value is not None}


def _words(given: list[str] | str) -> list[str]:
    return split_words(given) if isinstance(given, str) else given


def _objects(items: object) -> list[dict[str, Any]]:
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _relative(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/").replace(ROOT, ".", 1))
