"""A Python stop is at the place that it names, and shows the values that were there."""

import pytest

from tests.support.agent import headline

TAX = """
    RATE = {}

    def tax(price):
        amount = price * RATE // 100
        return amount  # @return
"""
LEDGER = """
    from contextlib import contextmanager

    POSTED = []

    class Ledger:
        def __init__(self):
            self.rows = []
            self.open = False

        @contextmanager
        def transaction(self):
            self.open = True
            try:
                yield
            except Exception:
                self.rows.clear()
                raise
            finally:
                self.open = False

    def post(ledger, amounts):
        balance, seen = 0, {}
        with ledger.transaction():
            try:
                for amount in amounts:
                    ledger.rows.append(amount)
                    POSTED.append(amount)
                    balance += amount
                    seen[amount] = [balance]
                    if balance < 0:
                        raise ValueError("overdrawn")  # @raise
            finally:
                balance = 0
                del seen
                POSTED.clear()
"""


def logged(reply):
    return [line.strip() for line in reply.partition("output\n")[2].splitlines()]


def test_the_second_of_two_identical_functions_stops(agent, project):
    project.write(TAX.format(20), "uk.py")
    project.write(TAX.format(7), "us.py")
    reply = agent.start("import uk, us\nprint(uk.tax(100), us.tax(100))", "return")
    assert headline(reply) == "paused at us.py:5 in tax (breakpoint b1, hit 1)"
    assert "amount = 7" in reply


@pytest.mark.parametrize("name", ["queue", "io", "threading", "linecache", "pydevd"])
def test_a_file_named_like_the_platforms_is_stepped_and_stops(agent, project, name):
    project.write("", "shop/__init__.py")
    project.write("def push(items):\n    items.append(1)\n    return len(items)  # @end", f"shop/{name}.py")
    agent.start(f"from shop import {name}\nsize = {name}.push([])  # @call", "call", "end")
    assert headline(agent.call("resume", action="step_into")) == f"paused at shop/{name}.py:2 in push (step)"
    assert headline(agent.call("resume")) == f"paused at shop/{name}.py:3 in push (breakpoint b2, hit 1)"


def test_a_long_statement_stops_before_any_of_it_has_run(agent, project):
    source = """
        done = []
        result = (  # @long
            done.append(1)
        )
    """
    reply = agent.start(source, "long")
    assert project.place("long") in headline(reply)
    assert "done = []" in reply
    assert headline(agent.call("resume")) == "exited with code 0"


def test_each_line_is_hit_as_often_as_it_runs(agent, project):
    source = """
        import contextlib
        def work(items):
            doubled = [each * 2 for each in items]  # @comprehension
            with contextlib.nullcontext():  # @with
                left = len(items)
            while left:  # @while
                left -= 1
            for each in [  # @for
                other for other in items
            ]:
                pass  # @body
            for each in items: doubled.pop()  # @inline
            while True:  # @forever
                left += 1
                if left == 3:
                    break
            if (  # @if
                left > 5
                and items
            ):
                return 0
        def short(): return 1  # @short
        work([1, 2])
        short()
    """
    expected = {
        "comprehension": 1,
        "with": 1,
        "while": 3,
        "for": 3,
        "body": 2,
        "inline": 3,
        "forever": 3,
        "if": 1,
        "short": 2,
    }
    project.write(source)
    lines = logged(agent.start(breakpoints=[project.at(name, log=name) for name in expected]))
    assert {name: lines.count(name) for name in expected} == expected


@pytest.mark.parametrize("action", ["step_out", "step_over"])
def test_a_step_out_of_a_callback_does_not_land_in_its_next_call(agent, project, action):
    source = """
        import heapq
        def weight(item):
            return -item  # @weight
        def main():
            return heapq.nsmallest(2, iter([1, 2, 3]), key=weight)  # @caller
        main()
    """
    agent.start(source, "weight")
    agent.call("remove_breakpoints", all=True)
    reply = agent.call("resume", action=action)
    assert headline(reply) == f"paused at {project.place('caller')} in main (step)"
    assert "nsmallest() returned = [3, 2]" in reply


def test_a_step_follows_an_exception_to_its_handler(agent, project):
    source = """
        def fail():
            raise KeyError  # @raise
        try:
            fail()
        except KeyError:  # @except
            pass
    """
    agent.start(source, "raise")
    assert project.place("except") in headline(agent.call("resume", action="step_over"))


