"""Image builds whose steps share a sandbox's network, which has only an install's proxy."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import IO

from broker.environments.contexts import pack
from broker.environments.images import INSTALLING_PACKAGES, DockerImages, packages_build
from broker.environments.jobs import NetworkJobs, Requester
from broker.environments.toolchains import TOOLS_TOOLCHAIN
from broker.outbound.upstream import Upstream
from broker.provisioning.facilities import Facilities
from broker.sandboxes.backend import Image


async def build_confined(
    images: DockerImages,
    jobs: NetworkJobs,
    requester: Requester,
    tag: str,
    pack_into: Callable[[IO[bytes]], None],
    arguments: Mapping[str, str],
    title: str,
) -> None:
    async with jobs.open(requester, await images.builtin(TOOLS_TOOLCHAIN, requester.progress), title) as job:
        proxy = {name: url for name, url in job.env.items() if name.lower().endswith("_proxy")}
        await images.build_confined(
            tag, pack_into, {**arguments, **proxy}, job.name, title, requester.progress
        )


async def with_packages(
    image: Image, packages: Sequence[str], facilities: Facilities, requester: Requester
) -> Image:
    """The image may be the project's own, so it is never given the network's proxy or its password."""
    images = facilities.images
    if not (isinstance(images, DockerImages) and Upstream.configured().proxies):
        return await images.with_packages(image, packages, requester.progress)
    tag, files = packages_build(image, packages)
    if not await images.has(tag):
        await build_confined(
            images, facilities.jobs, requester, tag, partial(pack, files, {}), {}, INSTALLING_PACKAGES
        )
    await images.keep(tag)
    return replace(image, name=tag, identity=tag)
