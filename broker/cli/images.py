"""`debug-broker images …`"""

import sys
from typing import Annotated

import typer

app = typer.Typer(help="Manage the sandbox images.", no_args_is_help=True)


@app.command()
def build(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[LANGUAGE]...", help="By default, all.")
    ] = None,
) -> None:
    """Build the images now, and print their names. A broker would build each on first use."""
    import asyncio

    from broker import languages
    from broker.environments.images import DockerImages
    from broker.errors import Unavailable
    from broker.logs import configure_logging
    from broker.sandboxes.docker.engine import Engine
    from broker.settings import load_settings

    chosen = [languages.named(name).toolchain for name in names or languages.LANGUAGES]
    configure_logging("warning")
    images = DockerImages(Engine(), load_settings())

    async def build_all() -> bool:
        has_failed = False
        for toolchain in dict.fromkeys(chosen):
            try:
                print((await images.builtin(toolchain, lambda step: print(step, file=sys.stderr))).name)
            except Unavailable as error:  # the others may still be had
                print(error, file=sys.stderr)
                has_failed = True
        return has_failed

    raise typer.Exit(asyncio.run(build_all()))
