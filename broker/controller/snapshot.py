"""All that a new link, or another broker, needs to go on with a run. Pydantic turns it into JSON and back.

Brokers of different releases read each other's. A field may be added with a default. Any other change needs a
new FORMAT: runs of the older one then fail, and can be restarted.
"""

from dataclasses import dataclass

from broker.breakpoints.table import BreakpointResults
from broker.controller.run import Run
from broker.languages.base import EntryKind, EntryPoint
from broker.program.http import OpenRequests
from broker.program.processes import ProgramSnapshot
from broker.program.target import TargetSetup, TargetSnapshot
from broker.provisioning.launch import Plan
from broker.provisioning.provisioner import OpenTunnels
from broker.redaction.redactor import Secrets
from broker.replies import Variable
from broker.run.state import State, ThreadId

FORMAT = 3
# The exit detail of a run that is replaced by the next one.
REPLACED = "to be restarted"


@dataclass(frozen=True)
class Progress:
    """The part that changes at each step."""

    format: int
    number: int
    state: State
    notes: list[str]
    output_mark: int
    output_reported: int
    # The threads, in the order of the numbers that callers know them by.
    threads: list[ThreadId]
    targets: dict[str, TargetSnapshot]
    # These two fields belong to the run's `ShownStop`.
    is_seen: bool
    watch: tuple[Variable, ...] | None
    requests: OpenRequests
    program: ProgramSnapshot


@dataclass(frozen=True)
class PlanSnapshot:
    """The parts of the plan that came from the workspace, which may have changed before recovery."""

    language: str
    kind: EntryKind
    words: tuple[str, ...]
    args: tuple[str, ...]
    stop_on_entry: bool
    entry: EntryPoint
    folder: str
    cwd: str

    @classmethod
    def of(cls, plan: Plan) -> "PlanSnapshot":
        launch, project = plan.launch, plan.project
        return cls(
            plan.language.name, launch.kind, launch.words, launch.args, launch.stop_on_entry, project.entry,
            project.folder, plan.cwd,
        )  # fmt: skip


@dataclass(frozen=True)
class RunSnapshot:
    """Each field is sealed and sent on its own, and only when it has changed."""

    run: Progress
    setups: dict[str, TargetSetup]
    plan: PlanSnapshot
    breakpoints: BreakpointResults
    secrets: Secrets
    tunnels: OpenTunnels


def take_snapshot(
    run: Run, breakpoints: BreakpointResults, secrets: Secrets, tunnels: OpenTunnels
) -> RunSnapshot:
    assert run.plan and run.program
    progress = Progress(
        FORMAT,
        run.number,
        run.state,
        run.notes,
        run.output_mark,
        run.output_reported,
        threads=list(run.targets.numbers),
        targets={target.key: target.snapshot for target in run.targets},
        is_seen=bool(run.stop and run.stop.is_seen),
        watch=run.stop.watch if run.stop else None,
        requests=run.exchanges.open_requests,
        program=run.program.snapshot,
    )
    setups = {target.key: target.setup for target in run.targets}
    return RunSnapshot(progress, setups, PlanSnapshot.of(run.plan), breakpoints, secrets, tunnels)
