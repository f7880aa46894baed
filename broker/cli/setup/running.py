"""Shows a plan, asks, and carries it out."""

import sys
import textwrap

import typer

from broker.cli.setup.backups import Backups
from broker.cli.setup.steps import Plan, Step, explain, shown
from broker.errors import BrokerError


def apply_plan(plan: Plan, *, dry_run: bool, ask: bool) -> bool:
    """Return whether every step succeeded."""
    for step in plan.steps:
        _show(step, step.summary, step.detail, is_failure=step.has_failed)
    changes = [step for step in plan.steps if step.apply]
    is_sound = not any(step.has_failed for step in plan.steps)
    if dry_run and changes:
        print("\nThis was a dry run: nothing was changed.")
        return is_sound
    if changes and ask and _has_terminal() and not typer.confirm("\nMake these changes?", default=True):
        print("Nothing was changed.")
        return False

    backups = Backups()
    done = [step for step in plan.steps if not step.has_failed and _apply(step, backups)]
    made = sum(step.apply is not None for step in done)
    outcome = f"Made {made} change{'s' if made != 1 else ''}." if made else "Nothing was changed."
    print(f"\n{outcome}" + (f" Backups are in {shown(backups.folder)}." if backups.folder else ""))
    _advise(done)
    return len(done) == len(plan.steps)


def _has_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()


def _apply(step: Step, backups: Backups) -> bool:
    try:
        if step.apply:
            step.apply(backups)
    except (BrokerError, OSError) as error:
        _show(step, "failed", explain(error), is_failure=True)
        return False
    return True


def _show(step: Step, summary: str, detail: str, *, is_failure: bool) -> None:
    text = f"{step.subject:12} {shown(step.path)}: {summary}\n{textwrap.indent(detail, ' ' * 13)}"
    print(text.rstrip(), file=sys.stderr if is_failure else sys.stdout, flush=True)


def _advise(done: list[Step]) -> None:
    lines = list(dict.fromkeys(line for step in done for line in step.advice))
    if restarts := dict.fromkeys(step.subject for step in done if step.needs_restart):
        lines.append(f"Restart {', '.join(restarts)}.")
    if lines:
        print("Next:", *lines, sep="\n  - ")
