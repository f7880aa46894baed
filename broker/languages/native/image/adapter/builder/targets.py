"""What CMake, Meson and Automake have in common: targets, options that add more, and registered tests."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from builder.tools import NotConfigured, Request, Runnable, only, variant

_MOST_OPTIONS_TRIED = 6
_NEGATIVE = re.compile(r"(^|[-_:])(no|disable|skip|without)[-_]", re.IGNORECASE)
# Options with these words need more than a compiler.
_SPECIAL = re.compile(r"fuzz|valgrind|cuda|coverage|install|system|download|[-_]g(oogle)?test", re.IGNORECASE)


@dataclass(frozen=True)
class Target:
    id: str
    name: str
    program: Path | None
    sources: list[Path]
    needs: set[str] = field(default_factory=set)


def choose(targets: Sequence[Target], request: Request) -> Target | None:
    programs = [target for target in targets if target.program]
    if request.kind == "module":
        name = Path(request.name).name
        found = [
            target for target in targets if target.program and name in (target.name, target.program.name)
        ]
    else:
        owners = [
            target
            for target in targets
            if any(source.is_relative_to(request.path) for source in target.sources)
        ]
        found = [owner for owner in owners if owner.program]
        found = found or [program for program in programs if program.needs & {owner.id for owner in owners}]
        is_test = request.kind == "test"
        found = [target for target in found if ("test" in target.name.lower()) == is_test] or found
    # One test file is often built in several ways. The plainest has the shortest name.
    if request.kind == "test" and request.path.is_file():
        found = sorted(found, key=lambda target: (request.path.stem not in target.name, len(target.name)))[:1]
    if found:
        only([target.name for target in found], request.shown(request.path))
    return next(iter(found), None)


def purpose(request: Request) -> str:
    """Tests have a build tree of their own, since the options that they switch on may change the programs."""
    return ("test" if request.kind == "test" else "program") + variant()


def options_to_switch(options: Mapping[str, bool], request: Request) -> list[str]:
    """Those that keep the file out of the build, by their names: BUILD_TESTING for a test, say."""
    folders = Path(request.shown(request.path)).parts[:-1]
    words = ["test"] if request.kind == "test" else [folder.lower().removesuffix("s") for folder in folders]
    names = [
        name
        for name, is_on in options.items()
        if is_on == bool(_NEGATIVE.search(name))
        and any(word in name.lower() for word in words if word)
        and not _SPECIAL.search(name)
    ]
    return sorted(names, key=lambda name: (not re.search(r"(?i)test(s|ing)?$", name), len(name)))


def search(
    request: Request,
    configure: Callable[[Mapping[str, bool]], list[Target]],
    options: Callable[[], Mapping[str, bool]],
) -> Target | None:
    """Switches one option after another, until a target has the file. One may bring others with it."""
    found, tried = choose(configure({}), request), set[str]()
    while found is None and len(tried) < _MOST_OPTIONS_TRIED:
        values = options()
        name = next((name for name in options_to_switch(values, request) if name not in tried), None)
        if name is None:
            break
        tried.add(name)
        try:
            found = choose(configure({name: not values[name]}), request)
        except NotConfigured:
            configure({name: values[name]})
            if len(tried) == 1:  # the likeliest one, so this is why the file cannot be built
                raise
    return found


def as_registered(program: Path, tests: Iterable[Runnable], request: Request) -> Runnable:
    """With the folder and variables that the build gives its test. Arguments are kept if it has just one."""
    own = [test for test in tests if test.argv[:1] == [str(program)] and request.kind == "test"]
    if not own:
        return Runnable([str(program)])
    return own[0] if len(own) == 1 else replace(own[0], argv=[str(program)])
