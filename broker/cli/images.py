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
    from broker.logs import configure_logging
    from broker.sandboxes.docker.engine import Engine
    from broker.settings import load_settings

    toolchains = dict.fromkeys(languages.named(name).toolchain for name in names or languages.LANGUAGES)
    configure_logging("warning")
    images = DockerImages(Engine(), load_settings().base_image)
    for toolchain in toolchains:
        print(asyncio.run(images.builtin(toolchain, lambda step: print(step, file=sys.stderr))).name)