def test_a_failure_shows_the_values_at_the_raise_and_then_puts_back_the_present(agent, project):
    project.write(LEDGER, "bank.py")
    source = """
        import bank
        ledger = bank.Ledger()
        def test_post():
            bank.post(ledger, [5, 3, -20])
        def test_afterwards():
            assert (ledger.rows, ledger.open, bank.POSTED) == ([], False, [])
    """
    project.write(source, "test_bank.py")
    reply = agent.start(test="test_bank.py")
    assert headline(reply) == f"paused at {project.place('raise')} in post (test failed)"
    assert "ledger = Ledger(rows=[5, 3, -20], open=True)" in reply
    assert "balance = -12" in reply
    assert "seen = {5: [5], 3: [8], -20: [-12]}" in reply
    assert "clean-up has run since the raise: variables are shown as they were" in reply
    assert agent.value("sum(ledger.rows), balance, POSTED") == "(-12, -12, [5, 3, -20])"
    assert "1 failed, 1 passed" in agent.call("resume")


@pytest.mark.parametrize("runner", ["pytest", "unittest"])
def test_a_failed_assertion_shows_the_values_from_before_tear_down(agent, project, runner):
    source = """
        import unittest
        class Queue(unittest.TestCase):
            def tearDown(self):
                self.jobs.clear()
            def test_jobs(self):
                jobs = self.jobs = {"a": 1}
                self.assertEqual(len(jobs), 2)
    """
    project.write(source, "test_jobs.py")
    assert "jobs = {'a': 1}" in agent.start(module=runner)


def test_a_failure_after_thousands_of_caught_ones_is_not_given_their_values(agent):
    source = """
        def check(number):
            try:
                raise ValueError(number)
            finally:
                number = None
        for each in range(30_000):
            try:
                check(each)
            except ValueError:
                pass
        check(-1)
    """
    reply = agent.start(source)
    assert "number = -1" in reply or ("number = None" in reply and "values may differ" in reply)


def test_a_failure_with_no_clean_up_has_no_note(agent):
    assert "clean-up" not in agent.start("def work(items):\n    return items[3]\nwork([1])")


def test_subclasses_of_dates_and_decimals_show_their_values_and_run_no_code(agent):
    source = """
        import datetime, decimal
        calls = []
        class Loud:
            def __repr__(self): calls.append("repr")
            def isoformat(self, *_): calls.append("isoformat")
            def utcoffset(self, *_): calls.append("utcoffset")
        class Moment(Loud, datetime.datetime): pass
        class Day(Loud, datetime.date): pass
        class Span(Loud, datetime.timedelta): pass
        class Money(Loud, decimal.Decimal): pass
        class Zone(Loud, datetime.tzinfo): pass
        now, today = Moment(2020, 1, 2, 3, 4, 5, 600, datetime.timezone.utc), Day(2020, 1, 2)
        span, price, far = Span(seconds=90), Money("1.50"), datetime.datetime(2020, 1, 2, tzinfo=Zone())
        print(calls)  # @here
    """
    reply = agent.start(source, "here")
    assert "now = 2020-01-02 03:04:05.000600+00:00 (Moment)" in reply
    assert "today = 2020-01-02 (Day)" in reply
    assert "span = 0:01:30 (Span)" in reply
    assert "price = 1.50 (Money)" in reply
    assert "far = 2020-01-02 00:00:00 in <Zone> (datetime)" in reply
    assert logged(agent.call("resume")) == ["[]"]


def test_an_exit_handler_stops_although_an_executor_was_used(agent):
    source = """
        import atexit, concurrent.futures
        concurrent.futures.ThreadPoolExecutor().submit(int)
        @atexit.register
        def goodbye():
            pass  # @goodbye
    """
    assert "in goodbye (breakpoint b1" in headline(agent.start(source, "goodbye"))


