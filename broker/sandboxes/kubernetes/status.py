"""Reads a Pod's status: where it answers, what it waits for, or why it never will. No I/O."""

import re
from dataclasses import dataclass
from typing import Literal

from lightkube.models.core_v1 import ContainerStatus, PodCondition, PodStatus
from lightkube.resources.core_v1 import Pod

Stage = Literal["unscheduled", "starting", "running", "stuck", "failed", "gone"]

_UNPULLABLE = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName")
_UNRUNNABLE = ("CreateContainerError", "RunContainerError")
# The node's rate limit on image pulls. The node retries by itself.
_THROTTLED = "pull QPS exceeded"
_LONGEST_MESSAGE = 500


@dataclass(frozen=True)
class PodState:
    stage: Stage
    # Completes "The sandbox's Pod …".
    account: str
    address: str = ""

    @property
    def is_over(self) -> bool:
        return self.stage in ("stuck", "failed", "gone")


def name_of(pod: Pod) -> str:
    assert pod.metadata and pod.metadata.name
    return pod.metadata.name


def is_leaving(pod: Pod) -> bool:
    return bool(pod.metadata and pod.metadata.deletionTimestamp)


def is_ready(pod: Pod) -> bool:
    conditions = (pod.status and pod.status.conditions) or []
    return any(condition.type == "Ready" and condition.status == "True" for condition in conditions)


def has_ended(pod: Pod) -> bool:
    return bool(pod.status and pod.status.phase in ("Succeeded", "Failed"))


def standing(pod: Pod | None) -> PodState:
    if pod is None:
        return PodState("gone", "was deleted")
    status = pod.status or PodStatus()
    conditions = {condition.type: condition for condition in status.conditions or []}
    containers = [*(status.initContainerStatuses or []), *(status.containerStatuses or [])]
    if disruption := _disruption(status, conditions.get("DisruptionTarget"), is_leaving(pod)):
        return PodState("failed", disruption)
    if is_leaving(pod):
        return PodState("gone", "was deleted")
    for container in containers:
        if found := trouble(container):
            return found
    if has_ended(pod):
        return PodState("gone", "has ended")
    if status.phase == "Running" and status.podIP:
        return PodState("running", "is running", status.podIP)
    scheduled = conditions.get("PodScheduled")
    if scheduled is None or scheduled.status != "True":
        return PodState(
            "unscheduled", _said("could not be scheduled", scheduled.message if scheduled else None)
        )
    waits = [
        container.state.waiting for container in containers if container.state and container.state.waiting
    ]
    detail = next((wait.message for wait in waits if wait.message), waits[0].reason if waits else None)
    return PodState("starting", _said("is still starting", detail))


def _disruption(status: PodStatus, target: PodCondition | None, is_being_deleted: bool) -> str | None:
    """Describes how the cluster ended the Pod. Check this first, as it also shows as a killed container."""
    if status.reason == "DeadlineExceeded":
        return "reached its deadline (BROKER_SESSION_LIFETIME_SECONDS)"
    if status.reason == "Evicted":
        return _said("was evicted", status.message)
    if status.reason and status.phase == "Failed":
        return _said(f"was ended by its node ({status.reason})", status.message)
    # The condition is also set for an eviction that is then called off.
    if target and target.status == "True" and (is_being_deleted or status.phase == "Failed"):
        return _said(f"was evicted ({target.reason})", target.message)
    return None


def trouble(container: ContainerStatus) -> PodState | None:
    if container.state is None:
        return None
    if (ended := container.state.terminated) and ended.exitCode != 0:
        if ended.reason == "OOMKilled":
            return PodState("failed", "ran out of memory (OOMKilled; BROKER_SANDBOX_MEMORY_BYTES)")
        how = f"failed, as its container {container.name} ended with code {ended.exitCode}"
        return PodState("failed", _said(how, ended.message))
    if (waiting := container.state.waiting) and _THROTTLED not in (waiting.message or ""):
        if waiting.reason in _UNPULLABLE:
            return PodState("stuck", _said(f"cannot pull the image {container.image}", waiting.message))
        if waiting.reason in _UNRUNNABLE:
            return PodState("failed", _said(f"cannot run the image {container.image}", waiting.message))
    return None


def _said(what: str, message: str | None) -> str:
    """A program can write its container's message, so that is untrusted text."""
    text = re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", message or "").strip(" .")
    if len(text) > _LONGEST_MESSAGE:
        text = f"{text[: _LONGEST_MESSAGE // 2]} … {text[-_LONGEST_MESSAGE // 2 :]}"
    return f"{what}: {text}" if text else what
