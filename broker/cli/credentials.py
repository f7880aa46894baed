"""`debug-broker git-credential …`"""

import getpass
import sys
from typing import Annotated
from urllib.parse import quote

import typer

from broker.cli.client import Client

app = typer.Typer(help="Keep your tokens for cloning private repositories.", no_args_is_help=True)

Server = Annotated[str, typer.Argument(help="A host such as github.com, or its URL.")]


@app.command("set")
def set_credential(
    server: Server, username: Annotated[str, typer.Option(help="If the server minds.")] = "x-access-token"
) -> None:
    """Store a token, read from stdin. It is used only to clone from that server, for you."""
    password = getpass.getpass("Token: ") if sys.stdin.isatty() else sys.stdin.read().strip()
    body = {"server": server, "username": username, "password": password}
    print(f"Stored a credential for {Client.configured().json('PUT', 'git-credentials', body)['server']}.")


@app.command("list")
def list_credentials() -> None:
    """List the servers that you have a credential for."""
    for server in Client.configured().json("GET", "git-credentials")["servers"]:
        print(server)


@app.command()
def remove(server: Server) -> None:
    """Forget your credential for a server."""
    Client.configured().send("DELETE", f"git-credentials?server={quote(server, safe='')}")
