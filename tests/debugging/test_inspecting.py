import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.agent import headline, session_of

SIMPLE = """
    LIMIT = 10

    class Order:
        def __init__(self):
            self.items = [{"sku": "a"}, {"sku": "b"}]
            self.__cost = 3

        @property
        def size(self):
            return len(self.items)

        def pack(self, box):
            label = "x"
            for item in self.items:
                inner = item["sku"]
                print(label, box, LIMIT)  # @here
            return label

    def ship(order, weight):
        order.pack("small")
        print("weight", weight)

    ship(Order(), 5)
"""


def test_evaluate_runs_expressions_and_statements(agent):
    agent.start(SIMPLE, "here")
    reply = agent.call(
        "evaluate", expressions=["[label * n for n in (1, 2)]", "label = 'y'", "self.__cost", "print('hi')"]
    )
    assert reply.splitlines()[1:] == [
        "[label * n for n in (1, 2)] = ['x', 'xx']",
        "label = 'y': done",
        "self.__cost = 3",
        "print('hi') = None",
        "output",
        "  hi",
    ]
    assert "= 2.0" in agent.call("evaluate", expressions=["import math\nmath.sqrt(4)"])
    assert "y small 10" in agent.call("resume")


def test_an_evaluate_that_raises_is_an_error_and_the_others_still_answer(agent):
    agent.start(SIMPLE, "here")
    reply = agent.fails("evaluate", expressions=["1 / 0", "box", "1 +", "exit()"])
    assert (
        "1 / 0 failed: ZeroDivisionError: division by zero\nbox = 'small'\n1 + failed: SyntaxError" in reply
    )
    assert headline(agent.call("get_status")).startswith("paused")


def test_set_variable_in_any_frame_a_container_or_the_globals(agent):
    agent.start(SIMPLE, "here")
    assert agent.call("set_variable", name="weight", value="weight + 1", frame=1).endswith("weight = 6")
    agent.call("set_variable", name="LIMIT", value=99)
    agent.call("set_variable", name="self.items[1]['sku']", value="'z'")
    assert "NameError" in agent.fails("set_variable", name="lable", value="1")
    assert "inner = 'z'" in agent.call("resume")
    assert "x small 99\n  weight 6" in agent.call("resume")
    assert "exited: this needs a paused program" in agent.fails("set_variable", name="x", value="1")


def test_inside_a_loop_the_functions_other_locals_are_there_and_no_globals(agent):
    reply = agent.start(SIMPLE, "here")
    assert re.findall(r"^  (\w+) = ", reply, re.MULTILINE) == ["self", "box", "label", "item", "inner"]
    assert agent.call("get_variables", scope="global").splitlines()[1:] == ["LIMIT = 10"]
    assert agent.call("get_variables", names_only=True, frame=1).splitlines()[1:] == [
        "order: Order (2)",
        "weight: int",
    ]
    assert "frames 0 to 2" in agent.fails("get_variables", frame=7)


def test_variables_by_path(agent):
    agent.start(SIMPLE, "here")
    reply = agent.call("get_variables", names=['self.items[-1]["sku"]', "item.sku", "LIMIT", "self.__cost"])
    assert reply.splitlines()[1:] == [
        "self.items[-1][\"sku\"] = 'b'",
        "item.sku = 'a'",
        "LIMIT = 10",
        "self.__cost = 3",
    ]
    reply = agent.fails("get_variables", names=["self.size", "nothing", "len(box)", "self.items[2]"])
    assert "stores no size; for a property or other computed value, use evaluate" in reply
    assert "no variable nothing" in reply
    assert "len(box) failed: not a path" in reply
    assert "stores no [2]" in reply


def test_common_types_are_readable(agent):
    source = """
        import collections, dataclasses, datetime, decimal, enum, os, pathlib
        class Colour(enum.Enum):
            RED = 1
        @dataclasses.dataclass(slots=True)
        class Point:
            x: int
        def main():
            a = Colour.RED, Point(1), collections.namedtuple("Pair", "left right")(1, 2)
            b = datetime.date(2020, 1, 2), decimal.Decimal("1.5"), pathlib.PurePosixPath("/x")
            c = {1}, set(), (1,), b"\\x00", collections.deque([1]), collections.OrderedDict(a=1)
            d = KeyError("k"), 10 ** 5000, float("nan"), range(3), os.environ
            pass  # @here
        main()
    """
    reply = agent.start(source, "here")
    assert "a = (Colour.RED, Point(x=1), Pair(left=1, right=2))" in reply
    assert "b = (datetime.date(2020, 1, 2), Decimal('1.5'), PurePosixPath('/x'))" in reply
    assert "c = ({1}, set(), (1,), b'\\x00', deque([1]), OrderedDict({'a': 1}))" in reply
    assert "d = (KeyError('k'), <int of 16610 bits>, nan, range(0, 3), <the environment: " in reply


