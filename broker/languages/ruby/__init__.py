"""Ruby: Bundler, minitest, RSpec, and any command that runs Ruby."""

import json
import posixpath
import re
import shlex
from functools import partial
from typing import Any

from broker.environments.dependencies import Install
from broker.environments.toolchains import ADAPTER_FOLDER, Toolchain
from broker.errors import InvalidRequest
from broker.languages.base import (
    Build,
    Command,
    Language,
    LaunchContext,
    Project,
    RunCommands,
    needs,
    no_test_ran,
)
from broker.languages.folders import at_or_above, prefix_of
from broker.languages.ruby.attach import ATTACH
from broker.languages.ruby.driver import RDBG
from broker.languages.ruby.versions import choose_tools

_GEMFILES = ("Gemfile", "gems.rb")
_DECIDES_INSTALL = (*_GEMFILES, "Gemfile.lock", "gems.locked", ".bundle/config")
_GEMS = ".gems"
_BUNDLER_ENV = {
    # Whichever Bundler wrote the lock file, this one reads it.
    "BUNDLE_VERSION": "system",
    "BUNDLE_SILENCE_ROOT_WARNING": "1",
}
_RUN_TESTS = f"{ADAPTER_FOLDER}/run_tests.rb"
_NO_TEST = re.compile(r"^(0 (runs|tests|examples),.*|Nothing ran for filter.*)", re.MULTILINE)


def _plan_install(project: Project) -> Install | None:
    steps = project.install_steps
    if steps is None:
        steps = ("bundle install --retry 1",) if _gemfile(project) else ()
    if not steps:
        return None
    env = _BUNDLER_ENV | ({"BUNDLE_MIRROR__ALL": project.mirror} if project.mirror else {})
    setup = (
        f'export GEM_HOME="$HOME/{_GEMS}" BUNDLE_USER_CACHE="$TMPDIR/bundler"',
        # Otherwise Bundler would try to write into the image's own folder.
        'export BUNDLE_APP_CONFIG="$PWD/.bundle"',
    )
    gemspecs = (file for file in project.files if file.endswith(".gemspec"))
    paths = at_or_above(project.files, project.folder, _DECIDES_INSTALL)
    paths += [gemspec for gemspec in gemspecs if gemspec == project.path(posixpath.basename(gemspec))]
    manifests = project.texts(paths)
    return Install(project.folder, (*setup, *steps), manifests, env=env, path=(f"{_GEMS}/bin",))


def _plan_build(context: LaunchContext) -> Build | None:
    project = context.project
    steps = [needs("ruby")] if project.has_own_image else []
    if project.entry.kind != "command" and project.entry.path in project.files:
        path = posixpath.relpath(f"/{project.entry.path}", f"/{project.folder}")
        steps.append(f"ruby --disable-gems -c -- {shlex.quote(path)} >/dev/null")
    return Build(tuple(steps)) if steps else None


def _plan_launch(context: LaunchContext) -> RunCommands:
    project = context.project
    entry = project.entry
    env = {"DEBUG_BROKER_SOCKET": context.debug_socket, "DEBUG_BROKER_WORKSPACE": context.workspace}
    env |= {"DEBUG_BROKER_RECORDING": json.dumps(context.recording)} if context.recording else {}
    options = f"${{RUBYOPT:-}} -r{ADAPTER_FOLDER}/start"
    if context.has_dependencies:
        env |= _BUNDLER_ENV | {"GEM_HOME": f"{context.home}/{_GEMS}"}
        if gemfile := _gemfile(project):
            env["BUNDLE_GEMFILE"] = context.absolute(gemfile)
            env["BUNDLE_APP_CONFIG"] = context.absolute(project.path(".bundle"))
            # Bundler loads first, so that the debugger uses the project's versions of shared gems.
            options = f"-rbundler/setup {options}"
    program = Command((*_words(context), *context.args), env, {"RUBYOPT": options})
    return (
        RunCommands(program, failure=partial(no_test_ran, _NO_TEST, entry))
        if entry.kind == "test"
        else RunCommands(program)
    )


