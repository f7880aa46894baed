"""The manifests that confine a sandbox Pod. They meet the `restricted` Pod Security Standard."""

import hashlib
import json
import math
import re
from collections.abc import Mapping, Sequence

from broker.sandboxes.backend import Image
from broker.sandboxes.kubernetes.cluster import Manifest
from broker.sandboxes.layout import (
    DEPLOYMENT_LABEL,
    FOLDERS,
    LINK_PORT,
    OWN_IMAGE_FOLDERS,
    OWN_IMAGE_VOLUME,
    SUPERVISOR,
    USER_ID,
)
from broker.settings import Settings
from broker.settings.kinds import GIB
from broker.supervisor.pod import IDENTITY_VARIABLE

CONTAINER = "sandbox"
# This is an annotation, since not every sandbox's name is a legal label.
NAME_ANNOTATION = "debug-broker.sandbox"

_IDENTITY_KEY = "identity.pem"
# Room for the tools. It also lets the supervisor's limit act first, which ends only the program.
_DISK_MARGIN_BYTES = GIB
_COPIES = "/copies"
_COPY_TOOLS = (
    f'for each; do find "$each" -mindepth 1 -maxdepth 1 -exec cp -a -t "{_COPIES}$each" {{}} +; done'
)


def pod_name(deployment: str, name: str) -> str:
    """Returns a valid DNS label that is unique to the deployment and name."""
    digest = hashlib.sha256(f"{deployment}/{name}".encode()).hexdigest()[:10]
    return "-".join(["sandbox", *re.findall(r"[a-z0-9]+", name[:40]), digest])


def sandbox_labels(settings: Settings) -> dict[str, str]:
    """Returns the labels of every Pod that a broker with these settings makes, whatever its key."""
    return {**settings.kubernetes_pod_labels, "app.kubernetes.io/component": "sandbox"}


def sandbox_pod(
    settings: Settings, deployment: str, name: str, image: Image, options: Mapping[str, object]
) -> Manifest:
    # The supervisor makes its folders inside these. A project's own image may keep tools in /home.
    writable = {"sandbox": OWN_IMAGE_VOLUME, "tmp": "/tmp", **({} if image.is_foreign else {"home": "/home"})}
    writable |= {f"files-{number}": folder for number, folder in enumerate(image.writable)}
    folders = OWN_IMAGE_FOLDERS if image.is_foreign else {**OWN_IMAGE_FOLDERS, "home": FOLDERS["home"]}
    tools = {f"tools-{number}": volume for number, volume in enumerate(image.volumes)}
    pod = pod_name(deployment, name)
    identity = {"secretKeyRef": {"name": pod, "key": _IDENTITY_KEY}}
    command = [
        *SUPERVISOR,
        json.dumps({**options, **folders, "port": LINK_PORT, "is_service": image.is_service}),
    ]
    supervisor: Manifest = confined_container(settings, CONTAINER, image.name, command) | {
        "env": [{"name": IDENTITY_VARIABLE, "valueFrom": identity}],
        "ports": [{"name": "link", "containerPort": LINK_PORT}],
        "volumeMounts": [
            *({"name": volume, "mountPath": place} for volume, place in writable.items()),
            *({"name": volume, "mountPath": place, "readOnly": True} for volume, (_, place) in tools.items()),
        ],
    }
    supervisor["securityContext"]["readOnlyRootFilesystem"] = not image.is_service
    manifest = confined_pod(settings, pod, supervisor, _deadline_seconds(settings), image.user)
    manifest["metadata"]["labels"][DEPLOYMENT_LABEL] = deployment
    manifest["metadata"]["annotations"][NAME_ANNOTATION] = name
    # Compose allows an underscore in a name, and Kubernetes does not.
    hosts = [(host, address) for host, address in image.hosts if "_" not in host]
    manifest["spec"]["hostAliases"] = [{"ip": address, "hostnames": [host]} for host, address in hosts]
    manifest["spec"]["initContainers"] = _tool_init_containers(settings, tools)
    manifest["spec"]["volumes"] = [{"name": volume, "emptyDir": {}} for volume in (*writable, *tools)]
    return manifest