def test_reading_runs_no_getter_and_no_repr(agent):
    source = """
        import threading
        calls = []
        def trap(name):
            def method(*_):
                calls.append(name)
                threading.Event().wait()
            return method
        class Meta(type):
            __eq__, __hash__ = trap("meta"), type.__hash__
        class Trap(metaclass=Meta):
            slow = property(trap("property"))
            __class__ = property(trap("class"))
            __repr__, __len__, __getattr__, __iter__ = map(trap, ["repr", "len", "getattr", "iter"])
            def __init__(self):
                self.stored = 1
            def method(self):
                pass
        class TrapList(list):
            __repr__, __len__, __iter__, __getitem__ = map(trap, ["repr", "len", "iter", "item"])
        def main():
            one = Trap()
            many = TrapList([one, {one: one.method}])
            pass  # @here
        shared = Trap()
        main()
    """
    reply = agent.start(source, "here")
    assert "one = Trap(stored=1)" in reply
    assert "many = TrapList([Trap(stored=1), {Trap(stored=1): <method Trap.method>}])" in reply
    assert "many[0].stored = 1" in agent.call("get_variables", depth=3, scope="all")
    assert agent.value("calls") == "[]"


def test_evaluate_uses_the_classes_own_repr(agent):
    agent.start(
        "class Money:\n    def __repr__(self):\n        return '5 EUR'\nm = Money()\npass  # @here", "here"
    )
    assert agent.value("m") == "5 EUR"


def test_an_object_with_16_nested_fields_comes_in_one_call(agent):
    source = """
        from types import SimpleNamespace as Node
        branch = lambda i: Node(**{f"leaf{j}": f"value number {i}-{j}" for j in range(4)})
        tree = Node(**{f"branch{i}": branch(i) for i in range(4)})
        pass  # @here
    """
    agent.start(source, "here")
    reply = agent.call("get_variables", names=["tree"])
    assert all(f"'value number {i}-{j}'" in reply for i in range(4) for j in range(4))


def test_huge_values_are_cut_with_true_totals_and_the_rest_is_reachable(agent):
    source = """
        def main():
            items = list(range(1_000_000))
            table = {f"key{n}": n for n in range(200_000)}
            text = "ab" * 25_000_000 + "END"
            cycle = {"name": "loop"}
            cycle["self"] = cycle
            pass  # @here
        main()
    """
    reply = agent.start(source, "here")
    assert "…] (1000000 items)" in reply
    assert "…' (50000003 chars)" in reply
    assert "cycle = {'name': 'loop', 'self': <cycle>}" in reply
    assert '[999950 more: get_variables names=["items"] start=50]' in agent.call(
        "get_variables", names=["items"]
    )
    assert agent.call("get_variables", names=["items"], start=999_999).endswith("items[999999] = 999999")
    assert agent.call("get_variables", names=["table['key199999']"]).endswith("= 199999")
    assert agent.value("text[-3:]") == "'END'"
    assert "marks a cut" in agent.call("evaluate", expressions=["text", "items", "table"] * 10)
    assert len(agent.call("get_variables", names=["cycle"], depth=10).splitlines()) < 8


def test_500_locals_can_all_be_paged_through(agent):
    body = "".join(f"    v{n} = 'value {n} ' * 12\n" for n in range(500))
    reply = agent.start(f"def main():\n{body}    pass  # @here\nmain()", "here")
    seen = []
    while True:
        seen += re.findall(r"^ *v(\d+) = ", reply, re.MULTILINE)
        if not (more := re.search(r"more of 500: get_variables start=(\d+)", reply)):
            break
        reply = agent.call("get_variables", start=more[1], count=500)
    assert seen == [str(n) for n in range(500)]


def test_10000_frames(agent):
    source = """
        import sys
        sys.setrecursionlimit(20_000)
        def dive(depth):
            if depth == 0:
                return 0  # @bottom
            return dive(depth - 1)
        dive(9998)
    """
    assert "more of 10000: get_stack" in agent.start(source, "bottom")
    assert "#1-199 dive main.py:6\n  [9800 more: get_stack thread=1 start=200]" in agent.call("get_stack")
    assert agent.call("get_stack", start=9990).endswith("#9999 <module> main.py:7")
    assert agent.value("depth", frame=9000) == "9000"


