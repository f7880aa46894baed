"""In PHP, a stop tells the truth, and a pause does not change the program."""

import time

import pytest

from tests.languages.test_php import image, is_at, php, resume  # noqa: F401
from tests.support.agent import headline


@pytest.mark.slow
def test_a_pause_uses_none_of_a_time_limit_or_an_alarm(agent):
    source = """
        set_time_limit(2);
        pcntl_alarm(2);
        echo "in time\\n"; // @armed
        sleep(3600);
    """
    php(agent, source, "armed")
    time.sleep(2.2)
    reply = resume(agent)
    assert headline(reply) == "exited on signal SIGALRM" and "in time" in reply


def test_a_line_of_several_statements_says_how_it_counts_and_a_throw_precedes_finally(agent):
    source = """
        class Due extends DateTime {}
        $due = new Due("2020-01-02 03:04:05.678"); // @one
        if ($due) $count = 1; // @two
        try {
            throw new Exception("late"); // @throw
        } finally {
            $count = 2;
        }
    """
    assert "several statements" not in php(agent, source, "one", "two")
    assert "has several statements, and each that runs counts as a hit" in resume(agent)
    agent.call("remove_breakpoints", all=True)
    reply = resume(agent)
    assert is_at(agent, reply, "throw") and "$count = 1" in reply
    assert "$due = Due(2020-01-02 03:04:05.678000 UTC)" in reply