def identity_secret(pod: str, pod_uid: str, identity: str) -> Manifest:
    """Owned by the Pod, so that the cluster removes it and the broker need not be able to read Secrets."""
    owner = {"apiVersion": "v1", "kind": "Pod", "name": pod, "uid": pod_uid}
    return {
        "metadata": {"name": pod, "ownerReferences": [owner]},
        "immutable": True,
        "stringData": {_IDENTITY_KEY: identity},
    }


def confined_pod(
    settings: Settings, name: str, container: Manifest, deadline_seconds: int, user: str | None = None
) -> Manifest:
    uid, gid = _ids(user)
    return {
        "metadata": {
            "name": name,
            "labels": sandbox_labels(settings),
            "annotations": dict(settings.kubernetes_pod_annotations),
        },
        "spec": {
            "containers": [container],
            "restartPolicy": "Never",
            "activeDeadlineSeconds": deadline_seconds,
            # The supervisor ignores SIGTERM. At 0, the Pod would be forgotten before its node had stopped it.
            "terminationGracePeriodSeconds": 1,
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "hostname": "sandbox",
            # The cluster's resolver forwards queries, which would be a way out.
            "dnsPolicy": "None",
            "dnsConfig": {"nameservers": ["127.0.0.1"]},
            "securityContext": {
                "runAsNonRoot": True,
                "runAsUser": uid,
                "runAsGroup": gid,
                "seccompProfile": {"type": "RuntimeDefault"},
            },
            "runtimeClassName": settings.kubernetes_runtime_class,
            "priorityClassName": settings.kubernetes_priority_class,
            "nodeSelector": {"kubernetes.io/os": "linux", **settings.kubernetes_node_selector},
            "tolerations": [
                toleration.model_dump(exclude_none=True) for toleration in settings.kubernetes_tolerations
            ],
            "imagePullSecrets": [{"name": secret} for secret in settings.kubernetes_pull_secrets],
        },
    }


def confined_container(settings: Settings, name: str, image: str, command: Sequence[str]) -> Manifest:
    disk = settings.sandbox_disk_bytes + _DISK_MARGIN_BYTES
    return {
        "name": name,
        "image": image,
        "imagePullPolicy": settings.kubernetes_pull_policy,
        "command": list(command),
        "workingDir": "/",
        # The link is not on stdout, so only a crash is in the log.
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
        "resources": {
            "limits": _resources(settings.sandbox_cpus, settings.sandbox_memory_bytes, disk),
            # A request that is left out would default to its limit.
            "requests": _resources(
                min(settings.kubernetes_request_cpus, settings.sandbox_cpus),
                min(settings.kubernetes_request_memory_bytes, settings.sandbox_memory_bytes),
                min(settings.kubernetes_request_disk_bytes, disk),
            ),
        },
    }


def _tool_init_containers(settings: Settings, tools: Mapping[str, tuple[str, str]]) -> list[Manifest]:
    """Returns an init container for each image with tools, which copies them into their volumes."""
    containers = []
    for number, source in enumerate(dict.fromkeys(image for image, _ in tools.values())):
        places = {volume: place for volume, (image, place) in tools.items() if image == source}
        command = ["/bin/sh", "-ec", _COPY_TOOLS, "copy-tools", *places.values()]
        mounts = [{"name": volume, "mountPath": _COPIES + place} for volume, place in places.items()]
        containers.append(
            confined_container(settings, f"tools-{number}", source, command) | {"volumeMounts": mounts}
        )
    return containers


def _resources(cpus: float, memory_bytes: int, disk_bytes: int) -> dict[str, str]:
    return {
        "cpu": f"{math.ceil(cpus * 1000)}m",
        "memory": str(memory_bytes),
        "ephemeral-storage": str(disk_bytes),
    }


def _deadline_seconds(settings: Settings) -> int:
    """A Pod's longest life: a wait in the pool behind every other spare, and then the longest use."""
    waiting = settings.kubernetes_start_seconds + settings.pool_size * settings.pool_idle_seconds
    longest = waiting + max(settings.session_lifetime_seconds, settings.install_seconds)
    return min(math.ceil(longest), 2**31 - 1)


def _ids(user: str | None) -> tuple[int, int]:
    """Kubernetes takes only numbers, so a user who is given by name becomes the usual one."""
    found = re.fullmatch(r"([0-9]{1,9})(?::([0-9]{1,9}))?", user or "")
    uid = (int(found[1]) if found else 0) or USER_ID
    return uid, (int(found[2] or 0) if found else 0) or uid
