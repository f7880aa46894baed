"""`debug-broker token …`"""

import sys
from typing import Annotated

import typer

from broker.auth.identity import Role
from broker.cli.local import installation

app = typer.Typer(help="Make, list and revoke tokens.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="The person or agent, as the audit log will name them.")]


@app.command()
def create(name: Name, role: Annotated[Role, typer.Option(help="What it may do.")] = Role.DEVELOPER) -> None:
    """Print a new token. It is not stored, and cannot be shown again."""
    print(installation().create_token(name, role))


@app.command("list")
def list_tokens() -> None:
    """List the tokens' names and roles."""
    for each in installation().tokens.all():
        status = f"revoked {each.revoked}" if each.revoked else "active"
        print(f"{each.name:24} {each.role:10} created {each.created}  {status}")


@app.command()
def revoke(name: Name) -> None:
    """Revoke a token, from its next request on."""
    installation(create=False).revoke_token(name)
    print(f"Revoked the token of {name}.", file=sys.stderr)


@app.command()
def show() -> None:
    """Print the admin token that the first boot made."""
    print(installation().first_token())
