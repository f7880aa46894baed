"""Where the broker keeps its state and its audit log."""

from pathlib import Path

from pydantic import BaseModel, Field

from broker.user_files import xdg_home


class StorageSettings(BaseModel):
    data_dir: Path = Field(
        default_factory=lambda: xdg_home("XDG_DATA_HOME", ".local/share") / "debug-broker",
        description="Holds the database, the key and the first token. "
        "By default `debug-broker` under `$XDG_DATA_HOME` or `~/.local/share`.",
    )
    database_url: str | None = Field(
        None,
        repr=False,
        description="`postgresql://user:password@host/database`, or `sqlite:///` and a path. "
        "By default `broker.db` in the data folder.",
    )
    key_file: Path | None = Field(
        None,
        description="A file that holds the key: any secret of 32 or more characters, the same for every "
        "replica. By default the first boot makes `broker.key` in the data folder.",
    )
    first_token_file: Path | None = Field(
        None,
        description="A file that holds the first admin token, of 32 or more characters. "
        "By default the first boot makes `admin.token` in the data folder.",
    )
    audit_retention_days: float | None = Field(
        None,
        ge=1,
        le=36_500,
        description="Audit records are pruned at this age. By default they are kept for good.",
    )
    audit_stream: bool = Field(False, description="Copies every audit record to the structured log.")
