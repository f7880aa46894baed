"""`debug-broker images …`"""

import getpass
import re
import sys
from enum import StrEnum
from functools import partial
from typing import Annotated

import typer

from broker.errors import InvalidRequest, Unavailable

app = typer.Typer(help="Manage the sandbox images.", no_args_is_help=True)

_REGISTRY = re.compile(r"[a-z0-9][a-z0-9.-]*(:[0-9]+)?(/[a-z0-9]+([._-]+[a-z0-9]+)*)*/?")
_TAG = re.compile(r"\w[\w.-]{0,127}", re.ASCII)


class Platform(StrEnum):
    AMD64 = "linux/amd64"
    ARM64 = "linux/arm64"


Registry = Annotated[str, typer.Argument(help="Its host, such as registry.example or docker.io.")]


@app.command()
def build(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[LANGUAGE]...", help="By default, all.")
    ] = None,
    registry: Annotated[
        str | None,
        typer.Option(help="Tag them for a cluster that pulls from here, such as registry.example/team."),
    ] = None,
    push: Annotated[bool, typer.Option("--push", help="Push them to that registry.")] = False,
    with_broker: Annotated[
        bool, typer.Option("--broker/--no-broker", help="With --registry, the broker's own image too.")
    ] = True,
    tag: Annotated[str | None, typer.Option(help="The tag of that one (default: its version).")] = None,
    platform: Annotated[
        Platform | None,
        typer.Option(help="That of the cluster's nodes. Another than the engine's is emulated."),
    ] = None,
) -> None:
    """Build the images now, and print their names. A broker on Docker would build each on first use."""
    import asyncio
    from importlib.metadata import version

    from broker import languages
    from broker.environments.images import DockerImages
    from broker.environments.registry import published_name
    from broker.environments.toolchains import TOOLS_TOOLCHAIN, Toolchain
    from broker.logs import configure_logging
    from broker.sandboxes.docker.engine import Engine
    from broker.settings import load_settings

    _check_destination(registry, push, tag)
    chosen = [languages.named(name).toolchain for name in names or languages.LANGUAGES]
    configure_logging("warning")
    engine = Engine()
    # Most clusters are amd64 and many laptops are not, so neither can be assumed.
    if registry and not platform and engine.facts.platform != Platform.AMD64:
        raise InvalidRequest(
            f"This engine is {engine.facts.platform}, and the cluster may not be. Pass --platform "
            "linux/amd64 or linux/arm64, as `kubectl get nodes -L kubernetes.io/arch` shows."
        )
    images = DockerImages(engine, load_settings(), platform and platform.value)

    async def build_sandbox(toolchain: Toolchain) -> str:
        name = local = (await images.builtin(toolchain, _progress)).name
        if registry:
            await images.publish(local, name := published_name(registry, toolchain), _progress, push=push)
        return name

    async def build_broker(registry: str) -> str:
        name = f"{registry.rstrip('/')}/debug-broker:{tag or version('debug-broker')}"
        await images.publish(await images.broker(_progress), name, _progress, push=push)
        return name

    async def build_all() -> bool:
        has_failed = False
        # In a cluster, every sandbox takes its supervisor from Python's image.
        toolchains = dict.fromkeys([TOOLS_TOOLCHAIN, *chosen] if registry else chosen)
        steps = [partial(build_broker, registry)] if registry and with_broker else []
        for step in (*steps, *(partial(build_sandbox, toolchain) for toolchain in toolchains)):
            try:
                print(await step(), flush=True)
            except Unavailable as error:  # the other images may still build
                _progress(str(error))
                has_failed = True
        return has_failed

    raise typer.Exit(asyncio.run(build_all()))


@app.command()
def login(registry: Registry, username: Annotated[str, typer.Option("--username", "-u")]) -> None:
    """Keep a password, read from stdin, for the broker to pull and push with. It goes in the data folder."""
    import asyncio

    from broker.environments.logins import Logins, check_login
    from broker.sandboxes.docker.engine import Engine, EngineRefusal
    from broker.settings import load_settings
    from broker.store.folder import DataFolder

    password = getpass.getpass() if sys.stdin.isatty() else sys.stdin.read().strip("\r\n")
    if not password:
        raise InvalidRequest("Give the password on stdin. `docker compose exec` needs -T for a pipe.")
    try:
        asyncio.run(Engine().call(lambda api: check_login(api, registry, username, password)))
    except EngineRefusal as refusal:
        raise InvalidRequest(f"Nothing was saved. Check the name and password. {refusal}") from None
    Logins(DataFolder(load_settings().data_dir)).save(registry, username, password)
    print(f"The broker pulls from {registry} as {username}.")


@app.command()
def logout(registry: Registry) -> None:
    """Forget the password for a registry."""
    from broker.environments.logins import Logins
    from broker.settings import load_settings
    from broker.store.folder import DataFolder

    Logins(DataFolder(load_settings().data_dir)).remove(registry)


def _check_destination(registry: str | None, push: bool, tag: str | None) -> None:
    if registry is None and (push or tag):
        raise InvalidRequest("--push and --tag need --registry, such as --registry registry.example/team.")
    if registry is not None and not _REGISTRY.fullmatch(registry):
        raise InvalidRequest(
            f"{registry!r} is not a registry. Give a host and perhaps a path, in lower case and "
            "with no scheme, such as registry.example/team."
        )
    if tag is not None and not _TAG.fullmatch(tag):
        raise InvalidRequest(f"{tag!r} is not a tag. Use letters, digits, dots and dashes, as in 1.2-rc1.")


def _progress(step: str) -> None:
    print(step, file=sys.stderr)
