"""Starting, moving and ending a program."""

import pytest

from tests.support.agent import headline, session_of

LOOP = """
    def double(number):
        result = number * 2  # @double
        return result  # @return

    def main():
        total = 0  # @first
        for step in range(5):  # @for
            total += double(step)  # @add
        print("total", total)  # @print

    main()
"""


def test_one_call_goes_from_nothing_to_the_locals(agent):
    reply = agent.start(LOOP, "return")
    assert reply.partition(" ")[2] == (
        "paused at main.py:3 in double (breakpoint b1, hit 1)\n"
        "    2      result = number * 2  # @double\n"
        ">   3      return result  # @return\n"
        "    4\n"
        "locals\n"
        "  number = 0\n"
        "  result = 0\n"
        "stack\n"
        "  #1 main main.py:8\n"
        "  #2 <module> main.py:11"
    )
    again = agent.call("resume")
    assert "hit 2" in again
    assert "result = 2  (was 0)" in again


def test_the_three_steps(agent, project):
    agent.start(LOOP, "first")
    assert project.place("for") in agent.call("resume", action="step_over")
    reply = agent.call("resume", action="step_over")
    assert "locals that changed\n  step = 0\nstack" in reply
    assert (
        headline(agent.call("resume", action="step_into"))
        == f"paused at {project.place('double')} in double (step)"
    )
    reply = agent.call("resume", action="step_out")
    assert f"{project.place('add')} in main" in reply
    assert "double() returned = 0" in reply
    assert "total = 0" in agent.call("get_status")


def test_count_and_until(agent, project):
    agent.start(LOOP, "add")
    assert "step = 3" in agent.call("resume", count=3)
    agent.call("remove_breakpoints", all=True)
    assert project.place("add") in agent.call("resume", action="step_over", count=2)
    assert headline(agent.call("resume", until=project.place("print"))).endswith("in main (until)")
    assert "exited with code 0\noutput\n  total 20" in agent.call("resume")


def test_a_step_passes_over_the_standard_library(agent, project):
    source = """
        import json
        text = json.dumps([1])  # @call
        print(text)  # @next
    """
    agent.start(source, "call")
    assert project.place("next") in headline(agent.call("resume", action="step_into"))
    assert headline(agent.call("resume", action="step_over")) == "exited with code 0"


def test_stop_on_entry(agent):
    assert (
        headline(agent.start("x = 1\ny = 2\n", stop_on_entry=True))
        == "paused at main.py:1 in <module> (entry)"
    )
    assert "main.py:2" in headline(agent.call("resume", action="step_over"))


def test_the_program_sees_what_python_would_give_it(agent, project):
    project.write("marker = 'ours'", "tools/queue.py")
    project.write("name = 'ours'", "tools/broker.py")
    source = """
        import os, sys, queue, broker
        folder = os.path.basename(os.getcwd())
        print(sys.argv, __name__, folder, os.environ["MODE"], queue.marker, broker.name)
        print(sys.path[0] == os.path.dirname(__file__), sys.modules["__main__"].__file__ == __file__)
        print([name for name in os.environ if "PYDEV" in name or "DEBUGPY" in name])
    """
    project.write(source, "tools/run.py")
    reply = agent.start(program="tools/run.py", cwd="tools", args=["a b", "--x"], env=["MODE=a=b"])
    assert "  ['run.py', 'a b', '--x'] __main__ tools a=b ours ours\n  True True\n  []" in reply


def test_a_module_runs_with_its_package(agent, project):
    project.write("", "app/__init__.py")
    project.write("VALUE = 7", "app/config.py")
    project.write("from . import config\nprint(config.VALUE)  # @show", "app/__main__.py")
    assert "app/__main__.py:2" in agent.start(None, "show", module="app")
    assert agent.value("__package__") == "'app'"


def test_restart_takes_an_edit_of_the_same_size_and_new_arguments(agent, project):
    project.write("VALUE = 1", "config.py")
    assert "1 []" in agent.start("import sys, config\nprint(config.VALUE, sys.argv[1:])")
    project.write("VALUE = 2", "config.py")
    assert "2 ['x']" in agent.call("restart_debugging", args=["x"])
    (project.root / "config.py").unlink()
    assert "No module named 'config'" in agent.call("restart_debugging")


def test_a_missing_file_is_refused_with_the_likely_one(agent, project):
    project.write("", "checkout.py")
    assert "Did you mean checkout.py?" in agent.fails_to_start(program="chekout.py")
    assert agent.call("list_sessions").startswith("no sessions")


def test_a_syntax_error_fails_with_pythons_message_and_can_be_fixed(agent, project):
    project.write("def broken(:\n    pass\n")
    reply = agent.fails_to_start(program="main.py")
    assert headline(reply) == "failed: the program has a syntax error"
    assert "line 1" in reply
    assert "SyntaxError: invalid syntax" in reply
    project.write("print('mended')")
    assert "mended" in agent.call("restart_debugging")


