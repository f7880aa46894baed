import os
import unicodedata

import pytest

from tests.support.agent import headline

PROGRAM = """
    class Cart:
        def total(self, prices):
            subtotal = 0  # @start
            for price in prices:
                # the comment  # @comment
                subtotal += price  # @add
            if subtotal < 0:
                subtotal = 0  # @never
            return subtotal  # @end

    def total():
        return 0

    total()
    print(Cart().total([1, 2, 3, 4, 5]))
"""


@pytest.fixture
def program(project):
    project.write(PROGRAM)


pytestmark = pytest.mark.usefixtures("program")


def test_a_condition(agent, project):
    reply = agent.start(breakpoints=[project.at("add", condition="any(p == price for p in prices[3:4])")])
    assert "price = 4" in reply
    assert "hit 1" in reply


def test_hit_count_stops_on_that_hit_and_every_later_one(agent, project):
    assert "hit 4" in agent.start(breakpoints=[project.at("add", hit_count=4)])
    assert "price = 5" in agent.call("resume")


def test_a_log_never_stops_and_shares_a_line_with_a_stop(agent, project):
    points = [
        project.at("add", log="price {price} of {{n}} { {1: 2}[1] }"),
        project.at("add", condition="price == 3"),
    ]
    reply = agent.start(breakpoints=points)
    assert "(breakpoint b2, hit 1)" in reply
    assert reply.endswith("output\n  price 1 of {n} 2\n  price 2 of {n} 2\n  price 3 of {n} 2")
    assert agent.call("resume").endswith("output\n  price 4 of {n} 2\n  price 5 of {n} 2\n  15")
    assert "hits 5" in agent.call("list_breakpoints")


def test_a_log_does_not_cut_a_step_short(agent, project):
    project.write("def f():\n    pass  # @log\nf()  # @call\nx = 1  # @next")
    agent.start(breakpoints=[project.at("call"), project.at("log", log="in f")])
    reply = agent.call("resume", action="step_over")
    assert project.place("next") in headline(reply)
    assert "in f" in reply


def test_a_statement_over_several_lines_is_one_hit(agent, project):
    source = """
        import contextlib
        for n in range(3):
            with contextlib.nullcontext():  # @with
                max(  # @call
                    n,
                    1,
                )
    """
    project.write(source)
    reply = agent.start(breakpoints=[project.at("with", log="with {n}"), project.at("call", log="call {n}")])
    assert reply.split("output\n")[1].split() == [
        "with",
        "0",
        "call",
        "0",
        "with",
        "1",
        "call",
        "1",
        "with",
        "2",
        "call",
        "2",
    ]


@pytest.mark.parametrize(("name", "stops"), [("total", 2), ("Cart.total", 1), ("main.Cart.total", 1)])
def test_a_function(agent, name, stops):
    reply = agent.start(breakpoints=[{"function": name}])
    if stops == 2:
        reply = agent.call("resume")
    assert f"in total (breakpoint b1, hit {stops})" in reply
    assert "prices = [1, 2, 3, 4, 5]" in reply
    assert headline(agent.call("resume")) == "exited with code 0"


def test_text_is_found_again_after_an_edit(agent, project):
    assert "main.py:9" in agent.start(breakpoints=[{"file": "main.py", "text": "return  subtotal"}])
    source = (project.root / "main.py").read_text()
    project.write("import os\nimport sys\n" + source)
    assert "main.py:11" in headline(agent.call("restart_debugging"))
    project.write(source.replace("return subtotal", "return 1"))
    assert "error: No line of main.py holds" in agent.call("restart_debugging")


def test_ambiguous_text_lists_its_lines(agent):
    reply = agent.fails_to_start(program="main.py", breakpoints=[{"file": "main.py", "text": "subtotal = 0"}])
    assert "lines 3, 8" in reply


def test_set_change_disable_and_remove_while_paused(agent, project):
    agent.start(None, "start")
    assert "b2 main.py:6" in agent.call("set_breakpoints", breakpoints=[project.at("add")])
    assert "b2 main.py:6" in agent.call("set_breakpoints", breakpoints=[project.place("add")])
    assert "price = 1" in agent.call("resume")
    assert "if price == 3" in agent.call(
        "set_breakpoints", breakpoints=[{"id": "b2", "condition": "price == 3"}]
    )
    assert "price = 3" in agent.call("resume")
    changes = [{"id": "b2", "condition": "", "enabled": False}, project.at("end")]
    assert "disabled" in agent.call("set_breakpoints", breakpoints=changes)
    assert project.place("end") in headline(agent.call("resume"))
    assert "There is no breakpoint b9" in agent.fails("remove_breakpoints", ids=["b1", "b9"])
    left = agent.call("remove_breakpoints", ids=["b1"])
    assert [line.split()[0] for line in left.splitlines()[1:]] == ["b2", "b3"]


def test_one_set_while_running_stops_it(agent, project):
    agent.start("import time  # @top\nwhile True:\n    time.sleep(0.01)  # @loop", "top")
    agent.call("resume", wait_seconds=0.1)
    agent.call("set_breakpoints", breakpoints=[project.at("loop")])
    assert project.place("loop") in headline(agent.call("get_status"))


