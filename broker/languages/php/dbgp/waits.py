"""Where a script is blocked. Xdebug is deaf inside a built-in function, so the stack is noted on entry."""

from collections import Counter
from contextlib import suppress
from xml.etree.ElementTree import Element

from broker.languages.php.dbgp.engine import Engine, Frame, Refused

_BLOCKING = (
    "sleep", "usleep", "time_nanosleep", "time_sleep_until", "flock", "sem_acquire", "msg_receive",
    "fgets", "fread", "stream_get_contents", "stream_select", "stream_socket_accept", "socket_accept",
    "socket_read", "curl_exec", "exec", "shell_exec", "system", "passthru", "proc_close",
    "pcntl_wait", "pcntl_waitpid", "PDO::exec", "PDO::query", "PDOStatement::execute", "mysqli::query",
)  # fmt: skip
# Each call costs two stops, so a function that is called in a busy loop is no longer watched.
_MOST_CALLS = 200


class Waits:
    def __init__(self, engine: Engine) -> None:
        # While the script is inside one of the functions: its stack, that function first.
        self.stack: list[Frame] | None = None
        self._engine = engine
        self._calls = Counter[str]()
        self._ids: dict[str, list[str]] = {}
        for name in _BLOCKING:
            owner, _, function = name.rpartition("::")
            options = {"m": function} | ({"a": owner} if owner else {})
            self._ids[name] = [
                engine.ask("breakpoint_set", None, t=kind, **options).get("id", "")
                for kind in ("call", "return")
            ]

    def explains(self, stop: Element) -> bool:
        """Takes note of a stop, and says whether it was made only for that."""
        self.stack = None
        point = stop.find("breakpoint")
        if point is None or point.get("type") not in ("call", "return"):
            return False
        name = "::".join(filter(None, (point.get("class"), point.get("function"))))
        if point.get("type") == "call":
            self.stack = self._engine.stack()
            self._calls[name] += 1
        elif self._calls[name] >= _MOST_CALLS:
            for number in self._ids.pop(name, ()):
                with suppress(Refused):
                    self._engine.ask("breakpoint_remove", d=number)
        return True
