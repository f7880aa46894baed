"""The recorder in the program. The process backend has this Python, and a container the image's."""

import re
import textwrap

import pytest

from tests.support.agent import connect, headline
from tests.support.brokers import eventually


def record(agent, source, *words, **arguments):
    return agent.start(source, record=list(words or "*"), **arguments)


def ask(agent, **question):
    return agent.call("query_recording", **question).partition("\n")[2]


def changes(reply):
    return re.findall(r"⇒ (.*?)(?:  \[passed\])?$", reply, re.MULTILINE)


def test_the_reply_is_the_outcome_and_a_tree_that_is_open_at_the_failure(agent, project):
    source = """
        def parse(text):
            return int(text)  # @parse
        def load(rows):
            return [parse(each) for each in rows]
        def main():
            try:
                parse("handled")
            except ValueError:
                pass
            load([*map(str, range(50)), "x"])
        main()
    """
    reply = record(agent, source, breakpoints=[{"file": "main.py", "line": 2}])
    error = "raised ValueError: invalid literal for int() with base 10:"
    assert headline(reply) == "exited with code 1" and "record=[]" in reply
    tree = textwrap.dedent(f"""
        parse#2(text='0') → 0
        parse#3(text='1') → 1
        [48 more calls of parse]
        parse#52(text='x') {error} 'x'  [at {project.place("parse")}]
    """)
    assert textwrap.indent(tree, " " * 6) in reply, reply
    assert f"\n    parse#1(text='handled') {error} 'handled'\n" in reply
    assert ask(agent, view="call").startswith("parse#52(")
    assert " paused at main.py:2 " in agent.call("restart_debugging", record=[])


@pytest.mark.parametrize(
    ("word", "recorded"),
    [
        ("total", {"total", "price", "tax"}),
        ("Cart.total", {"total", "price", "tax"}),
        ("Cart", {"total", "price", "tax", "empty"}),
        ("shop.cart.price", {"price", "tax"}),
        ("shop/tax.py", {"tax"}),
        ("shop", {"total", "price", "tax", "empty"}),
        ("colorsys", {"rgb_to_hsv"}),
    ],
)
def test_what_a_word_records(agent, project, word, recorded):
    project.write("def tax(): return 1", "shop/tax.py")
    cart = """
        from shop.tax import tax
        def price(): return 2 + tax()
        class Cart:
            def total(self): return price()
            def empty(self): pass
    """
    project.write(cart, "shop/cart.py")
    source = """
        import colorsys
        from shop.cart import Cart
        def main(): Cart().total(), Cart().empty(), colorsys.rgb_to_hsv(1, 0, 0)
        main()
    """
    assert set(re.findall(r"(?<!\.py)\b(\w+)#1\(", record(agent, source, word))) - {"py"} == recorded


def test_a_word_that_matches_nothing_or_makes_no_sense(agent):
    assert "no function, file or package that ran matched totl" in record(agent, "pass", "totl")
    assert "'a b' is none" in agent.fails_to_start(program="main.py", record=["a b"])
    assert "There is no file absent.py" in agent.fails_to_start(program="main.py", record=["absent.py"])


def test_a_failed_test_is_found_when_the_program_runs_unittest_itself(agent, project):
    source = """
        import unittest
        class Sums(unittest.TestCase):
            def test_whole(self):
                self.assertEqual(4 + 5, 10)  # @whole
        if __name__ == "__main__":
            unittest.main()
    """
    reply = record(agent, source)
    assert f"raised AssertionError: 9 != 10  [at {project.place('whole')}]" in reply
    assert ask(agent, view="call").startswith("Sums.test_whole#1(")
    assert "⇒ __name__" not in ask(agent, function="main.py#1")


def test_a_failed_subtest_is_marked(agent, project):
    source = """
        import unittest
        class Sums(unittest.TestCase):
            def test_parts(self):
                for n in (1, 2):
                    with self.subTest(n):
                        self.assertEqual(n, 2)  # @part
        unittest.main()
    """
    reply = record(agent, source)
    assert f"[failed with AssertionError: 1 != 2 at {project.place('part')}]" in reply


def test_two_lambdas_on_one_line_do_not_share_numbers(agent):
    reply = record(agent, "max(map(lambda x: x + 1, [1]), key=lambda y: -y)")
    assert "<lambda>#1(x=1) → 2" in reply and "<lambda>#2(y=2) → -2" in reply


def test_changes_in_place_are_seen_at_the_narrowest_path(agent):
    source = """
        SEEN = set()
        class Order:
            numbers = []
            def __init__(self):
                self.lines = [{"sku": "tea", "count": 1}]
        def main():
            order, many = Order(), list(range(500))
            alias = order.lines
            alias[0]["count"] += 1
            many[250] = -1
            SEEN.add(3)
            order.numbers.append(7)
            add = many.append
            add(8)
            unchanged = many.index(-1) and None
        main()
    """
    record(agent, source)
    assert changes(ask(agent, function="main#1"))[2:] == [
        "alias[0] = {'sku': 'tea', 'count': 2}",
        "many[250] = -1",
        "SEEN = {3}",
        "order.numbers = [7]",
        "add = <function append>",
        "many[500] = 8",
        "unchanged = None",
    ]
    assert changes(ask(agent, variable="order.lines[0].count"))[-1] == "alias[0]['count'] = 2"


