"""What all of a broker's sessions share."""

from dataclasses import dataclass

from broker.audit.log import AuditLog
from broker.auth.keys import Sealer
from broker.environments.archives import Archives
from broker.environments.dependencies import Dependencies
from broker.environments.images import Images
from broker.environments.jobs import NetworkJobs
from broker.environments.layers import Layers
from broker.environments.saved_builds import workspace_prefix
from broker.environments.tools import Tools
from broker.provisioning.admission import Admission
from broker.provisioning.build_saver import BuildSaver
from broker.provisioning.pool import Pool
from broker.provisioning.tool_choices import ToolChoices
from broker.recording.library import Library
from broker.sandboxes.in_use import Sandboxes
from broker.settings import Settings


@dataclass(frozen=True)
class Facilities:
    settings: Settings
    audit: AuditLog
    sandboxes: Sandboxes
    images: Images
    jobs: NetworkJobs
    archives: Archives
    layers: Layers
    saver: BuildSaver
    tools: Tools
    choices: ToolChoices
    dependencies: Dependencies
    admission: Admission
    pool: Pool
    recordings: Library
    # Seals the state that a session saves in its sandbox.
    sealer: Sealer
    # This broker's id among the replicas that share its database.
    replica: str

    async def forget_workspace(self, owner: str, name: str) -> None:
        """Deletes its saved builds, and the sandboxes that are kept ready with its files."""
        prefix = workspace_prefix(owner, name)
        await self.saver.delete(prefix)
        self.pool.forget_projects(prefix)
