"""`setup --print`: configuration to paste. Only the snippet goes to stdout."""

import json
import sys
from collections.abc import Sequence
from typing import Any

from broker.cli.client import Client
from broker.cli.local import installation
from broker.cli.setup.advice import advice_for
from broker.cli.setup.config_file import ConfigFile
from broker.cli.setup.entries import Registration, connect_arguments, own_command
from broker.cli.setup.steps import shown
from broker.cli.setup.target import BrokerAddress
from broker.clients.catalog import AgentClient
from broker.clients.choices import Choices, Dialect, Via
from broker.clients.entries import NAME, entry_with_token
from broker.settings import load_settings


def show(named: Sequence[AgentClient], choices: Choices) -> None:
    dialect = choices.dialect or Dialect.NATIVE
    if named:
        for client in named:
            _show_for(client, choices, BrokerAddress.configured())
    elif choices.via is Via.CONNECT:
        command, *arguments = own_command() + connect_arguments(target := BrokerAddress.configured(), dialect)
        _show_server(
            {"command": command, "args": arguments} | ({"env": target.places} if target.places else {})
        )
        _say("Add this to your agent's MCP settings.", *_token_advice(target))
    else:
        settings = load_settings()
        token = settings.token or installation().first_token()
        url = (not settings.url and settings.public_url) or Client.configured().url
        _show_server(entry_with_token(url, dialect, token))
        _say("Add this to your agent's MCP settings. It holds a token: keep it out of git.")


def _show_for(client: AgentClient, choices: Choices, target: BrokerAddress) -> None:
    path = client.files_to_write(choices.for_user)[0]
    chosen = Registration.choose(client, path, None, choices, target)
    print(ConfigFile(path, client.servers_key).with_entry(chosen.entry()).decode(), end="", flush=True)
    advice = [*advice_for(chosen), *(_token_advice(target) if chosen.via is Via.CONNECT else [])]
    _say(f"Add this to {shown(path)}, and restart {client.title}.", *advice)


def _token_advice(target: BrokerAddress) -> list[str]:
    return ["--print saves no token: give BROKER_TOKEN to the client's command."] if target.token else []


def _show_server(server: dict[str, Any]) -> None:
    print(json.dumps({"mcpServers": {NAME: server}}, indent=2))


def _say(*lines: str) -> None:
    print(*lines, sep="\n", file=sys.stderr)
