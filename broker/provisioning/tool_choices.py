"""Tries a project with the tools that its files suggest, and with others if a failure calls for them."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from broker.environments.jobs import BuildFailed, JobFailed
from broker.environments.tools import Tool
from broker.provisioning.launch import Plan

T = TypeVar("T")
_MOST_REMEMBERED = 1000


class ToolChoices:
    def __init__(self) -> None:
        # The failures that led to the tools with which a project was last installed and built.
        self._settled: dict[object, tuple[str, ...]] = {}

    async def attempt(self, owner: str, plan: Plan, prepare: Callable[[tuple[Tool, ...]], Awaitable[T]]) -> T:
        async def choose(failures: tuple[str, ...]) -> tuple[Tool, ...]:
            if plan.project.has_own_image:
                return ()
            return (
                await asyncio.to_thread(plan.language.tools, plan.project, failures)
                if failures
                else plan.tools
            )

        key = owner, plan.snapshot.name, plan.project.folder, plan.tools
        failures = self._settled.get(key, ())
        while True:
            try:
                result = await prepare(tools := await choose(failures))
            except JobFailed as error:
                failures = (*failures, str(error))
                # Once the tools have worked, a build that fails is the fault of an edit.
                if (key in self._settled and isinstance(error, BuildFailed)) or await choose(
                    failures
                ) == tools:
                    raise
            else:
                if len(self._settled) >= _MOST_REMEMBERED:
                    del self._settled[next(iter(self._settled))]
                self._settled[key] = failures
                return result
