"""A sandbox's writable folders: plain volumes, or overlays on the volumes of its layers."""

from collections.abc import Mapping, Sequence
from typing import Any

from broker.errors import NotFound
from broker.sandboxes.backend import Image
from broker.sandboxes.docker.engine import Engine
from broker.sandboxes.layout import FOLDERS, OWN_IMAGE_VOLUME

Mount = dict[str, Any]

# An overlay's parts are mounted here as well, read-only, so that the engine makes them and keeps them while
# they are in use. Our images have `upper-N` folders there, whose owner becomes that of the overlay's root.
_PARTS = "/opt/debug-layers"
# Without these, renaming a folder fails, and setting a file's time copies it.
_OVERLAY_OPTIONS = "redirect_dir=on,metacopy=on"


async def writable_mounts(
    engine: Engine, container: str, image: Image, layers: Sequence[str], labels: Mapping[str, str]
) -> list[Mount]:
    """`layers` has the names that the containers of the image's layers had."""

    def volume(target: str, name: str = "", **options: object) -> Mount:
        return {
            "Type": "volume",
            "Source": name,
            "Target": target,
            "VolumeOptions": {"Labels": labels, **options},
        }

    mounts = [volume("/tmp")]
    folders = [OWN_IMAGE_VOLUME] if image.is_foreign else [FOLDERS["workspace"], FOLDERS["home"]]
    for number, folder in enumerate(folders):
        if not layers:
            mounts.append(volume(folder, f"{container}-{number}" if image.is_layer else ""))
            continue
        lowers = [f"{layer}-{number}" for layer in reversed(layers)]
        paths = [await _path_of(engine, lower) for lower in lowers]
        upper, work = (f"{container}-{part}-{number}" for part in ("upper", "work"))
        options = (
            f"lowerdir={':'.join(paths)},upperdir={paths[0].replace(lowers[0], upper)},"
            f"workdir={paths[0].replace(lowers[0], work)},{_OVERLAY_OPTIONS}"
        )
        driver = {"Name": "local", "Options": {"type": "overlay", "device": "overlay", "o": options}}
        parts = {f"upper-{number}": upper, f"work-{number}": work}
        parts |= {f"lower-{number}-{depth}": lower for depth, lower in enumerate(lowers)}
        mounts += [volume(f"{_PARTS}/{place}", name) | {"ReadOnly": True} for place, name in parts.items()]
        mounts.append(volume(folder, DriverConfig=driver, NoCopy=True))
    return mounts


async def create_named(engine: Engine, container: str, mounts: Sequence[Mount]) -> list[Mount]:
    """Podman gives no labels to a volume that it makes for a container, so they are made beforehand."""
    named: list[Mount] = [mount | {"Source": f"{container}-{number}"} for number, mount in enumerate(mounts)]

    def create(api: Any) -> None:
        for mount in named:
            api.create_volume(mount["Source"], labels=dict(mount["VolumeOptions"]["Labels"]))

    await engine.call(create)
    return named


async def _path_of(engine: Engine, volume: str) -> str:
    found = await engine.call_if_present(lambda api: api.inspect_volume(volume))
    if found is None:
        raise NotFound(f"The volume {volume} has been removed.")
    return str(found["Mountpoint"])