def test_a_change_is_seen_however_far_in_it_is(agent):
    source = """
        def main():
            flat, boxes, deep = [0] * 1001, [[0] for _ in range(65)], [[[[[[0, [0]]]]]]]
            flat[749] = flat[750] = flat[751] = 1
            boxes[47][0] = boxes[48][0] = 3
            deep[0][0][0][0][0][1][0] = 6
        main()
    """
    record(agent, source)
    assert changes(ask(agent, function="main#1"))[1:] == [
        "flat[749] = 1, flat[750] = 1, flat[751] = 1",
        "boxes[47] = [3], boxes[48] = [3]",
        "deep[0][0][0][0][0][1] = [6]",
    ]


def test_threads_generators_and_asyncio(agent):
    source = """
        import asyncio, threading
        def work(n):
            return n * n
        def evens(n):
            for i in range(n):
                yield i * 2
            return "done"
        async def fetch(name):
            before = name.upper()
            await asyncio.sleep(0)
            return before + "!"
        async def stream():
            await asyncio.sleep(0)
            yield 5
        async def main():
            both = await asyncio.gather(fetch("a"), fetch("b"))
            return both, [each async for each in stream()]
        threads = [threading.Thread(target=work, args=(n,), name=f"helper{n}") for n in range(3)]
        [each.start() for each in threads], [each.join() for each in threads]
        print(list(evens(2)), asyncio.run(main()))
    """
    reply = record(agent, source)
    assert all(f"(n={n}) → {n * n}  [thread helper{n}]" in reply for n in range(3)), reply
    assert "evens#1(n=2) → 'done'" in reply and "evens#2" not in reply
    assert changes(ask(agent, function="evens#1")) == ["i = 0", "yield = 0", "i = 1", "yield = 2"]
    assert changes(ask(agent, function="stream#1")) == ["yield = 5"]
    # The two take turns, and each keeps its own lines.
    fetch = ask(agent, function="fetch#2")
    assert fetch.startswith("fetch#2(name='b') → 'B!'") and changes(fetch) == ["before = 'B'"]
    assert len(fetch.splitlines()) == 4


def test_child_processes(agent):
    source = """
        import multiprocessing, os, subprocess, sys
        def work(n):
            return n * n
        if __name__ == "__main__":
            if sys.argv[1:]:
                work(2), sys.exit()
            work(1)
            subprocess.run([sys.executable, __file__, "child"])
            if (pid := os.fork()) == 0:
                work(3), os._exit(0)
            os.waitpid(pid, 0)
            for n, method in enumerate(["spawn", "fork"], 4):
                with multiprocessing.get_context(method).Pool(1) as pool:
                    pool.map(work, [n])
    """
    assert len(set(re.findall(r"process \d+", record(agent, source)))) == 4
    calls = re.findall(r"work#(\d)\(n=(\d)\) → (\d+)", ask(agent, function="work"))
    assert calls == [(str(n), str(n), str(n * n)) for n in range(1, 6)]


def test_the_program_does_just_what_it_does_unrecorded(agent):
    source = """
        import collections, gc, sys, weakref
        def noisy(name):
            return lambda *_: print(name, "ran") or 1
        SPECIAL = "repr str len iter eq hash bool getattr getitem".split()
        Noisy = type("Noisy", (), {f"__{name}__": noisy(name) for name in SPECIAL})
        Noisy.getter, Noisy.__del__ = property(noisy("getter")), lambda _: print("freed")
        class Loud(dict):
            items = keys = values = __iter__ = __len__ = noisy("dict method")
        class Failure(Exception):
            __str__ = __repr__ = noisy("message")
        def use(thing, numbers, counts):
            held = [thing, Loud(a=thing)]
            try:
                raise Failure(thing)
            except Failure:
                pass
            return len(held)
        def closure():
            count = 0
            def add():
                nonlocal count
                count += 1
            add(), add()
            return count
        def main():
            gc.disable()
            thing, numbers, counts = Noisy(), iter(range(3)), collections.defaultdict(int)
            watcher = weakref.ref(thing)
            print(use(thing, numbers, counts), list(numbers), counts, closure())
            del thing
            print("then", watcher())
        main()
    """
    plain = agent.start(source).partition("output\n")[2]
    assert plain == "  2 [0, 1, 2] defaultdict(<class 'int'>, {}) 2\n  freed\n  then None"
    recorded = agent.call("restart_debugging", record=["*"])
    assert "use#1(thing=Noisy()" in recorded
    assert recorded.partition("output\n")[2] == plain


