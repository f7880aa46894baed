"""Where a program fails, and what it has to say: signals, assertions, exceptions, panics and failed tests."""

import itertools
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import gdb

from debugger import breakpoints, expressions, frames, sanitizers, values
from debugger.shapes import Text, read_word, terminated_text

_FATAL_SIGNALS = "SIGABRT SIGBUS SIGFPE SIGILL SIGSEGV SIGSYS"
_LONGEST_MESSAGE = 2000
# Far more than lie between a failure and the runtime's report of it.
_NEAR_FRAMES = 40
_GTEST_FAILURES = (1, 2)  # TestPartResult::kNonFatalFailure and kFatalFailure
# The Itanium C++ ABI's header before a thrown object, on 64-bit machines.
_EXCEPTION_HEADER_BYTES = 112
_UNWIND_HEADER_BYTES = 32
_UNWOUND = (
    "the exception reached a `noexcept` function, and destructors may have changed these values on its way; "
    '`exceptions: "raised"` stops at the throw'
)
# Each takes the payload. The last two serve where the standard library has no debug information.
_PANIC_STARTS = (
    "std::panicking::rust_panic",
    "rust_panic",
    "panic_unwind::__rust_start_panic",
    "panic_abort::__rust_start_panic",
)


@dataclass(frozen=True)
class Failure:
    # For the headline.
    description: str
    text: str
    # How many frames of the runtime lie above the one that failed.
    hidden_frames: int
    note: str = ""


class Trap(breakpoints.Breakpoint):
    """Stops at a function of the runtime, if `applies`."""

    def __init__(
        self, function: str, description: str, applies: Callable[[], bool], explain: Callable[[], str]
    ) -> None:
        super().__init__(function=function, internal=True)
        self.description, self._applies, self.explain = description, applies, explain

    def stop(self) -> bool:
        return super().stop() and self._applies()


_traps: list[Trap] = []
workspace = "/"


def watch(filters: list[str]) -> None:
    while _traps:
        _traps.pop().delete()
    gdb.execute(f"handle {_FATAL_SIGNALS} {'stop' if filters else 'nostop noprint'} pass", to_string=True)
    if not filters:
        return
    is_raised = "raised" in filters
    _traps.append(
        Trap("testing::UnitTest::AddTestPartResult", "test failed", _is_test_failure, _test_failure)
    )
    if gdb.lookup_global_symbol("UnityConcludeTest"):  # it jumps out of a test once it has printed why
        _traps.append(Trap("longjmp", "test failed", _has_unity_failed, _failed_check))
    for name in _PANIC_STARTS:
        _traps.append(Trap(name, "panic", lambda: is_raised or is_unexpected_panic(), _panic))
        if not _traps[-1].pending:
            break
    _traps.append(Trap(sanitizers.PRINT_HOOK, "sanitizer report", _ends_report, sanitizers.take_report))
    if is_raised:
        _traps.append(
            Trap(
                "__cxa_throw",
                "exception raised",
                lambda: True,
                lambda: _exception(frames.argument(0), frames.argument(1)),
            )
        )


def of_trap(trap: Trap) -> Failure:
    try:
        text = trap.explain()
    except values.UNREADABLE:
        text = "its message could not be read; the output may have it"
    return Failure(trap.description, text, _hidden_frames())


def of_signal(name: str, meaning: str) -> Failure:
    text = f"{name}: {meaning}"
    if name == "SIGTRAP" and is_frameworks_break():
        return Failure("test failed", _failed_check(), _hidden_frames())
    with suppress(*values.UNREADABLE):
        if name == "SIGABRT" and (thrown := _uncaught_exception()):
            note = _UNWOUND if _is_within("_Unwind_Resume|__cxa_call_terminate") else ""
            return Failure("uncaught exception", thrown, _hidden_frames(), note)
        if name == "SIGABRT":
            text = _abort_message() or sanitizers.last_report or text
        elif name in ("SIGSEGV", "SIGBUS"):
            with gdb.with_parameter("language", "c"):
                address = int(gdb.parse_and_eval("$_siginfo._sifields._sigfault.si_addr"))
            is_overflow = abs(address - int(gdb.newest_frame().read_register("sp"))) < 4096
            text += " (stack overflow)" if is_overflow else f" at address {address:#x}"
    return Failure("fatal signal", text, _hidden_frames())


def _hidden_frames() -> int:
    for level, frame in enumerate(itertools.islice(frames.walk(), _NEAR_FRAMES)):
        if not frames.is_system(frame) and not re.match(
            r"(testing|Catch|doctest)::|Unity[A-Z]|_*(asan|ubsan|tsan|lsan|sanitizer|interceptor)(_|::)",
            frame.name() or "",
        ):
            return level
    return 0


def _in_c(expression: str) -> gdb.Value:
    with gdb.with_parameter("language", "c"), expressions.other_threads_still():
        return expressions.evaluate(expression)


def _symbol_at(address: int) -> str:
    return str(gdb.execute(f"info symbol {address}", to_string=True)).partition(" in section ")[0]


def _abort_message() -> str | None:
    """glibc keeps what assert, malloc and the stack protector print, after a 4-byte size."""
    message = read_word(int(_in_c("(long) &__abort_msg")))
    text = terminated_text(message + 4).read(_LONGEST_MESSAGE).strip() if message else ""
    return f"SIGABRT: {re.sub(r'(?s)^.*?: (?=Assertion )', '', text)}" if text else None


