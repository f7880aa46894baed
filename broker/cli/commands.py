"""The command line. Each command imports what it needs when it runs, so that the others start quickly."""

import os
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer

from broker.cli import audit, backup, credentials, images, key, tokens
from broker.cli.client import Client, Refused
from broker.cli.console import console
from broker.cli.explain import explain
from broker.cli.setup.command import setup
from broker.clients.choices import Dialect
from broker.errors import InvalidRequest

app = typer.Typer(
    help="A real debugger for coding agents: sandboxed, authenticated and audited.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(tokens.app, name="token")
app.add_typer(audit.app, name="audit")
app.add_typer(images.app, name="images")
app.add_typer(key.app, name="key")
app.add_typer(credentials.app, name="git-credential")


class BackendName(StrEnum):
    DOCKER = "docker"
    KUBERNETES = "kubernetes"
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
    host: Annotated[str | None, typer.Option(help="The address to listen on (default localhost).")] = None,
    port: Annotated[int | None, typer.Option(help="The port to listen on (default 7437).")] = None,
    backend: BackendOption = None,
    workspace: Annotated[
        list[Path] | None, typer.Option(help="A folder to offer, under its own name. Repeatable.")
    ] = None,
) -> None:
    """Run the broker."""
    import uvloop

    from broker.api import server
    from broker.logs import configure_logging
    from broker.settings import load_settings

    settings = load_settings(host=host, port=port, backend=backend and backend.value, workspaces=workspace)
    configure_logging(settings.log_level)
    uvloop.run(server.serve(settings))


@app.command()
def demo(backend: BackendOption = None) -> None:
    """Start a broker, find a bundled bug over MCP, and show the audit trail."""
    from broker.cli.demo import run_demo

    run_demo(backend and backend.value)


app.command()(explain)
app.command()(setup)
app.command()(backup.backup)
app.command()(backup.restore)
app.command()(console)


@app.command()
def connect(
    dialect: Annotated[Dialect, typer.Option(help="Whose tools to serve.")] = Dialect.NATIVE,
    url: Annotated[str | None, typer.Option(help="The broker's address, in place of BROKER_URL.")] = None,
    backend: BackendOption = None,
    folder: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="The one folder to sync (default: the current one)."),
    ] = None,
    syncing: Annotated[
        bool, typer.Option("--sync/--no-sync", help="Turn it off if the broker has the folder itself.")
    ] = True,
) -> None:
    """Serve MCP on stdio, keeping this folder synced. With no broker configured, it starts one."""
    from broker.cli.connect.auto_sync import AutoSync
    from broker.cli.connect.discovery import BrokerDiscovery
    from broker.cli.connect.relay import Relay
    from broker.settings import load_settings

    discovery = BrokerDiscovery(load_settings(url=url, backend=backend and backend.value))
    auto_sync = AutoSync((folder or Path()).resolve(), is_only=bool(folder), is_on=syncing)
    Relay(discovery, auto_sync, None if dialect is Dialect.NATIVE else dialect.value).run()


@app.command()
def dap(
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help="Listen on this loopback port, for editors that have its key."),
    ] = None,
    url: Annotated[str | None, typer.Option(help="The broker's address, in place of BROKER_URL.")] = None,
    folder: Annotated[
        Path, typer.Option(exists=True, file_okay=False, help="Your copy of the workspace.")
    ] = Path(),
    syncing: Annotated[
        bool, typer.Option("--sync/--no-sync", help="Upload the folder before each launch.")
    ] = True,
) -> None:
    """Be an editor's debug adapter, on stdio: join an agent's session, or launch one."""
    from broker.cli.dap.listeners import serve_port, serve_stdio
    from broker.cli.dap.relay import Options

    options = Options(url, folder, syncing)
    serve_stdio(options) if port is None else serve_port(options, port)


@app.command()
def sync(
    folder: Annotated[Path, typer.Argument(help="The project's root.")] = Path(),
    name: Annotated[str | None, typer.Option(help="The workspace's name (default: the folder's).")] = None,
    delete: Annotated[bool, typer.Option("--delete", help="Remove the broker's copy instead.")] = False,
) -> None:
    """Upload a folder as a workspace of your own. Run it again after an edit: it sends only what changed."""
    from broker.cli import sync as syncing

    if delete:
        name = name or syncing.workspace_name(folder)
        Client.configured().send("DELETE", f"workspaces/{quote(name, safe='')}")
        print(f"Deleted the broker's copy of {name}.")
    else:
        print(syncing.sync(Client.configured(), folder, name))


@app.command()
def call(
    tool: Annotated[str, typer.Argument(help="A tool, such as list_workspaces.")],
    arguments: Annotated[str, typer.Argument(metavar="[JSON]", help="Its arguments; - reads stdin.")] = "{}",
    as_json: Annotated[bool, typer.Option("--json", help="Print the typed result, not the text.")] = False,
) -> None:
    """Call a tool on a running broker."""
    body = sys.stdin.buffer.read() if arguments == "-" else os.fsencode(arguments)
    headers = {"Accept": "application/json" if as_json else "text/plain", "Content-Type": "application/json"}
    try:
        print(Client.configured().send("POST", f"tools/{quote(tool, safe='')}", body, headers).decode())
    except Refused as refusal:
        if not as_json and refusal.status != 422:  # that status comes with the usual result
            raise
        print(refusal.body.decode())
        raise typer.Exit(1) from None


@app.command()
def share(
    session: Annotated[str, typer.Argument(help="One of your sessions.")],
    user: Annotated[str | None, typer.Argument(help="Who may join it. With none, list them.")] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Shut them out instead.")] = False,
) -> None:
    """Let another user into a session, to do what their role allows."""
    if remove and not user:
        raise InvalidRequest("Name the user to remove.")
    path = f"sessions/{quote(session, safe='')}/shares" + (f"/{quote(user, safe='')}" if user else "")
    shares = Client.configured().json(("DELETE" if remove else "PUT") if user else "GET", path)
    print(f"{session} is shared with {', '.join(shares['users']) or 'nobody'}.")


@app.command()
def doctor() -> None:
    """Check this machine, the settings, the data folder, the engine and a real sandbox."""
    from broker.cli.doctor.command import run_checks

    raise typer.Exit(0 if run_checks() else 1)


@app.command()
def cleanup(
    everything: Annotated[
        bool, typer.Option("--all", help="Also remove the sandboxes of brokers that may be running.")
    ] = False,
    after_down: Annotated[
        str | None,
        typer.Option(
            metavar="SERVICE", help="Under compose: only this project's, if that broker is removed."
        ),
    ] = None,
    watch: Annotated[str | None, typer.Option(hidden=True)] = None,
) -> None:
    """Remove the sandboxes, networks and volumes that a stopped broker left behind."""
    from broker.cli.cleanup import clean_up

    clean_up(everything, after_down, watch)
