"""Reads a client's file without the code under test."""

import json
import re
import tomllib

from tests.clients.machine import FILES

_STRING = r'("(?:\\.|[^"\\])*")'


def parse_jsonc(text):
    text = re.sub(rf"{_STRING}|//[^\r\n]*|/\*.*?\*/", lambda match: match[1] or " ", text, flags=re.DOTALL)
    return json.loads(
        re.sub(rf"{_STRING}|(?<![,{{\[\s])\s*,(?=\s*[}}\]])", lambda match: match[1] or "", text)
    )


def settings_in(path):
    text = path.read_bytes().decode("utf-8-sig", errors="replace")
    return tomllib.loads(text) if path.suffix == ".toml" else parse_jsonc(text)


def entry_of(machine, client):
    return settings_in(machine.file(client))[FILES[client][1]]["debug-broker"]


def holds_in_order(whole, part):
    """Whether `whole` is `part` with only insertions."""
    remaining = iter(whole)
    return all(char in remaining for char in part)
