"""Where programs run."""

import json
from ipaddress import IPv4Network, IPv6Network
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from pydantic_settings import NoDecode

from broker.settings.kinds import MIB, CommaList, split_pairs


class Toleration(BaseModel):
    model_config = ConfigDict(extra="forbid")

    key: str | None = None
    operator: Literal["Equal", "Exists"] | None = None
    value: str | None = None
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] | None = None
    tolerationSeconds: int | None = None


def _from_json(value: object) -> object:
    return json.loads(value) if isinstance(value, str) else value


def _from_json_or_pairs(value: object) -> object:
    return _from_json(value) if isinstance(value, str) and value.startswith("{") else split_pairs(value)


def _split_commas_or_spaces(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


_PairsOrJson = Annotated[dict[str, str], NoDecode, BeforeValidator(_from_json_or_pairs)]
_Tolerations = Annotated[list[Toleration], NoDecode, BeforeValidator(_from_json)]
_Ranges = Annotated[list[IPv4Network | IPv6Network], NoDecode, BeforeValidator(_split_commas_or_spaces)]


class BackendSettings(BaseModel):
    backend: Literal["docker", "kubernetes", "process"] = Field(
        "docker", description="Where programs run. `process` needs no engine and isolates nothing."
    )

    kubernetes_namespace: str | None = Field(None, description="The namespace of the sandbox Pods.")
    kubernetes_registry: str | None = Field(
        None, description="Where `images build --registry` put the images, such as `registry.example/team`."
    )
    kubernetes_images: _PairsOrJson = Field(
        {}, description="Images to use in place of the registry's, as `native=reference`."
    )
    kubernetes_pull_policy: Literal["IfNotPresent", "Always", "Never"] = Field(
        "IfNotPresent", description="A sandbox Pod's `imagePullPolicy`."
    )
    kubernetes_pull_secrets: CommaList[str] = Field(
        [], description="Image pull Secrets in the sandboxes' namespace."
    )
    kubernetes_runtime_class: str | None = Field(
        None, description="A sandbox Pod's `runtimeClassName`, such as `gvisor`."
    )
    kubernetes_priority_class: str | None = Field(None, description="A sandbox Pod's `priorityClassName`.")
    kubernetes_node_selector: _PairsOrJson = Field(
        {}, description="The labels of the nodes that may run sandboxes, as `name=value` or a JSON object."
    )
    kubernetes_tolerations: _Tolerations = Field([], description="A sandbox Pod's `tolerations`, as JSON.")
    kubernetes_pod_labels: _PairsOrJson = Field({}, description="More labels for sandbox Pods.")
    kubernetes_pod_annotations: _PairsOrJson = Field({}, description="More annotations for sandbox Pods.")
    kubernetes_request_cpus: float = Field(0.05, gt=0, description="The CPUs that a sandbox Pod reserves.")
    kubernetes_request_memory_bytes: int = Field(256 * MIB, gt=0, description="The memory that it reserves.")
    kubernetes_request_disk_bytes: int = Field(512 * MIB, gt=0, description="The disk that it reserves.")
    kubernetes_schedule_seconds: float = Field(
        45, gt=0, description="How long a sandbox Pod may wait for a node."
    )
    kubernetes_start_seconds: float = Field(
        600, gt=0, description="How long it may take to start, with that wait and its image pulls."
    )
    kubernetes_cluster_ranges: _Ranges = Field(
        [],
        description="The cluster's Pod, Service and node ranges, if they are public addresses. "
        "The way out then treats them as private.",
    )
