"""A recording does not deny what happened."""

import pytest

from tests.recording.test_python import ask, changes, record


@pytest.fixture
def broker(process_broker):
    """None of this depends on the backend."""
    return process_broker


@pytest.mark.parametrize(
    ("name", "one", "other"),
    [
        ("duration", "3", "6"),
        ("pid", "7", "8"),
        ("query", "'id=100001'", "'id=100002'"),
        ("amount", "1500000000.25", "1500000000.75"),
        ("colour", "'0xff00ff'", "'0xff00aa'"),
        ("due", "'2020-01-02 03:04:05.100'", "'2020-01-02 03:04:05.900'"),
        ("digest", "'d41d8cd98f00b204e9800998ecf8427e'", "'0cc175b9c0f1b6a831c399e269772661'"),
    ],
)
def test_diff_shows_a_difference_whatever_its_name_or_shape(agent, name, one, other):
    record(agent, f"import sys\ndef cost({name}):\n    pass\ncost({other} if sys.argv[1:] else {one})")
    agent.call("restart_debugging", args=["other"])
    first, here, there, *_ = ask(agent, view="diff").splitlines()
    assert first == "[the first value that differs]"
    assert f"{name}={other}" in here
    assert f"{name}={one}" in there


def test_diff_shows_a_value_that_may_differ_by_itself_when_nothing_else_does(agent):
    record(agent, "import sys\ndef read(path):\n    pass\nread('/tmp/b' if sys.argv[1:] else '/tmp/a')")
    agent.call("restart_debugging", args=["other"])
    reply = ask(agent, view="diff")
    assert "may differ by itself" in reply
    assert "path='/tmp/b'" in reply and "path='/tmp/a'" in reply


def test_floor_division_is_no_comment(agent):
    record(agent, "def share(total, people):\n    each = total // people\n    return each\nshare(1000, 7)")
    assert "from total = 1000, people = 7" in ask(agent, value="142")


def test_the_middle_of_a_long_list_or_dict_is_seen(agent):
    source = """
        def spoil(cells, table):
            cells[2500] = -777
            table[2500] = -999
        spoil([1] * 5000, {n: 1 for n in range(5000)})
    """
    record(agent, source)
    assert changes(ask(agent, function="spoil")) == ["cells[2500] = -777", "table[2500] = -999"]
    assert (
        changes(ask(agent, variable="cells"))[1:]
        == changes(ask(agent, variable="cells[2500]"))
        == ["cells[2500] = -777"]
    )
    assert "main.py:3" in ask(agent, value="-999")


def test_what_is_missing_from_a_recording_that_ended_early_is_not_said_never_to_have_happened(agent):
    source = """
        def late(secret_number):
            pass
        def main():
            input()
            late(4242)
        main()
    """
    record(agent, source)
    agent.call("pause")
    for question in ({"function": "late"}, {"variable": "secret_number"}, {"value": "4242"}):
        assert "Not all of the run was watched: the recording ends" in agent.fails(
            "query_recording", **question
        )