def test_a_missing_module_fails(agent, project):
    project.write("")
    assert headline(agent.fails_to_start(module="nowhere")) == "failed: No module named nowhere"


@pytest.mark.slow
def test_one_call_waits_for_a_late_breakpoint(agent, project):
    project.write("import time\ntime.sleep(5)\nx = 1  # @late")
    reply = agent.call(
        "start_debugging", workspace=project.name, program="main.py", breakpoints=[project.at("late")]
    )
    assert headline(reply).startswith("paused at main.py:3")


def test_still_running_is_a_result_and_pause_finds_it(agent):
    agent.start("count = 0  # @top\nwhile True:\n    count += 1", "top")
    assert headline(agent.call("resume", wait_seconds=0.2)).startswith("running")
    assert "it was not paused" in agent.call("resume", action="step_over")
    assert "this needs a paused program" in agent.fails("evaluate", expressions=["1"])
    assert "<module> main.py:" in agent.call("get_stack")
    assert headline(agent.call("pause")).endswith("in <module> (pause)")
    count = agent.value("count")
    assert int(count) > 0
    assert agent.value("count") == count


def test_a_blocked_program_can_be_paused_read_and_resumed(agent, project):
    source = """
        import sys
        def ask(prompt):
            return sys.stdin.readline()  # @blocked
        print(ask("name?").upper())
    """
    agent.start(source)
    reply = agent.call("pause")
    assert headline(reply) == f"paused at {project.place('blocked')} in ask (paused while blocked in a call)"
    assert "prompt = 'name?'" in reply
    assert agent.value("len(prompt)") == "5"
    agent.call("resume", wait_seconds=0)
    assert "exited with code 0\noutput\n  ADA" in agent.call("send_input", stdin="ada\n")


def test_pause_when_paused_and_step_after_exit_give_the_present_state(agent):
    first = agent.start("x = 1\nx = 2  # @here", "here")
    assert agent.call("pause") == first
    assert headline(agent.call("resume")) == "exited with code 0"
    assert headline(agent.call("resume", action="step_over")) == "exited with code 0"
    assert headline(agent.call("pause")) == "exited with code 0"


def test_an_uncaught_exception_pauses_in_the_raising_frame(agent, project):
    source = """
        def ratio(top, bottom):
            return top / bottom  # @raise
        try:
            ratio(1, 0)
        except ZeroDivisionError:
            pass
        ratio(7, 0)
    """
    reply = agent.start(source)
    assert headline(reply) == f"paused at {project.place('raise')} in ratio (uncaught exception)"
    assert "\nZeroDivisionError: division by zero\n" in reply
    assert "top = 7" in reply
    assert agent.value("top + 1") == "8"
    end = agent.call("resume", action="step_over")
    assert headline(end) == "exited with code 1"
    assert "Traceback" in end
    assert "debuggee" not in end


def test_an_exception_in_a_library_marks_the_users_frame(agent, project):
    reply = agent.start("import json\ndef load(text):\n    return json.loads(text)  # @load\nload('{')")
    assert "json/decoder.py" in headline(reply)
    assert "JSONDecodeError: Expecting property name" in reply
    assert f"#3 load {project.place('load')}  <- first frame of your code" in reply
    assert agent.value("text", frame=3) == "'{'"


def test_an_uncaught_exception_in_a_thread_pauses(agent):
    source = """
        import threading
        def work(job):
            raise ValueError(job)
        threading.Thread(target=work, args=["j1"]).start()
    """
    reply = agent.start(source)
    assert "in work (uncaught exception, thread 2)" in headline(reply)
    assert headline(agent.call("resume")) == "exited with code 0"


def test_raised_stops_once_for_a_caught_exception_and_none_never_stops(agent, project):
    source = """
        import decimal, json
        def inner():
            raise KeyError("gone")  # @raise
        def outer():
            inner()
        try:
            outer()
        except KeyError:
            raise SystemExit(4)
    """
    reply = agent.start(source, exceptions="raised")
    assert headline(reply) == f"paused at {project.place('raise')} in inner (raised exception)"
    assert headline(agent.call("resume")) == "exited with code 4"
    assert headline(agent.start("1 / 0", exceptions="none")) == "exited with code 1"


def test_breakpoint_in_the_code_pauses(agent):
    assert "(breakpoint() in the code)" in agent.start("x = 1\nbreakpoint()\ny = 2\n")


@pytest.mark.parametrize("ending", ["sys.exit(3)", "os._exit(3)"])
def test_the_exit_code_is_reported(agent, ending):
    assert headline(agent.start(f"import os, sys\n{ending}")) == "exited with code 3"


def test_a_crash_names_its_signal_and_shows_the_python_stack(agent):
    reply = agent.start("import ctypes\ndef crash():\n    ctypes.string_at(0)\ncrash()")
    assert headline(reply) == "exited on signal SIGSEGV"
    assert "line 3 in crash" in reply


