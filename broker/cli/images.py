"""`debug-broker images …`"""

import re
import sys
from functools import partial
from typing import Annotated

import typer

from broker.errors import InvalidRequest, Unavailable

app = typer.Typer(help="Manage the sandbox images.", no_args_is_help=True)

_REGISTRY = re.compile(r"[a-z0-9][a-z0-9.-]*(:[0-9]+)?(/[a-z0-9]+([._-]+[a-z0-9]+)*)*/?")
_TAG = re.compile(r"\w[\w.-]{0,127}", re.ASCII)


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
    images = DockerImages(Engine(), load_settings())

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
