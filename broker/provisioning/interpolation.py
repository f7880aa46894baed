"""`${NAME:-default}` and its kin, as Compose and Dockerfiles fill them in."""

import io
import re
from collections.abc import Mapping

from dotenv.parser import parse_stream

from broker.errors import InvalidRequest
from broker.workspaces.names import CONFIG_FILE

_VARIABLE = re.compile(r"\$(?:(\$)|(\w+)|\{(\w+)(?:(:?)([-?+])((?:[^{}]|\{[^{}]*\})*))?\})")
_SINGLE_QUOTED = re.compile(r"[^=]*=\s*'")


def fill(text: str, variables: Mapping[str, str]) -> str:
    def value_of(found: re.Match[str]) -> str:
        dollar, bare, braced, colon, operator, word = found.groups()
        name = bare or braced
        is_set = bool(variables.get(name)) if colon else name in variables
        if operator == "?" and not is_set:
            raise InvalidRequest(
                f'It needs ${name}. Put that in .env, and `include = [".env"]` in {CONFIG_FILE}.'
            )
        if operator == ("+" if is_set else "-"):
            return fill(word, variables)
        return dollar or variables.get(name, "")

    return _VARIABLE.sub(value_of, text)


def read_env_file(text: str) -> dict[str, str]:
    variables: dict[str, str] = {}
    for line in parse_stream(io.StringIO(text)):
        if line.key and line.value is not None:
            is_literal = _SINGLE_QUOTED.match(line.original.string)
            variables[line.key] = line.value if is_literal else fill(line.value, variables)
    return variables
