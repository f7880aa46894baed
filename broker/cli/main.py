"""The command line. Each command imports what it needs when it runs, so that the others start quickly."""

import os
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from broker.cli import audit, images, tokens
from broker.errors import BrokerError

app = typer.Typer(
    help="A real debugger for coding agents: sandboxed, authenticated and audited.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(tokens.app, name="token")
app.add_typer(audit.app, name="audit")
app.add_typer(images.app, name="images")


class BackendName(StrEnum):
    DOCKER = "docker"
    PROCESS = "process"


BackendOption = Annotated[
    BackendName | None,
    typer.Option(help="Where programs run. `process` needs no engine and isolates nothing."),
]


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("debug-broker"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command()
def serve(
    host: Annotated[str | None, typer.Option(help="The address to listen on (default 127.0.0.1).")] = None,
    port: Annotated[int | None, typer.Option(help="The port to listen on (default 7437).")] = None,
    backend: BackendOption = None,
    workspace: Annotated[
        list[Path] | None, typer.Option(help="A folder to offer, under its own name. Repeatable.")
    ] = None,
) -> None:
    """Run the broker."""
    import asyncio

    from broker.api import server
    from broker.logs import configure_logging
    from broker.settings import load_settings

    settings = load_settings(host=host, port=port, backend=backend and backend.value, workspaces=workspace)
    configure_logging(settings.log_level)
    asyncio.run(server.serve(settings))


@app.command()
def demo(backend: BackendOption = None) -> None:
    """Start a broker, find a bundled bug over MCP, and show the audit trail."""
    from broker.cli.demo import run_demo

    run_demo(backend and backend.value)


@app.command()
def setup(
    print_only: Annotated[bool, typer.Option("--print", help="Print the configuration.")] = False,
) -> None:
    """Print the configuration that connects an agent, with its token."""
    from broker.cli.client import print_configuration

    print_configuration()


@app.command()
def call(
    tool: Annotated[str, typer.Argument(help="A tool, such as list_workspaces.")],
    arguments: Annotated[str, typer.Argument(metavar="[JSON]", help="Its arguments; - reads stdin.")] = "{}",
    as_json: Annotated[bool, typer.Option("--json", help="Print the typed result, not the text.")] = False,
) -> None:
    """Call a tool on a running broker."""
    from broker.cli.client import call_tool

    raise typer.Exit(call_tool(tool, sys.stdin.read() if arguments == "-" else arguments, as_json))


@app.command()
def doctor() -> None:
    """Check the settings, the data folder, the engine and a real sandbox."""
    from broker.cli.doctor import run_checks

    raise typer.Exit(0 if run_checks() else 1)


@app.command()
def cleanup(
    everything: Annotated[
        bool, typer.Option("--all", help="Also remove the sandboxes of brokers that may be running.")
    ] = False,
) -> None:
    """Remove the sandboxes, networks and volumes that a stopped broker left behind."""
    from broker.cli.cleanup import clean_up

    clean_up(everything)


def main() -> None:
    try:
        app()
    except BrokerError as error:
        print(f"debug-broker: {error}", file=sys.stderr)
        sys.exit(1)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