def _ends_report() -> bool:
    return sanitizers.add_to_report(terminated_text(frames.argument(0)).read(_LONGEST_MESSAGE))


def _is_test_failure() -> bool:
    return frames.argument(1) % 2**32 in _GTEST_FAILURES


def _test_failure() -> str:
    message = frames.argument(4)  # a std::string: its address, then its length
    return Text(read_word(message), read_word(message, 1)).read(_LONGEST_MESSAGE).strip()


def is_frameworks_break() -> bool:
    """Catch2 and doctest trap at a failed check under a debugger, once they have printed why."""
    return _is_within("^Catch::|DOCTEST_ANON_FUNC|^doctest::")


def is_unwanted_break() -> bool:
    return not _traps and is_frameworks_break()


def _has_unity_failed() -> bool:
    with suppress(gdb.error):
        return bool(gdb.lookup_global_symbol("Unity").value()["CurrentTestFailed"])
    return False


def _failed_check() -> str:
    frame = next(itertools.islice(frames.walk(), _hidden_frames(), None))
    with suppress(OSError, IndexError):
        lines = Path(frames.source_of(frame) or "").read_text(errors="replace").split("\n")
        return f"{lines[frame.find_sal().line - 1].strip()[:200]} (its values are in the output)"
    return "a check failed (it is in the output)"


def _is_within(functions: str) -> bool:
    near = itertools.islice(frames.walk(), _NEAR_FRAMES)
    return any(re.search(functions, frame.name() or "") for frame in near)


def _uncaught_exception() -> str | None:
    if not _is_within("std::terminate|__cxa_call_terminate|__gxx_personality"):
        return None
    header = read_word(int(_in_c("((long (*)(void)) __cxa_get_globals)()")))
    if not header:
        return "SIGABRT: std::terminate was called with no exception"
    thrown = header + _EXCEPTION_HEADER_BYTES
    if read_word(thrown - _UNWIND_HEADER_BYTES) & 1:  # rethrown from an exception_ptr
        thrown = read_word(header)
    return _exception(thrown, read_word(thrown - _EXCEPTION_HEADER_BYTES))


def _exception(thrown: int, type_info: int) -> str:
    mangled = terminated_text(read_word(type_info, 1)).read(_LONGEST_MESSAGE).lstrip("*")
    demangled = str(gdb.execute(f"demangle -l c++ _ZTS{mangled}", to_string=True))
    name = demangled.strip().removeprefix("typeinfo name for ")
    if (offset := _offset_of_std_exception(type_info)) is not None:
        what = read_word(read_word(thrown + offset), 2)  # after the two destructors
        text = _in_c(f"((long (*)(long)) {what})({thrown + offset})")
        return f"{values.shorten(name)}: {terminated_text(int(text)).read(_LONGEST_MESSAGE)}"
    with suppress(gdb.error), gdb.with_parameter("language", "c++"):
        return f"{values.shorten(name)}: {values.preview(gdb.parse_and_eval(f'*({name} *) {thrown}'), 200)}"
    return name


def _offset_of_std_exception(type_info: int) -> int | None:
    if terminated_text(read_word(type_info, 1)).read(20) == "St9exception":
        return 0
    kind = _symbol_at(read_word(type_info))
    if "__si_class_type_info" in kind:
        return _offset_of_std_exception(read_word(type_info, 2))
    for index in range(read_word(type_info, 2) >> 32 if "__vmi_class_type_info" in kind else 0):
        base, flags = read_word(type_info, 3 + 2 * index), read_word(type_info, 4 + 2 * index)
        is_virtual = flags & 1
        if not is_virtual and (offset := _offset_of_std_exception(base)) is not None:
            return offset + (flags >> 8)
    return None


def _panic() -> str:
    """The argument is a `&mut dyn PanicPayload`, which by now holds a `&str` or a formatted `String`."""
    payload, methods = frames.argument(0), frames.argument(1)
    kind = " ".join(_symbol_at(read_word(methods, index)) for index in (3, 4))
    if "FormatStringPayload" in kind:
        text = Text(read_word(payload, 1), read_word(payload, 2))
    elif "StaticStrPayload" in kind or "Payload<&str>" in kind:
        text = Text(read_word(payload), read_word(payload, 1))
    else:
        return "panic: its payload is not a string"
    return f"panic: {text.read(_LONGEST_MESSAGE)}"


def is_unexpected_panic() -> bool:
    """Not if it is only passed on, or the workspace's own code catches it, or its test should panic."""
    is_catching, outermost = False, None
    for level, frame in enumerate(itertools.islice(frames.walk(), 10 * _NEAR_FRAMES)):
        name = frame.name() or ""
        if level < _NEAR_FRAMES and outermost is None and re.search("resume_unwind|without_hook", name):
            return False
        if name.startswith("test::"):
            return not (outermost and _should_panic(outermost))
        if name.startswith("std::panic::catch_unwind"):
            is_catching = True
        elif is_catching:
            return not (frames.source_of(frame) or "").startswith(workspace)
        elif not frames.is_system(frame):
            outermost = frame
    return True


def _should_panic(test: gdb.Frame) -> bool:
    with suppress(OSError):
        lines = (
            Path(frames.source_of(test) or "")
            .read_bytes()
            .decode(errors="replace")
            .split("\n")[: test.function().line - 1]
        )
        attributes = itertools.takewhile(
            lambda line: not re.search(r"^\s*$|[{};]\s*$", line), reversed(lines)
        )
        return any("#[should_panic" in line for line in attributes)
    return False
