"""What Rust adds: crates, cargo's settings, and cargo's own commands."""

import json
import posixpath
import re
import shlex
import tomllib
from collections.abc import Iterator
from typing import Any

from broker.environments.dependencies import Install
from broker.environments.toolchains import ADAPTER_FOLDER
from broker.errors import InvalidRequest
from broker.languages.base import Build, Command, LaunchContext, Project, RunCommands
from broker.languages.folders import at_or_above
from broker.languages.native import launch
from broker.languages.rust.versions import channel

_CARGO_HOME = 'export CARGO_HOME="$HOME/.cargo"'
_VERBS = {"run": "run", "r": "run", "test": "test", "t": "test"}
_PROFILE = {"DEBUG": "true", "OPT_LEVEL": "0", "STRIP": "none", "LTO": "off"}


def plan_install(project: Project) -> Install | None:
    path = project.entry.path or ""
    if project.text(path).startswith(launch.ELF):
        return None
    # Members and path dependencies can be anywhere in the workspace.
    paths = [file for file in project.files if posixpath.basename(file) == "Cargo.toml"]
    paths += at_or_above(project.files, project.folder, ("Cargo.lock", ".cargo/config", ".cargo/config.toml"))
    manifests = project.texts(paths)
    is_needed = project.has("Cargo.toml") and any(
        _needs_fetching(text) for name, text in manifests.items() if name.endswith("Cargo.toml")
    )
    steps = (
        (("cargo fetch",) if is_needed else ()) if project.install_steps is None else project.install_steps
    )
    if not steps:
        return None
    setup = [_CARGO_HOME]
    if project.mirror:
        index = f"sparse+{project.mirror.removeprefix('sparse+').rstrip('/')}/"
        settings = (
            f'[source.crates-io]\nreplace-with = "mirror"\n[source.mirror]\nregistry = {json.dumps(index)}\n'
        )
        setup.append('mkdir -p "$CARGO_HOME" && cp "$TMPDIR/mirror.toml" "$CARGO_HOME/config.toml"')
        return Install(project.folder, (*setup, *steps), manifests, {"mirror.toml": settings})
    return Install(project.folder, (*setup, *steps), manifests)


def _needs_fetching(manifest: str) -> bool:
    def dependencies(table: dict[str, Any]) -> Iterator[object]:
        for name, value in table.items():
            if isinstance(value, dict):
                yield from value.values() if name.endswith("dependencies") else dependencies(value)

    try:
        found = list(dependencies(tomllib.loads(manifest)))
    except (tomllib.TOMLDecodeError, RecursionError):
        return False  # cargo says what is wrong with it
    return any(not (isinstance(item, dict) and item.keys() & {"path", "workspace"}) for item in found)


def _settings(context: LaunchContext) -> dict[str, str]:
    """The build and `cargo run` or `cargo test` share these settings, or cargo would build again."""
    pin = channel(context.project)
    wrapper = "recorded-rustc" if context.built and launch.is_instrumented(context) else "debuggable-rustc"
    return {
        # This lets a stable compiler take the features of a nightly one.
        **({"RUSTC_BOOTSTRAP": "1"} if pin and pin.text.startswith("nightly") else {}),
        "CARGO_HOME": f"{context.home}/.cargo",
        "CARGO_TARGET_DIR": f"{context.home}/.cache/target",
        "CARGO_NET_OFFLINE": "true",
        "RUSTC_WORKSPACE_WRAPPER": f"{ADAPTER_FOLDER}/compilers/{wrapper}",
        "RUST_TEST_NOCAPTURE": "1",
        "RUST_TEST_THREADS": "1",
        **{
            f"CARGO_PROFILE_{name}_{key}": value
            for name in ("DEV", "RELEASE")
            for key, value in _PROFILE.items()
        },
    }


def _cargo_words(context: LaunchContext) -> tuple[str, ...] | None:
    """What follows `cargo`, if cargo itself is to run the programs."""
    project = context.project
    entry, path = project.entry, project.entry.path or "."
    if entry.kind == "test" and (path not in project.files or path.endswith("Cargo.toml")):
        manifest = context.absolute(project.path("Cargo.toml"))
        return "test", "--manifest-path", manifest, "--", *filter(None, [entry.name]), *context.args
    if not entry.command or posixpath.basename(entry.command[0]) != "cargo":
        return None
    words = tuple(word for at, word in enumerate(entry.command[1:]) if at or not word.startswith("+"))
    if _verb(words) is None:
        raise InvalidRequest(
            f"`{shlex.join(entry.command)[:100]}` runs no program. Use cargo run or cargo test."
        )
    is_separated = "--" in words or not context.args
    return *words, *(["--"] if not is_separated else []), *context.args


def _verb(words: tuple[str, ...]) -> str | None:
    return _VERBS.get(next((word for word in words if not word.startswith("-")), ""))


def plan_build(context: LaunchContext) -> Build:
    words = _cargo_words(context)
    if words is None:
        return launch.ask_builder(context, "rust", _settings(context))
    own = list(words[: words.index("--")] if "--" in words else words)
    if _verb(words) == "test":
        own = [*(word for word in own if word != "--doc"), "--no-run"]
    cwd = context.absolute(context.cwd)
    return launch.ask_builder(context, "rust", _settings(context), kind="cargo", path=cwd, name="", words=own)


def plan_launch(context: LaunchContext) -> RunCommands:
    words = _cargo_words(context)
    if words is None:
        return launch.plan_launch(context, _settings(context))
    runner = f"--config=target.'cfg(all())'.runner={json.dumps(launch.launcher(context))}"
    return RunCommands(
        Command(("cargo", runner, *words), _settings(context), launch.for_children(context)),
        arguments={"home": context.home},
        failure=lambda output: _no_test(words, output),
    )


def _no_test(words: tuple[str, ...], output: str) -> str | None:
    counts = re.findall(r"(?m)^running (\d+) tests?$", output)
    is_whole = re.search(r"(?m)^ +Finished ", output) is not None
    if is_whole and counts and not any(map(int, counts)):
        return f"no test matches `cargo {shlex.join(words)}`"
    return None
