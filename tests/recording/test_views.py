import re

import pytest

from tests.recording.test_python import ask, changes, record
from tests.support.agent import session_of

LEDGER = """
    import sys, tempfile, time, uuid

    class Account:
        def __init__(self):
            self.balance = 0  # @open
        def post(self, amount):
            self.balance += amount  # @post

    def fee(amount, limit):
        if amount > limit:  # @branch
            return 2.5  # @dear
        return 0

    def settle(account, amounts, limit):
        stamp = (object(), hex(id(account)), time.time(), uuid.uuid4(), tempfile.mkdtemp())
        for amount in amounts:
            charge = fee(amount, limit)  # @charge
            account.post(amount - charge)
        return account.balance

    def main(limit):
        account = Account()
        print(settle(account, range(1, 301), limit))

    main(int(sys.argv[1]))
"""


@pytest.fixture
def broker(process_broker):
    """None of this depends on the backend."""
    return process_broker


@pytest.fixture
def ledger(agent):
    return session_of(record(agent, LEDGER, args=["298"]))


def test_calls_of_one_function_are_paged(agent, ledger):
    numbers, start = [], 0
    while start is not None:
        page = ask(agent, function="fee", start=start)
        numbers += map(int, re.findall(r"(?m)^fee#(\d+)\(amount=\1, limit=298\)", page))
        start = (more := re.search(r"more calls: start=(\d+)", page)) and int(more[1])
    assert numbers == list(range(1, 301))
    assert "there are 300 calls" in ask(agent, function="fee", start=300)


def test_a_call_keeps_the_first_and_last_rounds_of_a_long_loop(agent, ledger):
    reply = ask(agent, view="call", function="settle")
    assert reply.startswith(
        "settle#1(account=Account(balance=0), amounts=range(1, 301), limit=298) → 45145.0"
    )
    rounds = [int(found) for found in re.findall(r"⇒ amount = (\d+)", reply)]
    assert rounds[:2] == [1, 2] and rounds[-2:] == [299, 300] and len(rounds) <= 10
    assert "\n  fee#300(amount=300, limit=298) → 2.5\n" in reply
    assert re.findall(r"⇒ charge = (\S+)", reply) == ["0"] * (len(rounds) - 2) + ["2.5"] * 2
    hidden, start = map(int, re.search(r"\[(\d+) more rounds from line \d+: start=(\d+)\]", reply).groups())
    assert hidden + len(rounds) == 300
    assert changes(ask(agent, function="settle#1", start=start))[0] == f"amount = {len(rounds) // 2 + 1}"


def test_history_follows_a_field_under_any_name(agent, project, ledger):
    for name in ("balance", "account.balance", "self.balance"):
        rows = ask(agent, variable=name).splitlines()
        assert project.place("open") in rows[0] and rows[0].endswith("self.balance = 0"), rows
        assert rows[1].startswith(f"Account.post#1 {project.place('post')} `self.balance += amount")
        assert changes("\n".join(rows))[-1] == "self.balance = 45145.0"
    assert changes(ask(agent, variable="charge", function="settle")) == ["charge = 0", "charge = 2.5"]


def test_history_tells_two_objects_apart_where_both_have_names(agent):
    record(agent, "from types import SimpleNamespace as N\na, b = N(n=0), N(n=0)\nb.n = 7\na.n = 1")
    assert changes(ask(agent, variable="a.n")) == ["a.n = 0", "a.n = 1"]


def test_origin_follows_the_last_such_value_from_where_it_was_made(agent, project, ledger):
    rows = ask(agent, value="2.5").splitlines()
    assert rows[0].startswith(f"fee#300 {project.place('dear')}") and rows[0].endswith("[returned]")
    assert rows[1].endswith("`, with amount = 300, limit = 298")
    assert rows[2].startswith(f"settle#1 {project.place('charge')}") and "charge = 2.5" in rows[2]
    assert ask(agent, value="2.5", function="fee#299").startswith("fee#299 ")
    passed = ask(agent, value=296.5).splitlines()
    assert passed[0].endswith("amount = 296.5  [passed to Account.post#299]")
    assert passed[1].startswith("  from ") and "amount = 299, charge = 2.5" in passed[1]