def _words(context: LaunchContext) -> tuple[str, ...]:
    project = context.project
    entry = project.entry
    if entry.kind == "module":
        raise InvalidRequest("Ruby has no modules to run. Give a `program`, a `test` or a `command`.")
    if entry.kind == "command":
        words = entry.command
        # `bundle exec` is redundant, unless the project's settings keep the gems' commands off the PATH.
        if words[:2] == ("bundle", "exec") and words[2:] and not project.has(".bundle/config"):
            words = words[2:]
        return ("ruby", _RUN_TESTS, "rspec", *words[1:]) if words[0] == "rspec" else words
    path = posixpath.relpath(f"/{entry.path}", f"/{context.cwd}")
    library = f"-I{context.absolute(project.path('lib'))}"
    if entry.kind == "program":
        return ("ruby", library, "--", path)
    name = entry.name or ""
    if _uses_rspec(project):
        if name.isdecimal():
            return ("ruby", _RUN_TESTS, "rspec", f"{path}:{name}")
        return ("ruby", _RUN_TESTS, "rspec", path, *(("--example", name) if name else ()))
    helpers = [f"-I{context.absolute(project.path(name))}" for name in ("test", "spec")]
    selection = ("--name", _name_pattern(name)) if name else ()
    return ("ruby", library, *helpers, _RUN_TESTS, "minitest", path, *selection)


def _name_pattern(name: str) -> str:
    """Minitest makes `test_0001_adds up` of `it "adds up"`, and Rails `test_adds_up` of `test "adds up"`."""
    found = re.fullmatch(r"([A-Z][\w:]*)(?:#|::|\.)(.+)", name)
    owner, method = (rf"(\A|::){found[1]}#", found[2]) if found else (r"(\A|#)", name)
    words = "[ _]".join(map(re.escape, method.split(" ")))
    return rf"/{owner}(test_(\d+_)?)?{words}\z/"


def _uses_rspec(project: Project) -> bool:
    path = project.entry.path or "."
    source = project.text(path) if path in project.files else ""
    if "RSpec" in source:
        return True
    if "minitest" in (source + (project.text(project.path("spec/spec_helper.rb")))).lower():
        return False
    inside = prefix_of(path)
    return any(
        file.endswith("_spec.rb") and (file == path or file.startswith(inside)) for file in project.files
    )


def _migrate(project: Project) -> str | None:
    if not (project.has("bin/rails") and project.has("config/database.yml")):
        return None
    mode = "test" if project.entry.runs_tests else "development"
    return f'GEM_HOME="$HOME/{_GEMS}" BUNDLE_VERSION=system RAILS_ENV={mode} ruby bin/rails db:prepare'


def _gemfile(project: Project) -> str | None:
    return next((project.path(gemfile) for gemfile in _GEMFILES if project.has(gemfile)), None)


def _adapt_configuration(fields: dict[str, Any]) -> dict[str, Any]:
    """rdbg's configuration has a `script` and a `command`. Ruby LSP's `program` is a whole command line."""
    fields = {name: value for name, value in fields.items() if name not in ("useBundler", "askParameters")}
    if fields.get("type") == "ruby_lsp":
        words = _split(fields.pop("program", ""))
    else:
        script = fields.pop("script", None) or fields.pop("program", None)
        words = _split(fields.pop("command", None) or "ruby") + ([str(script)] if script else [])
    if words[:2] == ["bundle", "exec"] and words[2:3] == ["ruby"]:
        words = words[2:]
    if len(words) == 2 and words[0] == "ruby":
        return fields | {"program": words[1]}
    return fields | {"command": words} if words and words != ["ruby"] else fields


def _split(line: object) -> list[str]:
    try:
        return shlex.split(str(line))
    except ValueError as error:
        raise InvalidRequest(f"The configuration's command line cannot be read: {error}.") from None


RUBY = Language(
    name="ruby",
    extensions=(".rb",),
    manifests=(*_GEMFILES, "*.gemspec", "Rakefile", ".rspec"),
    configuration_types=("rdbg", "ruby_lsp", "Ruby"),
    commands=("ruby", "ruby[0-9]*", "bundle", "bundler", "rake", "rspec", "rails", "rackup", "puma"),
    executable="ruby",
    toolchain=Toolchain("ruby"),
    adapter=RDBG,
    attach=ATTACH,
    install=_plan_install,
    tools=choose_tools,
    test_runners=("rspec", "rake test"),
    migrate=_migrate,
    plan=_plan_launch,
    build=_plan_build,
    adapt_configuration=_adapt_configuration,
    comments=("#",),
)
