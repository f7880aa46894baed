"""tox makes environments of its own, which takes the network. So the install has it make them ahead."""

import posixpath
import shlex

from broker.languages.base import Project


def with_options(command: tuple[str, ...], *options: str) -> tuple[str, ...]:
    end = command.index("--") if "--" in command else len(command)
    return *command[:end], "--develop", "--skip-missing-interpreters=true", *options, *command[end:]


def install_steps(project: Project) -> list[str]:
    command = project.entry.command
    if not command or posixpath.basename(command[0]) != "tox":
        return []
    words = with_options(("tox", *command[1:]), "--notest")
    return ['"$DEBUG_UV" pip install tox', shlex.join(words[: words.index("--notest") + 1])]
