import pytest

from broker.languages.java.driver import JDI
from broker.languages.node.driver import NODE
from broker.program.noise import NoiseFilter

ANNOUNCEMENT = b"NOTE: Picked up JDK_JAVA_OPTIONS: -ea"


def shown(adapter, *reads):
    noise = NoiseFilter(adapter and adapter.noise)
    return [noise.strip(read) for read in reads]


@pytest.mark.parametrize(
    "reads",
    [
        [b"one\n" + ANNOUNCEMENT + b"\ntwo\n"],
        [b"one\n" + ANNOUNCEMENT, b"\ntwo\n"],
        [b"one\n", ANNOUNCEMENT, b" -Xmx1g", b"\r", b"\n", b"two\n"],
    ],
)
def test_noise_is_dropped_in_however_many_reads_its_end_comes(reads):
    assert b"".join(shown(JDI, *reads)) == b"one\ntwo\n"


def test_a_prompt_is_not_held_back():
    assert shown(JDI, b"Name: ", b"NOTE: ") == [b"Name: ", b"NOTE: "]


def test_a_line_that_only_begins_like_noise_is_kept():
    assert shown(NODE, b"Debugger attached.", b" Or not\n") == [b"", b"Debugger attached. Or not\n"]


def test_a_line_without_end_is_not_held_for_ever():
    flood = b"x" * 100_000
    assert shown(JDI, ANNOUNCEMENT, flood) == [b"", ANNOUNCEMENT + flood]


def test_without_a_pattern_all_is_kept():
    assert shown(None, ANNOUNCEMENT, b"\n") == [ANNOUNCEMENT, b"\n"]
