import itertools
import re
from contextlib import ExitStack

import pytest

from broker.api.dialects import DIALECTS
from broker.tools.registry import TOOLS
from tests.support.agent import connect, on_stdio

_users = itertools.count(1)

every_transport = pytest.mark.parametrize("transport", ["http", "sse", "stdio"])

CART = """
    import sys
    from dataclasses import dataclass
    from decimal import Decimal

    RATE = 2

    @dataclass
    class Item:
        name: str
        price: int

    def scaled(price):
        return price * RATE  # @scale

    def total(items):
        subtotal = 0
        for item in items:
            subtotal += scaled(item.price)  # @add
        return subtotal  # @done

    if __name__ == "__main__":
        fee = Decimal("1.50")
        print("total", total([Item("oolong", 4), Item("sencha", 3)]), *sys.argv[1:])  # @main
"""


@pytest.fixture
def broker(process_broker):
    return process_broker


@pytest.fixture
def transport():
    return "http"


@pytest.fixture
def token(broker):
    """Saved breakpoints are a user's, so each test has a user of its own."""
    return broker.cli("token", "create", f"dialects{next(_users)}").stdout.strip()


@pytest.fixture
def agent(request, broker, project, token, transport, tmp_path):
    dialect = request.module.DIALECT
    project.write(CART)
    with ExitStack() as stack:
        if transport == "stdio":
            env = {"BROKER_URL": broker.url, "BROKER_TOKEN": token, "XDG_CACHE_HOME": str(tmp_path)}
            opening = on_stdio(project.root, env, "--dialect", dialect, project=project)
        else:
            opening = connect(
                broker, project, token, path=f"/mcp/{dialect}" + ("/sse" if transport == "sse" else "")
            )
        connected = stack.enter_context(opening)
        _refuse_advice_that_cannot_be_followed(connected, dialect)
        yield connected
        stack.enter_context(connect(broker, token=token)).stop_all()


def _refuse_advice_that_cannot_be_followed(agent, dialect):
    lacking = "|".join(name for name in TOOLS if "_" in name and name not in DIALECTS[dialect].tools)
    attempt = agent.attempt

    def checked(tool, /, **arguments):
        text, is_error = attempt(tool, **arguments)
        assert not re.search(rf"\b({lacking})\b(?!.*\(at /mcp\))", text), text
        return text, is_error

    agent.attempt = checked


def signatures(agent):
    """Each tool's arguments, with a star on those that are required."""
    schemas = {tool.name: tool.input_schema for tool in agent.portal.call(agent.client.list_tools).tools}
    return {
        name: " ".join(
            sorted(key + ("*" if key in schema.get("required", ()) else "") for key in schema["properties"])
        )
        for name, schema in schemas.items()
    }
