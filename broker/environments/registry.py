"""Images from a registry, for Kubernetes, where the broker cannot build any."""

from collections.abc import Sequence

from broker.environments.contexts import source_digest
from broker.environments.images import Defaults, check_image_name
from broker.environments.shared_work import Progress
from broker.environments.toolchains import ADAPTER_FOLDER, TOOLS_TOOLCHAIN, Toolchain
from broker.errors import InvalidRequest
from broker.sandboxes.backend import Image
from broker.sandboxes.layout import TOOLS
from broker.settings import Settings

# Each Pod copies these folders. Only Python needs the rest of the tools.
_SUPERVISOR_FOLDERS = (f"{TOOLS}/runtime", f"{TOOLS}/broker")


def published_name(registry: str, toolchain: Toolchain) -> str:
    """The tag derives from the broker's own files, so a broker knows it wherever the image was built."""
    return f"{registry.rstrip('/')}/debug-broker-{toolchain.name}:{source_digest(toolchain)}"


class RegistryImages:
    """Only a node can tell whether an image exists, so a missing one is noticed when its Pod starts."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    async def is_ready(self, toolchain: Toolchain) -> bool:
        named = self._settings.kubernetes_images.keys()
        return bool(self._settings.kubernetes_registry) or {toolchain.name, TOOLS_TOOLCHAIN.name} <= named

    async def builtin(self, toolchain: Toolchain, progress: Progress) -> Image:
        name = self._name(toolchain)
        return Image(name, name, () if toolchain == TOOLS_TOOLCHAIN else self._tools(toolchain))

    async def own(self, name: str, user: str | None, toolchain: Toolchain, progress: Progress) -> Image:
        check_image_name(name)
        volumes = self._tools(toolchain)
        if toolchain != TOOLS_TOOLCHAIN:
            volumes += ((self._name(toolchain), ADAPTER_FOLDER),)
        return Image(name, f"{name} {volumes} {user}", volumes, is_foreign=True, user=user)

    async def with_packages(self, image: Image, packages: Sequence[str], progress: Progress) -> Image:
        raise InvalidRequest(
            "A broker on Kubernetes builds no images, so it cannot install `system_packages`. "
            "Push an image that has them, and name it as `image`."
        )

    async def service(self, name: str, progress: Progress) -> tuple[Image, Defaults]:
        check_image_name(name)
        volumes = tuple((self._name(TOOLS_TOOLCHAIN), folder) for folder in _SUPERVISOR_FOLDERS)
        return Image(name, name, volumes, is_foreign=True, is_service=True), Defaults()

    def _tools(self, toolchain: Toolchain) -> tuple[tuple[str, str], ...]:
        folders = (TOOLS,) if toolchain == TOOLS_TOOLCHAIN else _SUPERVISOR_FOLDERS
        return tuple((self._name(TOOLS_TOOLCHAIN), folder) for folder in folders)

    def _name(self, toolchain: Toolchain) -> str:
        if chosen := self._settings.kubernetes_images.get(toolchain.name):
            return chosen
        if not self._settings.kubernetes_registry:
            raise InvalidRequest(
                f"This broker has no {toolchain.name} image. Publish it with "
                "`debug-broker images build --registry … --push`, and set BROKER_KUBERNETES_REGISTRY."
            )
        return published_name(self._settings.kubernetes_registry, toolchain)
