"""Writes the tool and settings references from the code. Run by `make docs`."""

import json
from pathlib import Path
from typing import Any

from broker.api.schemas import input_schema
from broker.settings import Settings
from broker.settings.kinds import GIB, MIB
from broker.tools.registry import TOOLS

_NOTICE = "<!-- Written by `make docs`. Change the code, not this file. -->"
_USUAL_SETTINGS = (
    "projects", "projects_dir", "workspaces", "url", "token", "port", "host", "public_url", "backend",
    "data_dir", "mirrors", "sandbox_memory_bytes",
)  # fmt: skip


def _type(schema: dict[str, Any]) -> str:
    if "enum" in schema:
        return ", ".join(f"`{choice}`" for choice in schema["enum"])
    if schema["type"] == "array":
        return "list of " + {"object": "[breakpoints](#a-breakpoint)"}.get(schema["items"]["type"], "strings")
    return str(schema["type"])


def _arguments(schema: dict[str, Any]) -> list[str]:
    rows = []
    for name, value in schema["properties"].items():
        default = f"`{json.dumps(value['default'])}`" if "default" in value else ""
        need = "required" if name in schema.get("required", []) else default
        rows.append(f"| `{name}` | {_type(value)} | {need} | {value.get('description', '')} |")
    return ["| Argument | Type | Default | |", "|---|---|---|---|", *rows] if rows else ["No arguments."]


def _tools() -> list[str]:
    lines = [
        "# Tool reference",
        "",
        "Every tool is served over MCP at `/mcp`, and over REST at `POST /api/v1/tools/{name}`.",
        "[Debugging](debugging.md) explains how they behave together.",
    ]
    for tool in TOOLS.values():
        lines += ["", f"## {tool.name}", "", f"{tool.description} Needs the {tool.role} role.", ""]
        lines += _arguments(input_schema(tool))
    breakpoint = input_schema(TOOLS["set_breakpoints"])["properties"]["breakpoints"]["items"]
    return [*lines, "", "## A breakpoint", "", *_arguments(breakpoint)]


def _default(name: str, value: object) -> str:
    if isinstance(value, int) and name.endswith("_bytes") and value % MIB == 0:
        return f"`{value}` ({value // GIB} GiB)" if value >= GIB else f"`{value}` ({value // MIB} MiB)"
    return "" if value in (None, [], {}) else f"`{value}`"


def _settings() -> list[str]:
    lines = [
        "# Settings reference",
        "",
        "A flag wins over a variable, and a variable over the TOML file that `BROKER_CONFIG` names. In the",
        "file, a setting goes by its name in lower case, without `BROKER_`. In a variable, a list is",
        "separated by commas. Under compose, put variables in a file named `.env` beside `compose.yaml`.",
        "A request that passes a limit is refused, with the name of the setting.",
    ]
    rest = [name for name in Settings.model_fields if name not in _USUAL_SETTINGS]
    for title, names in (("The usual ones", _USUAL_SETTINGS), ("All the others", rest)):
        lines += ["", f"## {title}", "", "| Variable | Default | |", "|---|---|---|"]
        for name in names:
            field = Settings.model_fields[name]
            default = "" if field.default_factory else _default(name, field.default)
            lines.append(f"| `BROKER_{name.upper()}` | {default} | {field.description} |")
    return lines


def pages() -> dict[str, str]:
    made = {"tools.md": _tools(), "settings.md": _settings()}
    return {name: "\n".join([_NOTICE, *lines, ""]) for name, lines in made.items()}


if __name__ == "__main__":
    for name, text in pages().items():
        (Path(__file__).parent.parent / "docs" / name).write_text(text)
