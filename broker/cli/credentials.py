"""`debug-broker git-credential …`"""

import getpass
import subprocess
import sys
from pathlib import Path
from typing import Annotated
from urllib.parse import quote, urlsplit

import typer

from broker.cli.client import Client
from broker.errors import InvalidRequest
from broker.git_urls import origin_of

app = typer.Typer(help="Keep your tokens and keys for cloning private repositories.", no_args_is_help=True)

Server = Annotated[str, typer.Argument(help="A host such as github.com, or its URL; for a key, ssh://HOST.")]


@app.command("set")
def set_credential(
    server: Server,
    username: Annotated[str, typer.Option(help="If the server minds.")] = "x-access-token",
    known_hosts: Annotated[Path, typer.Option(help="For ssh: a file that has the server's own keys.")] = Path(
        "~/.ssh/known_hosts"
    ),
) -> None:
    """Store a token or an ssh key, read from stdin. It is used only to clone from that server, for you."""
    body: dict[str, object] = {"server": server}
    if (origin := origin_of(server)).startswith("ssh:"):
        if sys.stdin.isatty():
            raise InvalidRequest("Redirect the private key to stdin, as in `< ~/.ssh/deploy_key`.")
        body |= {"host_keys": _host_keys(origin, known_hosts.expanduser()), "private_key": sys.stdin.read()}
    else:
        password = getpass.getpass("Token: ") if sys.stdin.isatty() else sys.stdin.read().strip()
        body |= {"username": username, "password": password}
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


def _host_keys(origin: str, known_hosts: Path) -> list[str]:
    """ssh-keygen also finds a name that the file has only as a hash."""
    server = urlsplit(origin)
    name = f"[{server.hostname}]:{server.port}" if server.port else str(server.hostname)
    try:
        found = subprocess.run(["ssh-keygen", "-F", name, "-f", known_hosts], capture_output=True, text=True)
    except OSError:
        raise InvalidRequest("This needs ssh-keygen, from OpenSSH, to read the server's keys.") from None
    entries = [line.split() for line in found.stdout.splitlines() if line[:1] not in "#@"]
    if not entries:
        raise InvalidRequest(
            f"{known_hosts} has no key of {name}, to tell that server from another. Connect to it "
            "once with ssh, or pass --known-hosts with what `ssh-keyscan` prints, once you have checked that."
        )
    return [" ".join(entry[1:3]) for entry in entries]
