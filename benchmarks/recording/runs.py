"""One timed run, through the broker."""

import re
import time
from typing import Any, NamedTuple

from benchmarks.speed.products import Ours, expect


class Run(NamedTuple):
    reply: str
    # Until the reply came, with the recording stored.
    seconds: float

    @property
    def session(self) -> str:
        return self.reply.split()[0]

    @property
    def lines(self) -> int:
        return int(re.findall(r": (\d+) lines in", self.reply)[0])


async def run(ours: Ours, **what: Any) -> Run:
    await ours.rest()
    began = time.perf_counter()
    reply = await ours.call("start_debugging", wait_seconds=50, **what)
    while re.match(r"\S+ (starting|running)", reply):
        reply = await ours.call("get_status", session=reply.split()[0], wait_seconds=50)
    seconds = time.perf_counter() - began
    await ours.close(reply.split()[0])
    return Run(expect(r"^\S+ exited with code 0", reply), seconds)
