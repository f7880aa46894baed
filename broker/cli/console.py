"""`debug-broker console`"""

import os
import sys
from typing import Annotated

import typer

from broker.cli.client import Client
from broker.errors import InvalidRequest


def console(
    opening: Annotated[bool, typer.Option("--open/--no-open", help="Open it in your browser too.")] = True,
    url: Annotated[
        str | None, typer.Option(help="The broker's address as your browser reaches it, if that differs.")
    ] = None,
) -> None:
    """Print a link that signs you in to the web console, once."""
    import webbrowser

    from broker.settings import load_settings

    if url and not url.startswith(("http://", "https://")):
        raise InvalidRequest("--url must begin with http:// or https://, as in http://127.0.0.1:7437.")
    settings, client = load_settings(), Client.configured()
    made = client.json("POST", "console/links")
    link = (url or (not settings.url and settings.public_url) or client.url).rstrip("/") + made["path"]
    print(link, flush=True)
    print(f"It works once, within {made['seconds']} seconds.", file=sys.stderr)
    if opening and _has_browser():
        webbrowser.open(link)


def _has_browser() -> bool:
    """With no desktop, Python would start a text browser, which cannot run the page."""
    return sys.platform != "linux" or any(map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")))