def test_a_long_run_is_cut_in_the_middle_and_its_end_outlasts_a_kill(own_broker, backend, project):
    source = """
        import os
        def square(n):
            return n * n
        def die(last):
            reason = "killed"
            os.kill(os.getpid(), 9)  # @kill
        for n in range(20_000):
            last = square(n)
        die(last)
    """
    with connect(own_broker(backend, max_recording_bytes=256 * 1024), project) as agent:
        reply = record(agent, source)
        assert "SIGKILL" in headline(reply) and ": 60007 lines in 20002 calls" in reply
        assert "the recording was cut: it passed 262144 bytes (BROKER_MAX_RECORDING_BYTES)" in reply
        assert f"die#1(last=399960001) (never returned)  [at {project.place('kill')}]" in reply
        assert changes(ask(agent, view="call")) == ["reason = 'killed'"]
        assert "square#1(n=0) → 0" in ask(agent, function="square", call=1)
        assert "square#20000(n=19999) → 399960001" in ask(agent, function="square", call=-1)
        assert "was cut from the recording" in agent.fails("query_recording", function="square", call=10_000)


def test_past_the_limit_every_call_is_kept_before_any_lines(own_broker, project):
    source = """
        def add(n):
            total = 0
            for step in range(200):
                total += step * n
            return total
        for n in range(100):
            add(n)
    """
    with connect(own_broker(max_recording_bytes=256 * 1024), project) as agent:
        assert "keeps every call, but only the lines of the run's start and end" in record(agent, source)
        assert ask(agent, function="add#50").splitlines()[1:] == [
            "add#50(n=49) → 975100  [main.py:1, called from main.py#1]",
            "[its lines are not in the recording]",
        ]
        assert changes(ask(agent, function="add", call=-1))[-1] == "total = 1970100"
        assert "what came before was cut" in ask(agent, value="975100")


def test_a_program_that_never_ends_can_be_asked_while_its_files_turn_over(own_broker, project):
    source = """
        def spin():
            turns = 0
            while True:
                turns += 1  # @turn
                if turns == 100_000:
                    print("far")
        spin()
    """
    with connect(own_broker(max_recording_bytes=256 * 1024), project) as agent:
        project.write(source)
        agent.call("start_debugging", workspace=project.name, program="main.py", record=["*"], wait_seconds=0)
        eventually(lambda: "far" in agent.call("read_output"), 120)
        for _ in range(3):
            assert int(changes(ask(agent, variable="turns"))[-1].split()[-1]) > 99_000
        assert "paused at" in agent.call("pause")
        assert "spin#1() (never returned)" in ask(agent)


def test_endless_recursion_fails_as_it_would_and_the_recording_says_what_it_lacks(agent):
    reply = record(agent, "def down(n):\n    return down(n + 1)\ndown(0)")
    assert headline(reply) == "exited with code 1" and "calls deeper]" in reply
    assert "cut at Python's limit of recursion" in reply and "\n  RecursionError: maximum" in reply


def test_a_running_program_can_be_asked_and_pause_ends_its_recording(agent, project):
    source = """
        import sys
        def serve():
            for line in sys.stdin:
                word = line.strip()
                print("got", word)  # @got
        serve()
    """
    assert "it is being recorded" in record(agent, source)
    agent.call("send_input", stdin="tea\n")
    eventually(lambda: "got tea" in agent.call("read_output"))
    so_far = ask(agent, variable="word")
    assert "the recording so far" in so_far and changes(so_far) == ["word = 'tea'"]

    agent.call("pause")
    agent.call("set_breakpoints", breakpoints=[project.at("got")])
    agent.call("send_input", stdin="jam\n", wait_seconds=0)
    reply = agent.call("get_status", wait_seconds=50)
    while "(breakpoint" not in headline(reply):
        reply = agent.call("resume", wait_seconds=50)
    assert "word = 'jam'" in reply
    ended = ask(agent, variable="word")
    assert "ends where the program was paused" in ended and changes(ended) == ["word = 'tea'"]


def test_plain_values_read_the_same_from_the_compiled_writer_and_the_other(agent, broker):
    values = [0, -7, 2**63 - 1, -(2**63), 2**63, -0.5, True, None, "é\n'", "\ud800", "x" * 120]
    source = f"""
        def keep(value):
            table = {{}}
            table["k\\ud800"] = table["é"] = kept = value
        for value in {values!a}:
            keep(value)
        print("speedups.abi3" in open("/proc/self/maps").read())
    """
    assert record(agent, source).endswith(str(broker.backend == "docker"))
    for number, value in enumerate(values, 1):
        lines = ask(agent, function=f"keep#{number}")
        assert f"keep#{number}(value={value!r}"[:80] in lines and f"kept = {value!r}"[:80] in lines, lines


def test_the_collector_is_spared_the_recorders_objects_and_still_frees_the_programs(agent, broker):
    source = """
        import ast, gc, weakref
        class Node:
            pass
        def cycle():
            node = Node()
            node.itself = lambda: node
            return weakref.ref(node)
        references = [cycle() for _ in range(3)]
        gc.collect()
        trees = sum(isinstance(thing, ast.FunctionDef) for thing in gc.get_objects())
        print([reference() for reference in references], trees)
    """
    assert record(agent, source).endswith(f"[None, None, None] {int(broker.backend != 'docker')}")
