"""A launch.json configuration of the Go extension, in the common fields."""

import posixpath
import shlex
from typing import Any

from broker.errors import InvalidRequest


def adapt_configuration(given: dict[str, Any]) -> dict[str, Any]:
    fields = dict(given)
    mode, program = fields.pop("mode", "auto"), fields.get("program")
    if fields.get("request", "launch") != "launch" or not program:
        return fields
    if mode not in ("auto", "debug", "test", "exec"):
        raise InvalidRequest(f"{given.get('name')!r} has the mode {mode!r}; use auto, debug, test or exec.")
    # The extension runs a program in its own folder.
    is_file = mode == "exec" or program.endswith(".go")
    folder = "${fileDirname}" if program == "${file}" else posixpath.dirname(program) if is_file else program
    fields.setdefault("cwd", folder or ".")
    flags = fields.pop("buildFlags", None) if mode != "exec" else None
    if flags:
        target = folder if mode == "test" else program
        target = target if target.startswith(("$", "/")) else posixpath.join("${workspaceFolder}", target)
        words = shlex.split(flags) if isinstance(flags, str) else flags
        fields["command"] = ["go", "test" if mode == "test" else "run", *words, target]
        del fields["program"]
    elif mode == "test":
        fields["test"] = fields.pop("program")
    return fields
