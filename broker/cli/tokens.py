"""`debug-broker token …`"""

import json
import sys
from dataclasses import asdict
from typing import Annotated, Any
from urllib.parse import quote

import typer

from broker.auth.identity import Role
from broker.auth.restrictions import Restrictions, parse_expiry
from broker.cli.client import Client
from broker.cli.local import installation

app = typer.Typer(help="Make, list and revoke tokens.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="The person or agent, as the audit log will name them.")]
Remote = Annotated[
    bool,
    typer.Option("--remote", help="Ask the broker at BROKER_URL, as an admin, in place of the data folder."),
]


@app.command()
def create(
    name: Name,
    role: Annotated[Role, typer.Option(help="What it may do.")] = Role.DEVELOPER,
    expires: Annotated[
        str | None, typer.Option(help="A duration such as 12h or 30d, or a date or time (default: never).")
    ] = None,
    workspace: Annotated[
        list[str] | None,
        typer.Option(help="A workspace that it may use, or a pattern. Repeatable (default: all)."),
    ] = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Show it no value unless it asks for that by name.")
    ] = False,
    remote: Remote = False,
) -> None:
    """Print a new token. It is not stored, and cannot be shown again."""
    workspaces = tuple(workspace) if workspace else None
    if remote:
        limits = {"expires": expires, "workspaces": workspaces, "inspection": "strict" if strict else None}
        print(Client.configured().json("POST", "tokens", {"name": name, "role": role, **limits})["token"])
    else:
        restrictions = Restrictions(None if expires is None else parse_expiry(expires), workspaces, strict)
        print(installation().create_token(name, role, restrictions=restrictions))


@app.command("list")
def list_tokens(
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON Lines.")] = False, remote: Remote = False
) -> None:
    """List the tokens' names, roles and limits."""
    if remote:
        found = Client.configured().json("GET", "tokens")["tokens"]
    else:
        found = [asdict(info) for info in installation().tokens.all()]
    for token in found:
        status = f"revoked {token['revoked']}" if token["revoked"] else token["status"]
        print(json.dumps(token) if as_json else _line(token, f"created {token['created']}", status))


@app.command()
def revoke(name: Name, remote: Remote = False) -> None:
    """Revoke a token, and end the requests that it has open."""
    if remote:
        Client.configured().send("DELETE", f"tokens/{quote(name, safe='')}")
    else:
        installation(create=False).revoke_token(name)
    print(f"Revoked the token of {name}.", file=sys.stderr)


@app.command()
def show() -> None:
    """Print the admin token that the first boot made."""
    print(installation().first_token())


@app.command()
def whoami() -> None:
    """Print the name, role and limits that the broker knows you by."""
    print(_line(Client.configured().json("GET", "whoami")))


def _line(identity: dict[str, Any], *facts: str) -> str:
    limits = [
        f"expires {identity['expires']}" if identity["expires"] else "",
        ""
        if identity["workspaces"] is None
        else f"workspaces {','.join(identity['workspaces']) or '(none)'}",
        "strict" if identity["inspection"] == "strict" else "",
    ]
    rest = "  ".join(filter(None, [*facts, *limits]))
    return f"{identity['name']:24} {identity['role'] or '-':10} {rest}".rstrip()