def test_an_endless_evaluate_is_interrupted(agent, broker):
    session = session_of(agent.start(SIMPLE, "here"))
    for endless in ("while True: pass", "__import__('time').sleep(600)"):
        reply = agent.fails("evaluate", expressions=[endless], timeout_seconds=0.3)
        assert "No result in 0.3 s. It was interrupted and no longer runs." in reply
    assert agent.value("box") == "'small'"
    assert "inner = 'b'" in agent.call("resume")
    records = [record for record in broker.audit() if record["session"] == session]
    (sent,) = (record for record in records if record["expression"] == "while True: pass")
    assert [record["outcome"] for record in records if record["detail"].get("of") == sent["seq"]] == [
        "timeout"
    ]


@pytest.mark.slow
def test_an_evaluate_that_cannot_be_interrupted_says_so_and_restart_and_stop_work(agent):
    agent.start(SIMPLE, "here")
    stubborn = "import time\nwhile True:\n    try: time.sleep(600)\n    except BaseException: pass"
    assert "is still running" in agent.fails("evaluate", expressions=[stubborn], timeout_seconds=0.3)
    assert "still running and holds the thread" in agent.fails("evaluate", expressions=["1"])
    assert "still running and holds the thread" in agent.fails("resume")
    assert "an earlier expression is still running" in agent.call("get_status")
    assert "hit 1" in agent.call("restart_debugging")
    assert "is still running" in agent.fails(
        "evaluate", expressions=["sum(range(10 ** 13))"], timeout_seconds=0.3
    )
    agent.call("stop_debugging")
    assert agent.call("list_sessions").startswith("no sessions")


def test_20_evaluates_at_once_give_20_answers_and_20_records(agent, broker):
    session = session_of(agent.start(SIMPLE, "here"))
    with ThreadPoolExecutor(20) as pool:
        answers = list(pool.map(lambda n: agent.value(f"LIMIT + {n}"), range(20)))
    assert answers == [str(10 + n) for n in range(20)]
    recorded = [
        r["expression"] for r in broker.audit() if r["session"] == session and r["action"] == "evaluate"
    ]
    assert sorted(recorded) == sorted(f"LIMIT + {n}" for n in range(20))


def test_100_mb_of_hostile_output_leaves_a_readable_tail_and_a_count(agent):
    source = """
        import os
        for _ in range(1000):
            os.write(1, (b"x" * 99 + b"\\n") * 1000)
        os.write(2, b"\\x1b[31mred\\x1b[0m \\x1b]0;title\\x07bad \\xff\\x00 end\\r\\nlast\\n")
    """
    reply = agent.start(source)
    assert reply.endswith("  red bad \ufffd\ufffd end\n  last")
    output = agent.rest("read_output", tail=2).json()["output"]
    assert output["total_bytes"] == 100_000_040
    assert output["dropped_bytes"] == 100_000_040 - 8 * 1024 * 1024
    assert f"the first {output['dropped_bytes']} were dropped" in agent.call("read_output", cursor=0)


def test_output_by_cursor_tail_and_grep(agent):
    agent.start("for n in range(3000):\n    print(f'line {n} é')")
    lines, cursor = [], 0
    while cursor is not None:
        reply = agent.call("read_output", cursor=cursor)
        lines += re.findall(r"^line .*", reply, re.MULTILINE)
        cursor = (more := re.search(r"\[more: read_output cursor=(\d+)", reply)) and int(more[1])
    assert lines == [f"line {n} é" for n in range(3000)]
    assert agent.call("read_output", grep=r"^line 29\d é$", tail=2).splitlines()[2:] == [
        "line 298 é",
        "line 299 é",
    ]
    assert agent.call("read_output", grep="line 1234").splitlines()[2:] == ["line 1234 é"]
    assert "with the same grep" in agent.call("read_output", grep="line")
    assert "no line matches" in agent.call("read_output", grep="total(")


def test_source_is_what_runs_and_not_a_later_edit(agent, project):
    agent.start(SIMPLE, "here")
    project.write("edited = True")
    reply = agent.call("read_source", line=16, count=2)
    assert reply.splitlines()[1:] == [
        ">  16              print(label, box, LIMIT)  # @here",
        "   17          return label",
        "[more: read_source line=18]",
    ]
    assert "no line 99" in agent.fails("read_source", file="main.py", line=99)


def test_evaluate_works_on_the_frame_itself(agent):
    source = """
        counter = 0
        def bump():
            global counter
            counter += 1
        class Base:
            def name(self):
                return "base"
        class Child(Base):
            def name(self):
                spare = 1  # @here
        Child().name()
    """
    agent.start(source, "here")
    assert agent.value("bump(); counter") == "1"
    assert agent.value("super().name()") == "'base'"
    assert agent.value("sorted(locals())") == "['self']"
    assert "cannot delete self" in agent.fails("evaluate", expressions=["del self"])
