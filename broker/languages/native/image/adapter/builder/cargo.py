"""Rust: a Cargo target, a cargo command, or a lone file."""

import json
import os
import re
import shutil
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from builder.tools import (
    Failed,
    Request,
    Runnable,
    attempt,
    cache_for,
    files_under,
    list_tests,
    listed,
    only,
    prebuilt,
    run,
    variant,
)

# Given as cargo's runner, it saves the program's path and environment in place of running it.
_RECORDER = ("/bin/sh", "-c", 'printf "%s\\0" "$1" | cat - /proc/$$/environ > "$0"')
_SHELLS_OWN = ("PWD", "OLDPWD", "SHLVL", "_")
_KINDS = ("bin", "example", "test", "bench")
_FEATURE = re.compile(r'(?<!not\()\bfeature\s*=\s*"([^"]+)"')
_GATED = re.compile(r"gated behind the `([^`]+)` feature")


@dataclass(frozen=True)
class _Target:
    manifest: Path
    kind: str
    name: str
    root: Path
    features: list[str]
    is_default: bool
    # All that its package has.
    offered: list[str]

    @property
    def flags(self) -> list[str]:
        which = ["--lib"] if self.kind == "lib" else [f"--{self.kind}", self.name]
        return [
            "--manifest-path",
            str(self.manifest),
            *which,
            *(f"--features={feature}" for feature in self.features),
        ]

    def holds(self, file: Path) -> bool:
        """Whether the file may be one of its modules."""
        return file.is_relative_to(self.root.parent) and (
            self.root.parent != self.manifest.parent or file == self.root
        )


def build(request: Request) -> Runnable:
    if not (marker := cache_for(request.workspace, "cargo") / "own-crates-are-current").exists():
        _forget_own_crates(request.workspace)
        marker.touch()
    if request.kind == "cargo":
        run("cargo", _runner("true"), *request.words, cwd=request.path)
        return Runnable([])
    if request.kind == "command":
        return Runnable(request.words)
    if request.path.name == "Cargo.toml":
        request = replace(request, path=request.path.parent)
    if request.path.is_file() and request.path.suffix != ".rs":
        return _alone(prebuilt(request.path, request), request)
    targets = _targets(request)
    if request.path.is_file() and not any(target.holds(request.path) for target in targets):
        return _alone(_lone(request), request)
    if request.kind == "test":
        return _tests(_candidates(targets, request.path), request)
    return _made("run", _program(targets, request))


def _forget_own_crates(workspace: Path) -> None:
    """Cargo misses a new file that a macro or a build script would find. Dependencies stay built."""
    target = Path(os.environ["CARGO_TARGET_DIR"])
    profiles = [found.parent for depth in ("*", "*/*") for found in target.glob(f"{depth}/.cargo-lock")]
    names = {_package_name(file) for file in files_under(workspace) if profiles and file.name == "Cargo.toml"}
    for profile in profiles:
        for unit in (*profile.glob(".fingerprint/*"), *profile.glob("build/*")):
            if names & {unit.name, unit.name.rpartition("-")[0]}:
                shutil.rmtree(unit)
        for program in (*profile.glob("[!.]*"), *profile.glob("examples/*")):
            if program.is_file():
                program.unlink()