def test_a_program_killed_mid_step_says_so(agent):
    agent.start("import os\nos.kill(os.getpid(), 9)  # @kill\nprint('after')", "kill")
    assert headline(agent.call("resume", action="step_over")) == "exited on signal SIGKILL"


@pytest.mark.slow
def test_a_debugger_cut_off_mid_step_says_so(agent):
    source = """
        import socket, sys, time
        debugger = sys.modules["_debug_broker.engine"].current()
        connection = socket.socket(fileno=debugger.wire.descriptor.number)
        connection.shutdown(socket.SHUT_RDWR); time.sleep(600)  # @cut
    """
    agent.start(source, "cut")
    reply = agent.call("resume", action="step_over", wait_seconds=4)
    assert headline(reply).startswith("running")
    assert "closed its debugger's connection" in reply


def test_stdin_given_at_the_start_is_the_whole_input(agent):
    assert "['a', 'é']" in agent.start("import sys\nprint(sys.stdin.read().split())", stdin="a é\n")


def test_a_program_waits_for_send_input(agent):
    source = """
        import sys
        print("hello", input("name? "))
        rest = sys.stdin.read()
        print(len(rest))  # @end
    """
    reply = agent.start(source, "end")
    assert headline(reply) == "running: waiting for input; answer with send_input"
    assert "name?" in reply
    assert "hello Ada" in agent.call("send_input", stdin="Ada\n")
    assert "rest = 'xyz'" in agent.call("send_input", stdin="xyz", close_stdin=True)
    assert "stdin is closed" in agent.fails("send_input", stdin="more")


def test_watch_is_shown_at_each_stop_and_runs_once_per_stop(agent):
    agent.project.write("calls = []\nfor n in (1, 2):\n    pass  # @here")
    reply = agent.start(None, "here", watch=["n * 10", "calls.append(n)", "missing"])
    assert "watch\n  n * 10 = 10\n" in reply
    assert "missing failed: NameError" in reply
    agent.call("get_status")
    assert "n * 10 = 20" in agent.call("resume")
    assert agent.value("calls") == "[1, 2]"


def test_an_exception_shows_its_cause(agent):
    source = """
        def load():
            try:
                int("x")
            except ValueError as error:
                raise RuntimeError("load failed") from error
        load()
    """
    reply = agent.start(source)
    assert "RuntimeError: load failed\ncaused by ValueError: invalid literal" in reply
    assert "(in load, main.py:3)" in reply


def test_a_task_groups_failure_pauses_in_the_task(agent):
    source = """
        import asyncio
        async def fetch(key):
            raise KeyError(key)
        async def main():
            async with asyncio.TaskGroup() as group:
                group.create_task(fetch("k"))
        asyncio.run(main())
    """
    assert "main.py:3 in fetch" in headline(agent.start(source))


def test_endless_recursion_pauses_in_the_program(agent):
    reply = agent.start("def f(n):\n    return f(n + 1)\nf(0)")
    assert "RecursionError" in reply
    assert "main.py" in headline(reply)


def test_a_step_off_the_end_of_a_coroutine_stays_in_the_users_code(agent):
    source = """
        import asyncio
        async def main():
            await asyncio.sleep(0)
            return 1  # @last
        asyncio.run(main())
        print("done")
    """
    agent.start(source, "last")
    assert "paused at main.py" in agent.call("resume", action="step_over")


def test_steps_through_an_enums_body_add_no_member(agent):
    source = """
        import enum
        def one():
            return 1
        class Size(enum.IntEnum):
            SMALL = one()  # @here
            LARGE = 2
        print(list(Size.__members__))
    """
    agent.start(source, "here")
    for action in ("step_into", "step_over", "step_over"):
        agent.call("resume", action=action)
    assert agent.call("resume").endswith("['SMALL', 'LARGE']")


def test_a_restart_can_run_another_test_or_program(agent, broker):
    agent.project.write("import sys\nwords = sys.argv[1:]\npass  # @program")
    agent.project.write("def test_a():\n    pass  # @a\n\ndef test_b():\n    pass  # @b", "test_shop.py")
    session = session_of(agent.start(None, "program", "a", "b", args=["--only-for-the-program"]))
    assert agent.project.place("a") in headline(agent.call("restart_debugging", test="test_shop.py::test_a"))
    assert agent.project.place("b") in headline(agent.call("restart_debugging", test="test_shop.py::test_b"))
    assert "not both" in agent.fails("restart_debugging", test="test_shop.py", program="main.py")
    assert "absent.py" in agent.attempt("restart_debugging", test="absent.py")[0]
    assert "words = ['new']" in agent.call("restart_debugging", program="main.py", args=["new"])
    assert "words = ['new']" in agent.call("restart_debugging")
    assert len({start["sandbox"] for start in broker.starts(session)}) == 1