def test_diff_ignores_addresses_and_times_and_finds_the_first_branch_that_differs(agent, project, ledger):
    assert "first recording" in agent.fails("query_recording", view="diff")
    agent.call("restart_debugging")
    assert ask(agent, view="diff").startswith(f"[no difference from {ledger}:1 in ")

    agent.call("restart_debugging", args=["100"])
    reply = ask(agent, view="diff")
    value, branch = reply.split("[the first branch that differs]")
    assert "main#1(limit=100)" in value and "main#1(limit=298)" in value
    assert branch.count(f"fee#101 {project.place('branch')}") == 2, reply
    assert "from amount = 101, limit = 100" in branch
    assert branch.index("return 2.5") < branch.index(f"[in {ledger}:2]") < branch.index("return 0")
    assert f"[in {ledger}:1]" in ask(agent, other="1")


def test_diff_after_an_edit_that_moves_lines(agent, project, ledger):
    project.write("# Moved.\n" + (project.root / "main.py").read_text().replace("return 2.5", "return 3.5"))
    agent.call("restart_debugging")
    reply = ask(agent, view="diff")
    assert changes(reply.replace("  [here]", ""))[0] == "result = 3.5" and "the path is the same" in reply


def test_diff_of_a_failing_test_against_a_passing_one(agent, project):
    source = """
        def initial(name):
            first = name[0]
            if first.isalpha():  # @branch
                return first.upper()
            return "?"
        def test_plain(): assert initial("ada") == "A"
        def test_padded(): assert initial(" ada") == "A"
    """
    project.write(source, "test_it.py")
    passing, failing = (
        session_of(agent.start(test=f"test_it.py::test_{variant}", record=["*"]))
        for variant in ("plain", "padded")
    )
    agent.call("stop_debugging", session=passing)
    reply = ask(agent, session=failing, other=passing)
    assert "initial#1(name=' ada')" in reply and "initial#1(name='ada')" in reply
    assert project.place("branch") in reply and "from first = ' '" in reply


@pytest.mark.parametrize(
    ("question", "advice"),
    [
        ({"function": "setle"}, "No call of setle is in the recording. It has settle"),
        ({"function": "fee", "call": 301}, "fee has calls 1 to 300"),
        ({"call": 2}, "Give `function` too"),
        ({"view": "history"}, "needs `variable`"),
        ({"variable": "chrage"}, "The nearest: charge"),
        ({"view": "origin"}, "needs `value`"),
        ({"function": "fee(amount=999)"}, "No call of fee had those arguments"),
        ({"value": "'absent'"}, "add that package to `record`"),
        ({"other": "s_absent"}, "There is no recording of s_absent"),
    ],
    ids=lambda case: case if isinstance(case, str) else "",
)
def test_a_mistake_gets_the_next_step(agent, ledger, question, advice):
    assert advice in agent.fails("query_recording", **question)


def test_rest_gives_the_rows_as_data(agent, project, ledger):
    rows = agent.rest("query_recording", function="fee#300").json()["recording"]["rows"]
    assert (rows[0]["kind"], rows[0]["call"], rows[0]["result"]) == ("call", 300, "2.5")
    assert [row["line"] for row in rows[1:]] == [
        project.at(variant)["line"] for variant in ("branch", "dear")
    ]


def test_a_preview_spends_its_room_on_the_fields_that_were_used_or_that_differ(agent):
    source = """
        import sys
        class Wide:
            def __init__(self, last):
                self.__dict__.update({f"field{n}": n for n in range(40)}, last=last)
        def use(wide):
            return wide.last > 0
        def show(row):
            pass
        show({"padding": "x" * 70, "size": len(sys.argv)})
        use(Wide(5))
    """
    assert "use#1(wide=Wide(last=5, field0=0, " in record(agent, source)
    agent.call("restart_debugging", args=["more"])
    assert re.findall(r"show#1\((.*)\) →", ask(agent, view="diff")) == ["row['size']=2", "row['size']=1"]
