"""A sandbox as an ephemeral container, in the process namespace of another Pod's container. No I/O.

An ephemeral container cannot add a volume. So a second one, from the supervisor's image, copies the tools
into it through /proc, and exits. They are pushed, so that nothing is ever read from the Pod's own processes.
"""

import json
import re
from collections.abc import Mapping
from typing import NamedTuple

from lightkube.resources.core_v1 import Pod

from broker.errors import InvalidRequest
from broker.sandboxes.backend import AttachedContainer, Image
from broker.sandboxes.kubernetes.cluster import Manifest
from broker.sandboxes.kubernetes.manifests import NAME_ANNOTATION
from broker.sandboxes.kubernetes.status import PodState, is_leaving, trouble
from broker.sandboxes.layout import FOLDERS, LINK_PORT, SIDECAR_CAPABILITIES, SUPERVISOR, TOOLS
from broker.settings import Settings
from broker.supervisor.pod import IDENTITY_VARIABLE

_NAME = re.compile(r"([a-z0-9-]{1,63})/([a-z0-9][a-z0-9.-]{0,252})(?:/([a-z0-9-]{1,63}))?")
_DEFAULT_CONTAINER = "kubectl.kubernetes.io/default-container"
# Nobody can remove an ephemeral container, so one that the broker never reaches must end by itself.
_SILENCE_SECONDS = 120
_AWAIT_TOOLS = f"""
for _ in $(seq "$SECONDS_ALLOWED"0); do [ -e {TOOLS}/copied ] && exec "$@"; sleep 0.1; done
echo "The broker's tools did not arrive."; exit 1"""
_COPY_TOOLS = f"""
for _ in $(seq "$SECONDS_ALLOWED"0); do
    for words in $(grep -lsxz "$SIDECAR" /proc/[0-9]*/cmdline); do
        root=${{words%cmdline}}root
        [ -d "$root/opt/debug-adapter" ] || continue
        mkdir -p "$root{TOOLS}"
        cp -a -t "$root{TOOLS}" "$@"
        exec touch "$root{TOOLS}/copied"
    done
    sleep 0.1
done
exit 1"""


class SidecarPlace(NamedTuple):
    namespace: str
    pod: str
    container: str
    # The uid tells this Pod from a later one of the same name.
    uid: str = ""

    @classmethod
    def named(cls, given: str) -> "SidecarPlace":
        if not (found := _NAME.fullmatch(given)):
            raise InvalidRequest("`pod` is of the form namespace/pod, or namespace/pod/container.")
        return cls(found[1], found[2], found[3] or "")


def container_in(pod: Pod | None, place: SidecarPlace) -> AttachedContainer | None:
    if not (pod and pod.metadata and pod.spec and pod.status) or is_leaving(pod):
        return None
    notes = pod.metadata.annotations or {}
    name = place.container or notes.get(_DEFAULT_CONTAINER) or pod.spec.containers[0].name
    statuses = pod.status.containerStatuses or []
    if not any(status.name == name and status.state and status.state.running for status in statuses):
        return None
    objection = None
    if NAME_ANNOTATION in notes:
        objection = "it is a sandbox"
    elif pod.spec.hostPID or pod.spec.hostNetwork:
        objection = "it shares its node's processes or network"
    found = place._replace(container=name, uid=pod.metadata.uid or "")
    return AttachedContainer("/".join(found), pod.metadata.labels or {}, objection)


def addition(
    settings: Settings,
    place: SidecarPlace,
    name: str,
    image: Image,
    options: Mapping[str, object],
    identity: str,
) -> Manifest:
    """A strategic merge patch. The API server refuses it if the uid is not the Pod's."""

    def container(name: str, image: str, command: list[str], env: Mapping[str, str]) -> Manifest:
        variables = {**env, "SECONDS_ALLOWED": str(round(settings.kubernetes_start_seconds))}
        return {
            "name": name,
            "image": image,
            "imagePullPolicy": settings.kubernetes_pull_policy,
            "targetContainerName": place.container,
            # Kubernetes fills in $(NAME), and halves $$.
            "command": [word.replace("$", "$$") for word in command],
            "env": [{"name": key, "value": value} for key, value in variables.items()],
            "terminationMessagePolicy": "FallbackToLogsOnError",
            "securityContext": {
                "runAsNonRoot": False,
                "runAsUser": 0,
                "runAsGroup": 0,
                "allowPrivilegeEscalation": False,
                "capabilities": {"drop": ["ALL"], "add": list(SIDECAR_CAPABILITIES)},
                "seccompProfile": {"type": "RuntimeDefault"},
            },
        }

    arguments = json.dumps({**options, **FOLDERS, "port": LINK_PORT, "silence_seconds": _SILENCE_SECONDS})
    awaiting = ["/bin/sh", "-c", _AWAIT_TOOLS, name, *SUPERVISOR, arguments]
    copying = ["/bin/sh", "-ec", _COPY_TOOLS, "copy-tools", *(folder for _, folder in image.volumes)]
    containers = [
        container(name, image.name, awaiting, {IDENTITY_VARIABLE: identity}),
        container(f"{name}-tools", image.volumes[0][0], copying, {"SIDECAR": name}),
    ]
    return {"metadata": {"uid": place.uid}, "spec": {"ephemeralContainers": containers}}


def sidecar_state(pod: Pod | None, place: SidecarPlace, name: str) -> PodState:
    if not (pod and pod.metadata and pod.status) or pod.metadata.uid != place.uid or is_leaving(pod):
        return PodState("gone", "was deleted")
    statuses = {status.name: status for status in pod.status.ephemeralContainerStatuses or []}
    own, copier = statuses.get(name), statuses.get(f"{name}-tools")
    for status in filter(None, (own, copier)):
        if found := trouble(status):
            return found
    if own and own.state and own.state.running and pod.status.podIP:
        return PodState("running", "is running", pod.status.podIP)
    return PodState("starting", "has not started its ephemeral container")