def test_the_exit_report_says_why_each_never_hit(agent, project):
    project.write("x = 1  # @unused", "unused.py")
    points = [
        project.at("unused"),
        project.at("never"),
        project.at("add", condition="price > 9"),
        project.at("end", hit_count=2),
        {"function": "absent"},
    ]
    assert agent.start(breakpoints=points).splitlines()[-5:] == [
        "b1 unused.py:1 never hit: its file was never loaded by a debugged process",
        "b2 main.py:8 never hit: its file was loaded, but the line never ran",
        "b3 main.py:6 never hit: it was reached 5 times, but its condition was never true",
        "b4 main.py:9 never hit: it counted 1 of the 2 hits that hit_count asks for",
        "b5 function absent never hit: no function of that name was called",
    ]


def test_on_a_comment_it_binds_to_the_next_statement(agent, project):
    assert project.place("add") in headline(agent.start(None, "comment"))
    assert "b1 main.py:5, bound to line 6, `subtotal += price  # @add`, hits 1" in agent.call(
        "list_breakpoints"
    )


def test_past_the_end_it_is_refused_and_nothing_is_changed(agent, project):
    beyond = {"file": "main.py", "line": 9999}
    assert "no line 9999" in agent.fails_to_start(program="main.py", breakpoints=[beyond])
    agent.start(None, "start")
    assert "has lines 1 to 15" in agent.fails("set_breakpoints", breakpoints=[project.at("add"), beyond])
    assert "\nb2 " not in agent.call("list_breakpoints")


def test_every_way_of_naming_a_file_binds(agent, project):
    file = "mon café/le prix.py"
    project.write("x = 1\n" * 12, file)
    os.symlink("mon café", project.root / "linked")
    project.write("import runpy\nrunpy.run_path('linked/le prix.py')  # @run")
    agent.start(None, "run")
    sandbox = agent.value("__import__('os').getcwd()").strip("'")
    names = [
        file,
        f"./{file}",
        f"{sandbox}/{file}",
        str(project.root / file),
        unicodedata.normalize("NFD", f"/Users/x/{project.name}/{file}"),
        "C:\\code\\app\\Mon Café\\le prix.py",
        "file:///home/x/app/mon%20caf%C3%A9/le%20prix.py",
        "linked/le prix.py",
        "le prix.py",
    ]
    reply = agent.call(
        "set_breakpoints", breakpoints=[{"file": name, "line": n} for n, name in enumerate(names, 1)]
    )
    assert f"note: took le prix.py to mean {file}" in reply
    for line in range(1, len(names) + 1):
        assert f"le prix.py:{line} " in headline(agent.call("resume"))


def test_an_unclear_file_lists_the_likely_ones(agent, project):
    project.write("", "a/util.py")
    project.write("", "b/util.py")
    agent.start(None, "start")
    assert "could be a/util.py or b/util.py" in agent.fails("set_breakpoints", breakpoints=["util.py:1"])
    assert "Did you mean a/util.py or b/util.py" in agent.fails(
        "set_breakpoints", breakpoints=["lib/utils.py:1"]
    )


def test_in_a_library_by_the_path_that_a_reply_gave(agent, project):
    agent.start("import json\njson.dumps([5])  # @call", "call")
    library = agent.value("json.__file__").strip("'")
    agent.call(
        "set_breakpoints", breakpoints=[{"file": library, "text": "return _default_encoder.encode(obj)"}]
    )
    assert "obj = [5]" in agent.call("resume")
    assert "_default_encoder.encode(obj)" in agent.call("read_source")


@pytest.mark.parametrize(
    ("condition", "error"), [("price ===", "SyntaxError"), ("prise > 1", "NameError: name 'prise'")]
)
def test_a_bad_condition_shows_its_error_on_that_breakpoint(agent, project, condition, error):
    reply = agent.start(breakpoints=[project.at("add", condition=condition)])
    assert "(breakpoint b1, whose condition failed)" in reply
    assert f"b1 main.py:6 error: {error}" in reply
    assert f"error: {error}" in agent.call("list_breakpoints")
    assert f"b1 main.py:6 error: {error}" in agent.call("resume")


@pytest.mark.parametrize(
    ("encoding", "newline", "first"),
    [("utf-8-sig", "\r\n", "# a BOM"), ("latin-1", "\n", "# coding: latin-1"), ("utf-8", "\n", "\x0c")],
)
def test_files_as_people_save_them(agent, project, encoding, newline, first):
    (project.root / "main.py").write_bytes(
        newline.join([first, "if 1:", "\tname = 'café'", ""]).encode(encoding)
    )
    assert ">   3  \tname = 'café'" in agent.start(breakpoints=[{"file": "main.py", "text": "café"}])


def test_each_way_through_a_finally_block_is_a_hit(agent, project):
    source = """
        def work(fail):
            try:
                1 / (not fail)
            finally:
                id(  # @close
                    fail)
        for fail in (False, True, False, True):
            try:
                work(fail)
            except ZeroDivisionError:
                pass
    """
    project.write(source)
    assert agent.start(breakpoints=[project.at("close", log="{fail}")]).split()[-4:] == ["False", "True"] * 2


def test_a_generator_and_a_coroutine_are_functions_too(agent, project):
    source = """
        import asyncio
        def count(limit):
            for n in range(limit):
                yield n
        async def fetch(key):
            await asyncio.sleep(0)
        list(count(3))
        asyncio.run(fetch("k"))
    """
    project.write(source)
    reply = agent.start(
        breakpoints=[{"function": "count", "log": "{limit}"}, {"function": "fetch", "log": "{key}"}]
    )
    assert reply.endswith("output\n  3\n  k")


def test_in_an_exit_handler(agent, project):
    source = "import atexit\n@atexit.register\ndef bye():\n    pass  # @bye"
    assert "in bye" in headline(agent.start(source, "bye"))
