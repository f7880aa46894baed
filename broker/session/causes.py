"""Why a run could not start, by the line of its output that says so, and what to try."""

import re
from dataclasses import dataclass

from broker.workspaces.names import CONFIG_FILE

_LONGEST_CAUSE = 240
_PACKAGE = 'put Debian\'s package for {0} in {file}, as `system_packages = ["{1}"]`'
# What the project's surroundings lack, the surest first. `{0}` is the pattern's group, and `{1}` a package.
_LACKS = (
    (r"fatal error: ([\w+-]+)[\w/.+-]*: No such file", _PACKAGE, "lib{}-dev"),
    (r"Could NOT find (\w+)", _PACKAGE, "lib{}-dev"),
    (r"""(?:Dependency|[Pp]ackage) ["']([\w+.-]+)["'].* not found""", _PACKAGE, "lib{}-dev"),
    (r"cannot find -l([\w+-]+)", _PACKAGE, "lib{}-dev"),
    (r"lib([\w+-]+)\.so[.\d]*: cannot open shared object", _PACKAGE, "lib{}-dev"),
    (r"(?:sh: \d+: |(?=\S+: command ))([\w.+-]+): (?:command )?not found", _PACKAGE, "{}"),
    (
        r"ModuleNotFoundError: No module named '(\w+)",
        'give the commands that install it in {file}, as `install = ["uv pip install -e . pytest {0}"]`',
        "",
    ),
    (
        r"(?:Cannot find (?:module|package)|Failed to resolve (?:import|entry for package)) ['\"]([^'\"]+)",
        'if the project has to be built first, put `build = ["npm run build"]` in {file}',
        "",
    ),
    (
        r"settings are not configured()",
        'pass `env` with "DJANGO_SETTINGS_MODULE=<the settings\' module>"',
        "",
    ),
    (
        r"(?:Connection refused|connection refused|ECONNREFUSED|could not translate host name)()",
        'name the services of the compose file that it needs in {file}, as `services = ["db"]`',
        "",
    ),
    (
        r"(?:Temporary failure in name resolution|Could not resolve host|EAI_AGAIN|UnknownHostException)()",
        'a program has no network: download what it needs in {file}, as `install = ["curl -O …"]`',
        "",
    ),
    (r"KeyError: '([A-Z][A-Z_\d]+)'", 'if that is a variable, pass `env` with "{0}=…"', ""),
)
# How tools begin the line that says what went wrong.
_ERROR = re.compile(
    r"\berror(\[\w+\]| \w+\d+)?:|^\s*(E\s+)?[\w.]+(Error|Exception):|^\s*\N{MULTIPLICATION SIGN} "
    r"|^\[ERROR\] (?!COMPILATION|$)|ERR_PNPM_|No rule to make target"
    r"|^npm (error|ERR!) (?!code)|^CMake Error|\bERROR[: ]|undefined reference to|^\S+\.go:\d+:\d+: |^e: "
)


@dataclass(frozen=True)
class Cause:
    line: str
    advice: str | None = None


def find_cause(output: str) -> Cause | None:
    lines = [line[:1000] for line in output.splitlines()]
    for pattern, advice, package in _LACKS:
        for line in lines:
            if found := re.search(pattern, line):
                name = package.format(found[1].lower().removeprefix("lib"))
                return Cause(_tidy(line), "to go on, " + advice.format(found[1], name, file=CONFIG_FILE))
    return next((Cause(_tidy(line)) for line in lines if _ERROR.search(line)), None)


def _tidy(line: str) -> str:
    return " ".join(line.removeprefix("E ").split())[:_LONGEST_CAUSE]
