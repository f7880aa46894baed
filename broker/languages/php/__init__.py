"""PHP: Composer, PHPUnit, and any command that runs PHP."""

import json
import posixpath
import re
import shlex
from functools import partial
from typing import Any

from broker.environments.dependencies import Install
from broker.environments.inputs import Interest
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
    refuse,
)
from broker.languages.php.driver import XDEBUG
from broker.languages.php.versions import choose_tools

_PHPUNIT_FILES = ("phpunit.xml", "phpunit.dist.xml", "phpunit.xml.dist")
_COMPOSER_ENV = {"COMPOSER_NO_INTERACTION": "1", "COMPOSER_PROCESS_TIMEOUT": "0"}
_INSTALL_EVENTS = {
    f"{when}-{event}" for when in ("pre", "post") for event in ("install-cmd", "update-cmd", "autoload-dump")
}
_UNTRACED = {"XDEBUG_MODE": "off"}
_HAS_XDEBUG = "-r 'exit(extension_loaded(\"xdebug\") ? 0 : 1);' >/dev/null 2>&1"
_FIND_XDEBUG = f"""if php {_HAS_XDEBUG}; then :
elif php -d zend_extension={ADAPTER_FOLDER}/xdebug.so {_HAS_XDEBUG}; then echo lend > "$BUILD_RESULT"
else {refuse("The image's PHP has no Xdebug, and the broker's does not fit it. Add Xdebug 3.3 or later.")}
fi"""
_NO_TEST = re.compile(
    r"^(No tests executed!|Class \S+ cannot be found in .*|Test file .* not found|Cannot open file .*)",
    re.MULTILINE,
)


def _plan_install(project: Project) -> Install | None:
    manifest = _manifest(project)
    if project.install_steps is not None:
        steps = project.install_steps
    elif _packages(manifest) and not project.has(f"{_folder(manifest, 'vendor')}/autoload.php"):
        # A lock file's limit on newer versions of PHP is seldom a real one.
        steps = (needs("composer"), "composer install --no-progress --ignore-platform-req=php+")
    else:
        steps = ()
    if not steps:
        return None
    # Composer's home is outside $HOME, which is cached, since a mirror's address may hold a password.
    setup = ['export COMPOSER_HOME="$TMPDIR/composer"']
    env = _COMPOSER_ENV | _UNTRACED
    if project.mirror:
        env["MIRROR"] = project.mirror
        setup += ['composer config --global repos.packagist composer "$MIRROR"']
        if project.mirror.startswith("http:"):
            setup.append("composer config --global secure-http false")
    names = filter(project.has, ("composer.json", "composer.lock"))
    manifests = {project.path(name): project.text(project.path(name)) for name in names}
    scripts = manifest.get("scripts")
    has_scripts = isinstance(scripts, dict) and not _INSTALL_EVENTS.isdisjoint(scripts)
    if not has_scripts:
        # The sources are read only for the class map, which the build makes again.
        interest = Interest(file=lambda path: not path.endswith(".php"))
        return Install(project.folder, (*setup, *steps), manifests, env=env, interest=interest)
    return Install(project.folder, (*setup, *steps), manifests, env=env, builds_project=True)


def _plan_build(context: LaunchContext) -> Build | None:
    project = context.project
    steps = [needs("php"), _FIND_XDEBUG] if project.has_own_image else []
    manifest = _manifest(project)
    has_autoloader = context.has_dependencies or project.has(f"{_folder(manifest, 'vendor')}/autoload.php")
    # A class map lists the project's classes, and so goes stale with an edit.
    if manifest and (not has_autoloader or re.search("classmap|optimize-autoloader", json.dumps(manifest))):
        steps.append(
            "if command -v composer >/dev/null; then composer dump-autoload --quiet --no-scripts; fi"
        )
    if project.entry.kind != "command" and project.entry.path in project.files:
        steps.append(f"php -l {shlex.quote(context.absolute(project.entry.path or ''))} >/dev/null")
    return Build(tuple(steps), _COMPOSER_ENV | _UNTRACED) if steps else None


