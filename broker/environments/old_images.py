"""Removes the images that brokers have built and no longer use.

Several brokers may share an engine. Each renews the tags that it uses, and the engine notes when that was.
"""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

from docker.errors import APIError

from broker.sandboxes.docker.container import TOOLS_LABEL

RENEWAL_SECONDS = 600
_REPLACED_SECONDS = 6 * RENEWAL_SECONDS
# The images of a build's earlier stages, and the broker's own, have this label. They lose their tags.
_BUILT_LABEL = "debug-broker.built"
_TAG = re.compile(r"debug-broker-([a-z]+):[0-9a-f]{12,16}")
_DERIVED = ("packages", "devcontainer")


def renew(api: Any, tag: str) -> bool:
    """Returns whether the image is there."""
    with suppress(APIError):
        return bool(api.tag(tag, *tag.split(":")))
    return False


def remove_old(api: Any, current: Mapping[str, str], unused_seconds: float, now: float) -> list[str]:
    """`current` has this broker's tag for each toolchain. Returns the tags that were removed."""
    replaced = {name for name, tag in current.items() if renew(api, tag)}
    kinds = {*current, *_DERIVED}
    # Podman puts a registry before every name.
    tags = [
        tag.removeprefix("docker.io/library/")
        for image in api.images("debug-broker-*")
        for tag in image["RepoTags"] or ()
    ]
    found = {tag: match[1] for tag in tags if (match := _TAG.fullmatch(tag)) and match[1] in kinds}
    removed: list[str] = []
    gone_layers: list[list[str]] = []
    for tag, kind in sorted(found.items(), key=lambda item: item[1] in _DERIVED):
        # The engine refuses to remove an image that a container has, and another broker may be quicker.
        with suppress(APIError):
            image = api.inspect_image(tag)
            layers = image["RootFS"]["Layers"]
            # Until its successor is built, an image's layers make that build quick.
            is_replaced = kind in replaced or any(layers[: len(base)] == base for base in gone_layers)
            # Podman does not note the time, and gives the year 1. There an image goes by its age.
            renewed = image.get("Metadata", {}).get("LastTagTime", "0")
            idle = now - datetime.fromisoformat(renewed if renewed > "1" else image["Created"]).timestamp()
            longest = _REPLACED_SECONDS if is_replaced and renewed > "1" else unused_seconds
            if tag not in current.values() and idle > longest:
                api.remove_image(tag)
                removed.append(tag)
                gone_layers.append(layers)
    _remove_tools(api, set(tags) - set(removed))
    with suppress(APIError):
        api.prune_images({"dangling": True, "label": _BUILT_LABEL, "until": "24h"})
    return removed


def _remove_tools(api: Any, tags: Collection[str]) -> None:
    for volume in api.volumes(filters={"label": TOOLS_LABEL, "dangling": True})["Volumes"] or []:
        source = volume["Labels"][TOOLS_LABEL]
        if source not in tags and not api.images(source):
            with suppress(APIError):
                api.remove_volume(volume["Name"])
