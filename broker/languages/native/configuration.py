"""launch.json as the C/C++ extension, CodeLLDB, lldb-dap and Native Debug write it."""

import re
from typing import Any

_RENAMED = {
    "stopAtEntry": "stopOnEntry",
    "stopAtBeginningOfMainSubprogram": "stopOnEntry",
    "arguments": "args",
}
_BUILT_FROM_THE_OPEN_FILE = re.compile(r"\$\{fileBasenameNoExtension\}(\.\w+)?$")


def adapt_configuration(given: dict[str, Any]) -> dict[str, Any]:
    fields = {_RENAMED.get(name, name): value for name, value in given.items()}
    if "program" not in fields and "target" in fields:
        fields["program"] = fields.pop("target")
    if isinstance(fields.get("env"), list):
        fields["env"] = dict(name.partition("=")[::2] for name in fields["env"])
    if "environment" in fields:
        fields["env"] = {
            variable["name"]: variable["value"] for variable in fields.pop("environment")
        } | fields.get("env", {})
    if "cargo" in fields:
        fields.pop("program", None)
        fields["command"] = _cargo_command(fields.pop("cargo"))
    elif program := fields.pop("program", None):
        # The editor's build task is not run, so the program is built here: from its source, or by its name.
        if _BUILT_FROM_THE_OPEN_FILE.search(program):
            fields["program"] = "${file}"
        else:
            fields["module"] = re.sub(r"^\$\{(workspace\w+|cwd)\}[/\\]", "", program)
    return fields


def _cargo_command(cargo: Any) -> list[str]:
    """CodeLLDB has cargo build the program, and runs it itself."""
    verb, *rest = cargo if isinstance(cargo, list) else cargo["args"]
    wanted = {} if isinstance(cargo, list) else cargo.get("filter", {})
    rest = [word for word in rest if word != "--no-run"]
    is_chosen = any(re.match("--(lib|bin|example|test|bench)", word) for word in rest)
    if not is_chosen and wanted.get("kind") in ("bin", "example", "test") and "name" in wanted:
        rest.insert(0, f"--{wanted['kind']}={wanted['name']}")
    return ["cargo", "run" if verb == "build" else verb, *rest]