def _plan_launch(context: LaunchContext) -> RunCommands:
    entry = context.project.entry
    if entry.kind == "module":
        raise InvalidRequest("PHP has no modules to run. Give a `program`, a `test` or a `command`.")
    if entry.kind == "command":
        words = _command(entry.command)
    elif entry.kind == "test":
        words = _phpunit(context)
    else:
        words = ("php", posixpath.relpath(f"/{entry.path}", f"/{context.cwd}"))
    bridge = (*context.runtime, f"{ADAPTER_FOLDER}/bridge.py", context.debug_socket, context.workspace)
    settings = ["${PHP_INI_SCAN_DIR:-}", f"{ADAPTER_FOLDER}/ini"] + (
        [f"{ADAPTER_FOLDER}/lend"] if context.built.strip() == "lend" else []
    )
    env = {
        # An empty first entry stands for PHP's own folder.
        "PHP_INI_SCAN_DIR": ":".join(settings),
        "XDEBUG_MODE": "debug",
        # Composer would otherwise restart itself without Xdebug, and its scripts would not be debugged.
        "COMPOSER_ALLOW_XDEBUG": "1",
        "COMPOSER_DISABLE_XDEBUG_WARN": "1",
    }
    if context.recording:
        env["PHP_INI_SCAN_DIR"] += f":{ADAPTER_FOLDER}/recording/ini"
        env["DEBUG_BROKER_RECORDING"] = json.dumps(context.recording)
    program = Command((*bridge, *words, *context.args), _COMPOSER_ENV, env)
    if entry.kind != "test":
        return RunCommands(program)
    tests = context.absolute(entry.path or ".")
    return RunCommands(program, arguments={"tests": tests}, failure=partial(no_test_ran, _NO_TEST, entry))


def _command(words: tuple[str, ...]) -> tuple[str, ...]:
    # With reloading on, Laravel's server hides from its child the variables that find the debugger.
    if words[1:3] == ("artisan", "serve") and "--no-reload" not in words:
        return (*words, "--no-reload")
    return words


def _phpunit(context: LaunchContext) -> tuple[str, ...]:
    project = context.project
    manifest = _manifest(project)
    own = f"{_folder(manifest, 'bin')}/phpunit"
    is_locked = '"name": "phpunit/phpunit"' in (project.text(project.path("composer.lock")))
    if project.has(own) or (
        context.has_dependencies and (is_locked or "phpunit/phpunit" in _packages(manifest))
    ):
        words = ["php", context.absolute(project.path(own))]
    else:
        words = ["phpunit"]
        settings = "".join(project.text(project.path(file)) for file in _PHPUNIT_FILES)
        if manifest and "bootstrap" not in settings:
            words += [
                "--bootstrap",
                context.absolute(project.path(f"{_folder(manifest, 'vendor')}/autoload.php")),
            ]
    if name := project.entry.name:
        owner = r"(^|\\)" if "::" in name else "::"
        words += ["--filter", f"/{owner}{_quote_pattern(name)}( with data set .*|[#@].*)?$/"]
    return (*words, "--no-coverage", "--colors=never", context.absolute(project.entry.path or "."))


def _quote_pattern(text: str) -> str:
    return re.escape(text).replace("/", r"\/")


def _manifest(project: Project) -> dict[str, Any]:
    path = project.path("composer.json")
    try:
        manifest = json.loads(project.read(path) or "{}")
    except (ValueError, RecursionError) as error:
        raise InvalidRequest(f"{path} is not JSON: {error}.") from None
    if not isinstance(manifest, dict):
        raise InvalidRequest(f"{path} must hold a JSON object.")
    return manifest


def _table(manifest: dict[str, Any], name: str) -> dict[str, Any]:
    table = manifest.get(name)
    return table if isinstance(table, dict) else {}


def _packages(manifest: dict[str, Any]) -> set[str]:
    """Names without a slash are skipped, since they are PHP itself and its extensions."""
    return {name for name in (*_table(manifest, "require"), *_table(manifest, "require-dev")) if "/" in name}


def _folder(manifest: dict[str, Any], kind: str) -> str:
    default = "vendor" if kind == "vendor" else f"{_folder(manifest, 'vendor')}/bin"
    return str(_table(manifest, "config").get(f"{kind}-dir", default))


def _adapt_configuration(fields: dict[str, Any]) -> dict[str, Any]:
    """The editor's way of reaching Xdebug is dropped, since the broker has its own."""
    fields = {name: value for name, value in fields.items() if name != "port"}
    if isinstance(env := fields.get("env"), dict):
        fields["env"] = {name: value for name, value in env.items() if not name.startswith("XDEBUG_")}
    flags = fields.pop("runtimeArgs", None)
    if isinstance(flags, list):
        line = re.sub(r"(^| )-d ?'?xdebug\.\S+", "", shlex.join(map(str, flags)))
        if kept := shlex.split(line):
            program = fields.pop("program", None)
            fields["command"] = ["php", *kept, *([program] if program else [])]
    return fields


PHP = Language(
    name="php",
    extensions=(".php", ".phar"),
    manifests=("composer.json", *_PHPUNIT_FILES),
    configuration_types=("php",),
    commands=("php", "php[0-9]*", "composer", "phpunit", "pest", "artisan"),
    tools=choose_tools,
    executable="php",
    toolchain=Toolchain(
        "php", code=("__init__.py", "dap/__init__.py", "dap/codec.py", "languages/php/dbgp/*.py")
    ),
    adapter=XDEBUG,
    install=_plan_install,
    plan=_plan_launch,
    build=_plan_build,
    recognise=lambda text: 9 if text.startswith("<?php") else 0,
    adapt_configuration=_adapt_configuration,
    comments=("//", "#"),
)
