"""What to make of each stop that Xdebug reports: show it, or send the program on.

Xdebug gives no reason for a stop. It also stops for the bridge's own ends: at each throw, to take new
breakpoints, and to finish a step that a breakpoint cut short.
"""

import re
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from broker.dap.codec import Message
from broker.languages.php.dbgp.breakpoints import Breakpoints
from broker.languages.php.dbgp.codec import text_of
from broker.languages.php.dbgp.engine import Frame, path_of
from broker.languages.php.dbgp.inspector import Inspector
from broker.languages.php.dbgp.throws import Throws
from broker.languages.php.dbgp.waits import Waits

_RECORDER = "/opt/debug-adapter/recording/"
_PASSED_OVER = re.compile(
    r"/vendor/(composer|phpunit|sebastian|bin)/|\A/usr/(share/php/(PHPUnit|SebastianBergmann)/|bin/)"
)


@dataclass
class Motion:
    inspector: Inspector
    throws: Throws
    waits: Waits
    breakpoints: Breakpoints
    # The reason to give for the step that is under way, if one is.
    step: str | None = None
    origin: Frame | None = None
    origin_height: int = 0
    command: str = "run"
    # Whether a request on the control socket has yet to cause its stop.
    is_interrupted: bool = False
    wants_pause: bool = False

    def begin(self, command: str) -> None:
        self.command, self.step = command, None if command == "run" else "step"
        frames = self.inspector.frames() if self.step else []
        self.origin, self.origin_height = next(iter(frames), None), len(frames)

    def judge(self, answer: Element) -> Message | str:
        """The body of a `stopped` event, or the command with which to go on."""
        where = answer.find("message")
        if self.waits.explains(answer) or where is None:
            return "step_into" if self.wants_pause else "run"
        if kind := where.get("exception"):
            message = text_of(where)
            if not (verdict := self.throws.verdict(kind, message, self.breakpoints.exception_filters)):
                return "run"  # Xdebug keeps any step that is under way
            return {"reason": "exception", "description": verdict, "text": f"{kind}: {message}"}
        path, line = path_of(where.get("filename", "")), int(where.get("lineno", 0))
        is_at_breakpoint = answer.find("breakpoint") is not None
        was_interrupted = self.is_interrupted and not is_at_breakpoint
        self.is_interrupted = self.is_interrupted and is_at_breakpoint
        hit = self.breakpoints.at(path, line, are_conditions_met=is_at_breakpoint)
        if self.breakpoints.takes_entry(path):
            return {"reason": "entry"}
        if self.step and not was_interrupted and self._is_on_same_line(path, line):
            return self.command
        # Xdebug looks for a breakpoint only where it has no other cause to stop.
        ends_step = self.step and not was_interrupted and not is_at_breakpoint
        if hit and not ends_step:
            stop: Message = {"reason": "breakpoint", "hitBreakpointIds": hit}
            if self.inspector.outline(path).has_several_statements(line):
                stop["note"] = f"line {line} has several statements, and each that runs counts as a hit"
            return stop
        if path.startswith(_RECORDER) and (self.wants_pause or self.step):
            return "step_out"
        if self.wants_pause:
            return {"reason": "pause"}
        if was_interrupted or not self.step:
            return "run"
        return (None if hit else self._pass_over()) or {"reason": self.step}

    def _is_on_same_line(self, path: str, line: int) -> bool:
        """Xdebug steps by statements, of which a line may have several."""
        if self.wants_pause or not self.origin or (self.origin.path, self.origin.line) != (path, line):
            return False
        return self.command != "step_out" and len(self.inspector.frames()) == self.origin_height

    def _pass_over(self) -> str | None:
        """A step does not end in the test runner or the autoloader, unless it began there."""
        if not self.origin or _PASSED_OVER.search(self.origin.path):
            return None
        frames = self.inspector.frames()
        is_autoloading = any("/vendor/composer/" in frame.path for frame in frames[: -self.origin_height])
        if not is_autoloading and not _PASSED_OVER.search(frames[0].path):
            return None
        if all(_PASSED_OVER.search(frame.path) for frame in frames):
            self.step = None
            return "run"
        return "step_out"