def _package_name(manifest: Path) -> str | None:
    """None for a vendored crate, which its checksums keep from changing."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        if not manifest.with_name(".cargo-checksum.json").exists():
            return str(tomllib.loads(manifest.read_text(encoding="utf-8-sig"))["package"]["name"])
    return None


def _runner(*words: str) -> str:
    return f"--config=target.'cfg(all())'.runner={json.dumps(words, ensure_ascii=False)}"


def _targets(request: Request) -> list[_Target]:
    folder = next((folder for folder in request.folders() if (folder / "Cargo.toml").is_file()), None)
    if folder is None:
        return []
    described = json.loads(
        run("cargo", "metadata", "--no-deps", "--format-version=1", cwd=folder, capture=True)
    )
    return [
        _Target(
            Path(package["manifest_path"]),
            target["kind"][0] if target["kind"][0] in _KINDS else "lib",
            target["name"],
            Path(os.path.normpath(target["src_path"])),
            target.get("required-features", []),
            target["name"] == package.get("default_run"),
            list(package["features"]),
        )
        for package in described["packages"]
        for target in package["targets"]
        if target["kind"] != ["custom-build"]
    ]


def _candidates(targets: list[_Target], file: Path) -> list[_Target]:
    """The target whose root it is; or else those in the nearest folder above it, a library first."""
    if exact := [target for target in targets if target.root == file]:
        return exact
    holding = [target for target in targets if target.holds(file)]
    depth = max((len(candidate.root.parts) for candidate in holding), default=0)
    return sorted(
        (candidate for candidate in holding if len(candidate.root.parts) == depth),
        key=lambda candidate: candidate.kind != "lib",
    )


def _program(targets: list[_Target], request: Request) -> _Target:
    programs = [target for target in targets if target.kind in ("bin", "example")]
    if request.kind == "module":
        named = [program for program in programs if program.name == Path(request.name).name]
        if not named:
            raise Failed(
                f"There is no program {request.name}. "
                f"Cargo has: {listed(program.name for program in programs)}."
            )
        return min(
            named, key=lambda candidate: (candidate.kind == "example") != ("examples/" in request.name)
        )
    near = _candidates(targets, request.path) if request.path.is_file() else []
    package = near[0].manifest.parent if near else request.path
    inside = [program for program in programs if program.root.is_relative_to(package)]
    found = (
        [candidate for candidate in near if candidate in programs]
        or [candidate for candidate in inside if candidate.is_default]
        or [candidate for candidate in inside if candidate.kind == "bin"]
        or inside
    )
    only([candidate.name for candidate in found], request.shown(request.path))
    return found[0]


def _made(verb: str, target: _Target) -> Runnable:
    run(*_recording(verb, target), cwd=target.manifest.parent)
    return _recorded(target)


def _record_of(target: _Target) -> Path:
    return cache_for(target.manifest, "cargo") / "record"


def _recording(verb: str, target: _Target) -> list[str]:
    return ["cargo", _runner(*_RECORDER, str(_record_of(target))), verb, *target.flags]


def _recorded(target: _Target) -> Runnable:
    """With the variables that cargo would give it."""
    program, *variables = os.fsdecode(_record_of(target).read_bytes()).rstrip("\0").split("\0")
    given = dict(variable.split("=", 1) for variable in variables)
    added = {
        name: value
        for name, value in given.items()
        if os.environ.get(name) != value and name not in _SHELLS_OWN
    }
    return Runnable([str(target.manifest.parent / program)], added)


def _lone(request: Request) -> Runnable:
    source, cache = request.path, cache_for(request.path, f"rustc-{request.kind}{variant()}")
    name = re.sub(r"\W", "_", source.stem, flags=re.ASCII)
    flags = ["--edition=2021", "--emit=link", f"--crate-name={name}", f"-Cincremental={cache}/incremental"]
    if request.kind == "test":
        flags.append("--test")
    run(
        os.environ["RUSTC_WORKSPACE_WRAPPER"],
        "rustc",
        *flags,
        request.shown(source),
        "-o",
        cache / name,
        cwd=request.workspace,
    )
    return Runnable([str(cache / name)])


def _alone(runnable: Runnable, request: Request) -> Runnable:
    return _choose(iter([(runnable, "")]), request) if request.kind == "test" else runnable


def _tests(targets: list[_Target], request: Request) -> Runnable:
    def module_in(target: _Target) -> str:
        parts = request.path.with_suffix("").relative_to(target.root.parent).parts
        return "" if request.path == target.root else "".join(f"{part}::" for part in parts if part != "mod")

    def programs() -> Iterator[tuple[Runnable, str]]:
        for target in targets:
            yield _made_for_tests(target), module_in(target)
        for target in targets:
            for features in _features_near(target, request):
                yield _made_for_tests(target, features), module_in(target)

    return _choose(programs(), request)


def _made_for_tests(target: _Target, features: Sequence[str] = ()) -> Runnable:
    """Adds the features that the compiler says are missing."""
    with_features = replace(target, features=[*target.features, *features])
    note = f"built with the features that the test needs: {', '.join(features)}" if features else ""
    if set(target.offered) - {"default", *features}:
        words = (*_recording("test", with_features), "--message-format=json")
        said = attempt(*words, cwd=target.manifest.parent, capture=True, quiet=True)
        if said.returncode == 0:
            return replace(_recorded(target), note=note)
        named = set(_GATED.findall(said.stdout))
        if missing := sorted(named.intersection(target.offered).difference(features)):
            return _made_for_tests(target, [*features, *missing])
    return replace(_made("test", with_features), note=note)


def _features_near(target: _Target, request: Request) -> Iterator[list[str]]:
    """Those that the test and its modules depend on; and then all that its file names."""
    lines = request.path.read_text(errors="replace").split("\n")
    parents = [
        target.root,
        *(
            file
            for folder in request.path.parents
            if target.holds(folder)
            for file in (folder / "mod.rs", folder.with_suffix(".rs"))
        ),
    ]
    names = [request.name.rpartition("::")[2], *request.name.split("::"), *request.path.with_suffix("").parts]
    item = re.compile(
        rf"\b(fn|mod)\s+({'|'.join(map(re.escape, filter(None, [*names, 'tests', 'test'])))})\b"
    )
    gates = [line for line in lines if line.lstrip().startswith("#![cfg(")]
    for text in (
        lines,
        *(file.read_text(errors="replace").split("\n") for file in parents if file.is_file()),
    ):
        for number in (number for number, line in enumerate(text) if item.search(line)):
            gates += takewhile(lambda line: not re.search(r"^\s*$|[{};]\s*$", line), reversed(text[:number]))
    found = (
        sorted(set(_FEATURE.findall("\n".join(part))) & set(target.offered))
        for part in (gates, lines + gates)
    )
    yield from map(list, dict.fromkeys(tuple(features) for features in found if features))


def _choose(programs: Iterator[tuple[Runnable, str]], request: Request) -> Runnable:
    """From the first program whose given module has the test. Each is built only when its turn comes."""
    seen: list[str] = []
    for runnable, module in programs:
        listing = list_tests(runnable, "--list", "--format=terse")
        own = [name for name in re.findall(r"(?m)^(.+): test$", listing) if name.startswith(module)]
        if own and not request.name:
            return replace(runnable, argv=[*runnable.argv, *(["--exact", *own] if module else [])])
        chosen = [name for name in own if f"::{name}".endswith(f"::{request.name}")]
        if chosen := chosen or [name for name in own if f"::{request.name}::" in f"::{name}"]:
            return replace(runnable, argv=[*runnable.argv, "--include-ignored", "--exact", *chosen])
        seen += own
    where = request.shown(request.path)
    raise Failed(f"There is no test {request.name or 'at all'} in {where}. It has: {listed(seen)}.")
