"""Checks that the operator allows an attachment, and resolves its server or container."""

import asyncio

from broker.errors import Forbidden, InvalidRequest
from broker.outbound.allowlist import Server, allowed_server
from broker.provisioning.attachment import Attachment
from broker.provisioning.facilities import Facilities
from broker.sandboxes.backend import AttachedContainer
from broker.session.attach.processes import check_local

LABEL = "debug-broker.attach"

Permit = Server | AttachedContainer | None

_BACKENDS = {"container": "docker", "pod": "kubernetes", "pid": "process"}
_INSTEAD = {
    "docker": "Give the `container` that it runs in, or an `address`.",
    "kubernetes": "Give the `pod` that it runs in, or an `address`.",
    "process": "Give its `pid`, or an `address`.",
}


async def permit(facilities: Facilities, workspace: str, wanted: Attachment) -> Permit:
    settings = facilities.settings
    if wanted.kind == "address":
        return await allowed_server(settings, workspace, wanted.name)
    is_on, what, setting = {
        "container": (settings.attach_containers, "containers", "BROKER_ATTACH_CONTAINERS=true"),
        "pod": (bool(settings.attach_namespaces), "Pods", "BROKER_ATTACH_NAMESPACES"),
        "pid": (settings.attach_processes, "a `pid` alone", "BROKER_ATTACH_PROCESSES=true"),
        "core_file": (settings.attach_core_files, "core files", "BROKER_ATTACH_CORE_FILES=true"),
    }[wanted.kind]
    needed = _BACKENDS.get(wanted.kind, settings.backend)
    if needed != settings.backend:
        raise InvalidRequest(
            f"Attaching to {what} takes the {needed} backend and {setting}, and this broker's backend is "
            f"{settings.backend}. {_INSTEAD[settings.backend]}"
        )
    if not is_on:
        raise Forbidden(f"This broker does not attach to {what}. Its operator can set {setting}.")
    if wanted.kind == "pid":
        await asyncio.to_thread(check_local, wanted.pid or 0)
    return (
        await _labelled_container(facilities, workspace, wanted)
        if wanted.kind in ("container", "pod")
        else None
    )


def identity_of(allowed: Permit) -> str:
    if isinstance(allowed, Server):
        return f"{allowed.addresses[0]} {allowed.port}"
    return allowed.id if allowed else ""


async def _labelled_container(
    facilities: Facilities, workspace: str, wanted: Attachment
) -> AttachedContainer:
    found = await facilities.sandboxes.backend.find_container(wanted.name)
    # A missing and an unlabelled container get the same error, so a caller cannot discover hidden ones.
    if found is None or found.labels.get(LABEL) not in ("true", workspace):
        raise Forbidden(
            f"No running {wanted.kind} {wanted.name} has the label {LABEL}=true or {LABEL}={workspace}. "
            "Check the name, or ask its owner to add the label."
        )
    if found.objection:
        raise Forbidden(f"The broker does not enter the {wanted.kind} {wanted.name}: {found.objection}.")
    return found
