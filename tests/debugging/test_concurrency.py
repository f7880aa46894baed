"""Threads and child processes."""

import re

import pytest

from tests.support.agent import headline

POOL = """
    import multiprocessing, sys

    def square(number):
        return number * number  # @work

    if __name__ == "__main__":
        with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
            print(pool.map(square, [1, 2, 3, 4], chunksize=1))
"""


def stops_until_exit(agent, reply, name):
    values = []
    while " paused " in reply.splitlines()[0]:
        values.append(int(re.search(rf"^  {name} = (\d+)", reply, re.MULTILINE)[1]))
        reply = agent.call("resume", wait_seconds=50)
    assert headline(reply) == "exited with code 0"
    return sorted(values), reply


def test_threads_that_hit_together_are_each_shown(agent):
    source = """
        import threading
        together = threading.Barrier(6)
        def work(number):
            together.wait()
            return number  # @work
        for number in range(6):
            threading.Thread(target=work, args=[number]).start()
    """
    assert stops_until_exit(agent, agent.start(source, "work"), "number")[0] == list(range(6))


def test_another_thread_can_be_read(agent):
    source = """
        import threading
        ready = threading.Event()
        def work(job):
            ready.set()
            threading.Event().wait()
        threading.Thread(target=work, args=["j1"], name="worker", daemon=True).start()
        ready.wait()
        pass  # @here
    """
    agent.start(source, "here")
    assert "[2 threads in all" in agent.call("get_stack")
    frame = re.search(
        r"thread 2 worker.*?#(\d) work main.py", agent.call("get_stack", all_threads=True), re.DOTALL
    )[1]
    assert agent.value("job", thread=2, frame=frame) == "'j1'"
    assert "There is no thread 9" in agent.fails("get_stack", thread=9)


def test_stepping_through_a_coroutine(agent, project):
    source = """
        import asyncio
        async def fetch(key):
            await asyncio.sleep(0.01)  # @await
            return key  # @after
        asyncio.run(fetch("k"))
    """
    agent.start(source, "await")
    assert project.place("after") in headline(agent.call("resume", action="step_over"))
    assert agent.value("await asyncio.sleep(0, key)") == "'k'"


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_pool_worker_stops_and_is_named(agent, method):
    first = agent.start(POOL, "work", args=[method])
    assert re.search(r"in square \(breakpoint b1, hit \d, thread \d+ of process \d+", first)
    values, end = stops_until_exit(agent, first, "number")
    assert values == [1, 2, 3, 4]
    assert "[1, 4, 9, 16]" in end
    assert "hits 4" in agent.call("list_breakpoints")


def test_with_no_breakpoint_a_pool_just_finishes(agent):
    assert agent.start(POOL, args=["spawn"]).endswith("exited with code 0\noutput\n  [1, 4, 9, 16]")


def test_removing_a_breakpoint_frees_the_workers_that_wait_at_it(agent):
    agent.start(POOL, "work", args=["fork"])
    agent.call("remove_breakpoints", all=True)
    assert headline(agent.call("resume")) == "exited with code 0"


@pytest.mark.parametrize("arguments", ['"child.py"', '"-m", "child"', '"-c", "for _ in [1]: import child"'])
def test_a_subprocess_stops(agent, project, arguments):
    project.write("import sys\nprint('child', sys.argv[1:])  # @child\nsys.exit(5)", "child.py")
    source = f"""
        import subprocess, sys
        subprocess.run(["true"])
        print("code", subprocess.run([sys.executable, {arguments}, "x"], env={{}}).returncode)
    """
    assert project.place("child") in headline(agent.start(source, "child"))
    assert agent.call("resume").endswith("output\n  child ['x']\n  code 5")


def test_a_child_that_outlives_its_parent_is_still_followed(agent, project):
    project.write("import time\ntime.sleep(2)\npass  # @child", "child.py")
    reply = agent.start("import subprocess, sys\nsubprocess.Popen([sys.executable, 'child.py'])", "child")
    assert project.place("child") in headline(reply)
    assert headline(agent.call("resume")) == "exited with code 0"


def test_a_child_killed_mid_step_is_named(agent, project):
    project.write("import os\nos.kill(os.getpid(), 9)  # @child", "child.py")
    agent.start("import subprocess, sys\nsubprocess.run([sys.executable, 'child.py'])", "child")
    assert "(child.py) ended while it was stepping" in agent.call("resume", action="step_over")


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_an_uncaught_exception_in_a_child_process_pauses(agent, method):
    source = f"""
        import multiprocessing
        def work(number):
            raise ValueError(number)
        if __name__ == "__main__":
            child = multiprocessing.get_context("{method}").Process(target=work, args=[7])
            child.start()
            child.join()
    """
    assert "main.py:3 in work (uncaught exception" in headline(agent.start(source))


def test_hits_that_add_up_only_across_processes_are_explained(agent, project):
    project.write("import os\nchild = os.fork()\nprint(child > 0)  # @both\nif child:\n    os.wait()")
    reply = agent.start(breakpoints=[project.at("both", hit_count=2)])
    assert "each process counts for itself, and none had more than 1 of the 2 hits" in reply
