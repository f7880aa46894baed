"""A Python program does what it would have done with no debugger."""

import time

import pytest

from tests.support.agent import headline

RESOURCE = """
    class Resource:
        def __del__(self):
            print("freed")
"""


def output_after_a_pause(agent, seconds=1.5):
    """Longer than the program's own limit."""
    time.sleep(seconds)
    agent.call("remove_breakpoints", all=True)
    reply = agent.call("resume", wait_seconds=50)
    assert headline(reply) == "exited with code 0", reply
    return reply.partition("output\n  ")[2]


def test_a_step_adds_no_variable(agent):
    source = """
        def count(rows):
            return len(rows)
        def render():
            total = count([1, 2, 3])  # @call
            return sorted(locals())
        print(render())
    """
    agent.start(source, "call")
    assert "count() returned = 3" in agent.call("resume", action="step_over")
    assert agent.call("resume").endswith("output\n  ['total']")


def test_a_step_keeps_no_result_alive(agent):
    source = """
        def make():
            return [Resource()]
        def main():
            make()  # @call
            print("after")
        main()
    """
    agent.start(RESOURCE + source.replace("\n    ", "\n"), "call")
    reply = agent.call("resume", action="step_over")
    assert "make() returned = [<Resource, since freed>]" in reply
    assert reply.endswith("output\n  freed")


def test_a_stop_keeps_no_variable_alive(agent):
    source = """
        def inner():
            pass  # @here
        def main():
            held = Resource()
            inner()
            del held
            print("after")
        main()
    """
    agent.start(RESOURCE + source.replace("\n    ", "\n"), "here")
    assert "held = <Resource>" in agent.call("get_variables", frame=1)
    assert agent.call("resume").endswith("output\n  freed\n  after")


def test_an_exception_keeps_nothing_alive_and_gains_nothing(agent):
    source = """
        def work():
            held = {"all": [Resource()]}
            try:
                raise KeyError
            finally:
                del held
                print("after")
        try:
            work()
        except KeyError as error:
            print(vars(error))
    """
    assert agent.start(RESOURCE + source.replace("\n    ", "\n")).endswith("output\n  freed\n  after\n  {}")


def test_the_program_sees_none_of_the_debuggers_threads_or_descriptors(agent):
    source = """
        import os, threading, warnings
        warnings.simplefilter("always")
        print(threading.active_count(), os.open(".", os.O_RDONLY))
        if os.fork():
            os.wait()
    """
    assert agent.start(source).endswith("exited with code 0\noutput\n  1 3")


def test_exec_goes_on_to_the_next_program(agent):
    source = """
        import os, sys
        print("stage", len(sys.argv))  # @stage
        if len(sys.argv) == 1:
            os.execv(sys.executable, [sys.executable, "-BWignore", __file__, "again"])
    """
    agent.start(source, "stage")
    reply = agent.call("resume")
    assert "hit 2" in headline(reply)
    assert reply.endswith("output\n  stage 1")
    assert agent.call("resume").endswith("exited with code 0\noutput\n  stage 2")


@pytest.mark.slow
def test_an_alarm_waits_for_the_pause_and_then_comes(agent):
    source = """
        import signal, time
        signal.signal(signal.SIGALRM, lambda *_: rang.append(1))
        rang = []
        signal.alarm(1)
        early = list(rang)  # @here
        while not rang:
            time.sleep(0.01)
        print(early, rang)
    """
    agent.start(source, "here")
    assert output_after_a_pause(agent) == "[] [1]"


@pytest.mark.slow
@pytest.mark.parametrize(
    "limited",
    [
        "began = monotonic(); work(); print(monotonic() - began < 1)",
        "print(asyncio.run(asyncio.wait_for(slowly(), 1)))",
        "print(concurrent.futures.ThreadPoolExecutor().submit(work).result(1))",
        "one = threading.Thread(target=work); one.start(); one.join(1); print(not one.is_alive())",
        "threading.Thread(target=lambda: answers.put(work())).start(); print(answers.get(timeout=1))",
    ],
    ids=["clock", "asyncio", "future", "join", "queue"],
)
def test_a_pause_uses_up_no_time_limit(agent, limited):
    source = f"""
        import asyncio, concurrent.futures, queue, threading, time
        from time import monotonic
        answers = queue.Queue()
        def work():
            time.sleep(0.05)
            return True  # @work
        async def slowly():
            work()
            return await asyncio.sleep(0.01, True)
        {limited}
    """
    agent.start(source, "work")
    assert agent.value("time.sleep(0.1)") == "None"
    assert output_after_a_pause(agent) == "True"


def test_clocks_and_waits_still_work_after_a_pause(agent):
    source = """
        import pickle, threading, time
        pass  # @here
        began = time.perf_counter_ns()
        print(threading.Event().wait(0.05), time.perf_counter_ns() - began >= 50_000_000)
        print(time.monotonic, pickle.loads(pickle.dumps(time.monotonic)) is time.monotonic)
    """
    agent.start(source, "here")
    assert agent.value("await __import__('asyncio').sleep(0.01, 5)") == "5"
    assert output_after_a_pause(agent, 0) == "False True\n  <built-in function monotonic> True"


@pytest.mark.slow
def test_a_hypothesis_deadline_does_not_count_a_pause(agent, project):
    source = """
        from hypothesis import given, settings, strategies
        @settings(deadline=1000, database=None, max_examples=5)
        @given(strategies.integers(0, 50))
        def test_small(number):
            assert number < 100  # @assert
    """
    project.write("hypothesis==6.140.0", "requirements.txt")
    project.write(source, "test_small.py")
    agent.start(None, "assert", test="test_small.py")
    assert "1 passed" in output_after_a_pause(agent, 2)


@pytest.mark.slow
def test_a_failure_by_the_time_of_day_is_put_down_to_the_pause(agent):
    source = """
        import time
        began = time.time()
        elapsed = time.time() - began  # @here
        assert elapsed < 1
    """
    agent.start(source, "here")
    time.sleep(1.5)
    assert "the program was paused for" in agent.call("resume")
    assert "the program was paused for" in agent.call("resume")