@pytest.mark.parametrize("closing", ["os.closerange(3, 65536)", "ctypes.CDLL(None).closefrom(3)"])
def test_a_program_that_closes_its_descriptors_still_stops(agent, project, closing):
    source = f"""
        import ctypes, os, tempfile
        def work(number):
            return number  # @work
        work(1)
        {closing}
        logs = [tempfile.TemporaryFile() for _ in range(960)]
        work(2)
        print({{os.fstat(each.fileno()).st_size for each in logs}})
    """
    agent.start(source, "work")
    reply = agent.call("resume")
    assert headline(reply).startswith(f"paused at {project.place('work')} in work (breakpoint b1, hit 2")
    assert "number = 2" in reply
    assert agent.call("resume").endswith("exited with code 0\noutput\n  {0}")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("library", "opening"),
    [
        ("eventlet==0.41.0", "from eventlet import monkey_patch, spawn; monkey_patch()"),
        ("gevent==25.9.1", "from gevent import monkey, spawn; monkey.patch_all()"),
    ],
    ids=["eventlet", "gevent"],
)
def test_a_green_thread_can_be_read_stepped_and_resumed(agent, project, library, opening):
    source = f"""
        import warnings; warnings.simplefilter("ignore")
        {opening}
        import time
        ticks, squares = [], []
        def ticker():
            while True:
                ticks.append(1)
                time.sleep(0.01)  # @tick
        def job(number):
            time.sleep(0.02)  # @sleep
            squares.append(number * number)  # @square
        spawn(ticker)
        for number in (2, 3):
            spawn(job, number)
        while len(squares) < 2:
            time.sleep(0.01)
        print(sorted(squares))
    """
    project.write(library, "requirements.txt")
    assert "number = 2" in agent.start(source, "sleep")
    agent.call("remove_breakpoints", all=True)
    assert project.place("square") in headline(agent.call("resume", action="step_over"))
    ticks = agent.value("number, len(ticks)")
    assert ticks.startswith("(2, ")
    assert f"ticker {project.place('tick')}" in agent.call("get_stack", all_threads=True)
    assert agent.value("number, len(ticks)") == ticks
    assert agent.call("resume").endswith("exited with code 0\noutput\n  [4, 9]")


@pytest.mark.slow
def test_waiting_trio_tasks_are_listed(agent, project):
    source = """
        import trio
        async def take(first, second):
            async with first:
                await trio.sleep(0.01)
                async with second:  # @stuck
                    pass
        async def main():
            a, b = trio.Lock(), trio.Lock()
            async with trio.open_nursery() as nursery:
                nursery.start_soon(take, a, b)
                nursery.start_soon(take, b, a)
                while not (a.statistics().tasks_waiting and b.statistics().tasks_waiting):
                    await trio.sleep(0.01)
                pass  # @deadlock
        trio.run(main)
    """
    project.write("trio==0.31.0", "requirements.txt")
    agent.start(source, "deadlock")
    stacks = agent.rest("get_stack", all_threads=True).json()["threads"]
    (stuck,) = (stack for stack in stacks if stack["name"] == "task __main__.take")
    assert len(stuck["alike"]) == 1
    assert (stuck["frames"][-1]["function"], stuck["frames"][-1]["line"]) == ("take", project.line("stuck"))


@pytest.mark.parametrize(
    "trouble",
    ["def deep(): deep()", "def deep(): return repr(type('R', (), {'__repr__': lambda _: deep()})())"],
)
def test_a_breakpoint_holds_after_a_recursion_error(agent, trouble):
    source = f"""
        {trouble}
        def main():
            try:
                deep()
            except RecursionError:
                pass  # @after
        main()
    """
    assert headline(agent.start(source, "after")) == "paused at main.py:6 in main (breakpoint b1, hit 1)"


def test_a_line_that_a_shells_child_runs_stops_or_is_not_said_never_to_have_run(agent, broker, project):
    project.write("if __name__ == '__main__':\n    print('ran')  # @child", "child.py")
    reply = agent.start("import child, os, sys\nos.system(f'{sys.executable} child.py')", "child")
    if broker.backend == "process":
        assert "  ran\n" in reply
        assert "never hit: it is not known whether it ran: the program started a shell" in reply
    else:
        assert headline(reply).startswith("paused at child.py:2 ")


def test_a_program_that_turns_tracing_off_stops_or_says_that_it_could_not(agent):
    reply = agent.start("import sys\nsys.settrace(None)\nprint('ran')  # @after", "after")
    assert headline(reply).startswith("paused at main.py:3") or "not known whether it ran" in reply


def test_threads_that_fail_together_each_show_their_own_values(agent):
    source = """
        import threading
        together, held = threading.Barrier(2), {1: [1], 2: [2]}
        def work(mine):
            try:
                together.wait()
                raise KeyError
            finally:
                mine.clear()
        threads = [threading.Thread(target=work, args=[each]) for each in held.values()]
        [each.start() for each in threads], [each.join() for each in threads]
        print(held)
    """
    stops = agent.start(source) + agent.call("resume")
    assert "mine = [1]" in stops and "mine = [2]" in stops
    assert agent.call("resume").endswith("{1: [], 2: []}")
