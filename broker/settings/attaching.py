"""What `attach` may reach. By default, nothing."""

from typing import Annotated

from pydantic import BaseModel, Field

from broker.settings.kinds import CommaList

_Entry = Annotated[str, Field(pattern=r"^([^=\s]+=)?[^=\s]+:\d{1,5}(-\d{1,5})?$")]


class AttachSettings(BaseModel):
    attach_addresses: CommaList[_Entry] = Field(
        [],
        description="The debug servers that `attach` may dial, as `host:port`. A host may be a pattern or "
        "a CIDR range, and a port a range. `workspace=host:port` is for that workspace alone.",
    )
    attach_containers: bool = Field(
        False, description="Whether `attach` may enter containers with the label `debug-broker.attach`."
    )
    attach_namespaces: CommaList[str] = Field(
        [], description="The namespaces in which `attach` may enter Pods with that label."
    )
    attach_processes: bool = Field(
        False, description="Whether `attach` takes a `pid` alone, on the process backend."
    )
    attach_core_files: bool = Field(False, description="Whether `attach` loads core files.")
    attach_pause_seconds: float = Field(
        120, gt=0, description="An attached program is let go when it has been paused this long with no call."
    )
    attach_silence_seconds: float = Field(
        30, ge=3, description="An attached program is let go when the broker has been silent for this long."
    )
