"""In C, C++ and Rust, a stop tells the truth, and a pause does not change the program."""

import re
import time

import pytest

from tests.languages.native import restart, stops_at
from tests.support.agent import headline

ADDRESS = "0x[0-9a-f]+"


def resume(agent, action="continue"):
    return agent.call("resume", action=action, wait_seconds=50)


def sanitized(agent, sanitizer, body):
    headers = "".join(f"#include <{name}.h>\n" for name in ("pthread", "stdlib"))
    agent.project.write(f"app: main.c\n\t$(CC) -fsanitize={sanitizer} -o app main.c\n", "Makefile")
    agent.project.write(headers + body, "main.c")
    return agent.start(program="main.c")


def test_a_pointer_is_not_taken_for_what_it_points_to(agent, project):
    source = """
        #include <stdint.h>
        #include <stdlib.h>
        struct box { int **table; const unsigned char *text; };
        struct bytes { uint8_t *binary; signed char *word; };
        int main(void) {
            struct box box = { calloc(8, sizeof(int *)), (const unsigned char *)"hello" };
            uint8_t data[] = { 1, 0, 2 };
            struct bytes bytes = { data, (signed char *)"hi" };
            return 0; // @end
        }
    """
    project.write(source, "main.c")
    reply = agent.start(None, "end", program="main.c")
    assert re.search(rf'box = box\(table={ADDRESS} → NULL, text="hello"\)', reply), reply
    assert re.search(rf'bytes = bytes\(binary={ADDRESS} → 1, word="hi"\)', reply), reply
    assert agent.value("box.text[1]") == "101"


@pytest.mark.parametrize("file", ["main.c", "main.cpp"])
def test_shadowed_variables_are_listed_and_a_name_means_the_one_in_force(agent, project, file):
    source = """
        int limit = 7;
        int main(void) {
            int v = 1;
            {
                v += 0; // @before
                int v = 2, limit = 0;
                {
                    int v = 3;
                    return v + limit; // @inner
                }
            }
        }
    """
    project.write(source, file)
    agent.start(None, "before", "inner", program=file)
    assert agent.value("v + limit") == "8"
    assert {"  ((v)) = 1", "  (v) = 2"} <= set(resume(agent).splitlines())
    assert agent.value("v") == "3"


@pytest.mark.parametrize(
    ("sanitizer", "body", "said", "code"),
    [
        (
            "address",
            "int main(void) {\n int *cells = calloc(4, 4);\n cells[4] = 1; // @fault\n}",
            ("AddressSanitizer: heap-buffer-overflow", "WRITE of size 4"),
            1,
        ),
        (
            "undefined",
            "int main(int count) {\n int most = 2147483647;\n most += count; // @fault\n}",
            ("UndefinedBehaviorSanitizer: signed integer overflow",),
            0,
        ),
        (
            "thread",
            "int shared;\n_Atomic int is_done;\n"
            "void *add(void *_) { shared++; __atomic_store_n(&is_done, 1, __ATOMIC_RELAXED); return 0; }\n"
            "int main(void) {\n pthread_t other;\n pthread_create(&other, 0, add, 0);\n"
            " while (!__atomic_load_n(&is_done, __ATOMIC_RELAXED));\n shared = 2; // @fault\n"
            " return pthread_join(other, 0);\n}",
            ("ThreadSanitizer: data race", "Write of size 4", "Previous write of size 4"),
            66,
        ),
    ],
    ids=["address", "undefined", "thread"],
)
def test_a_sanitizers_stop_names_the_error(agent, project, sanitizer, body, said, code):
    reply = sanitized(agent, sanitizer, body)
    assert stops_at(reply, project, "fault") and "(sanitizer report" in headline(reply)
    for line, expected in zip(reply.splitlines()[1:], said, strict=False):
        assert line.startswith(expected), reply
    assert "Shadow byte" not in reply
    assert headline(resume(agent)) == f"exited with code {code}"


def test_a_leak_fails_the_run_as_it_does_without_a_debugger(agent, project):
    reply = sanitized(agent, "address", "int main(void) {\n for (int i = 0; i < 9; i++) calloc(4, 4);\n}")
    assert headline(reply) == "exited with code 1" and "LeakSanitizer: detected memory leaks" in reply
    project.write("int main(void) {}", "main.c")
    assert headline(restart(agent)) == "exited with code 0"


@pytest.mark.slow
def test_a_pause_does_not_set_off_an_alarm(agent, project):
    source = """
        #include <stdio.h>
        #include <unistd.h>
        int main(void) {
            alarm(2);
            puts("in time"); // @armed
            pause();
        }
    """
    project.write(source, "main.c")
    agent.start(None, "armed", program="main.c")
    time.sleep(2.2)
    reply = resume(agent)
    assert headline(reply) == "exited on signal SIGALRM" and "in time" in reply


def test_a_timer_that_cannot_be_stopped_is_named(agent, project):
    source = """
        #include <sys/timerfd.h>
        int main(void) {
            int timer = timerfd_create(CLOCK_MONOTONIC, 0); // @before
            return timer < 0; // @after
        }
    """
    project.write(source, "main.c")
    assert "runs on during a pause" not in agent.start(None, "before", "after", program="main.c")
    assert "called timerfd_create, and such a timer runs on during a pause" in resume(agent)


def test_a_line_that_a_child_ran_is_not_said_never_to_have_run(agent, project):
    source = """
        #include <spawn.h>
        #include <string.h>
        #include <sys/wait.h>
        int main(int count, char **words) {
            char *again[] = {words[0], "child", 0}, *no_variables[] = {0};
            if (count > 1 && !strcmp(words[1], "child"))
                return 0; // @child
            if (count > 1)
                posix_spawn(0, words[0], 0, 0, again, no_variables);
            wait(0);
        }
    """
    project.write(source, "main.c")
    assert "the line never ran" in agent.start(None, "child", program="main.c")
    assert "not known whether it ran: the program started a child" in restart(agent, args=["spawn"])


def test_a_build_that_succeeded_is_not_blamed(agent, project):
    project.write("int main(void) {\n    return 1; // @end\n}", "check.c")
    project.write("test:\n\t$(CC) -o check check.c\n\tsleep 0.1; touch later.h\n\t./check\n", "Makefile")
    assert stops_at(agent.start(None, "end", test="check.c"), project, "end")
    whole = agent.start(None, "end", test="check.c::one")
    assert stops_at(whole, project, "end") and "or Unity, so all of it runs" in whole
    refused = agent.fails_to_start(module="absent")
    assert headline(refused).startswith("failed: No CMake target, Make target or source file gives absent")
    project.write("int main(void) { return }", "check.c")
    failed = headline(agent.fails_to_start(test="check.c"))
    assert failed.startswith("failed: check.c:1:25: error:") and failed.endswith(
        "; the build ended with code 2"
    )


def test_an_exception_that_meets_noexcept_is_named_and_its_values_are_not_vouched_for(agent, project):
    source = """
        #include <stdexcept>
        struct Reset { int &count; ~Reset() { count = 0; } };
        void fail(int &count) { Reset reset{count}; throw std::runtime_error("late"); }
        void guard() noexcept { int count = 5; fail(count); }
        int main() { guard(); }
    """
    project.write(source, "main.cpp")
    reply = agent.start(program="main.cpp")
    assert "(uncaught exception)" in headline(reply) and "std::runtime_error: late" in reply, reply
    assert "destructors may have changed these values" in reply


def test_tests_that_crash_as_they_start_stop_there(agent, project):
    source = """
        #include <gtest/gtest.h>
        int *missing;
        int first = *missing; // @crash
        TEST(Cart, Total) {}
    """
    project.write(source, "cart_test.cpp")
    assert stops_at(agent.start(test="cart_test.cpp::Total"), project, "crash")


def test_rusts_iterators_shadows_and_moves(agent, project):
    source = """
        fn main() {
            let prices = vec![50, 60, 70];
            let mut rest = prices.iter();
            rest.next();
            let pointer = std::ptr::NonNull::from(&prices[0]);
            let wait = std::time::Duration::new(1_700_000_000, 123_456_789);
            let size = prices.len();
            let v = size; // @copy
            let v = v + 1;
            let mut name = String::from("tea");
            let spare = String::from("jam");
            drop(name); // @before
            if v > 9 { drop(spare); }
            name = String::from("rye"); // @after
            println!("{name} {rest:?} {pointer:?} {wait:?}"); // @again
        }
    """
    project.write(source, "main.rs")
    assert stops_at(agent.start(None, "copy", "before", "after", "again", program="main.rs"), project, "copy")
    reply = resume(agent)
    shown = {"rest = Iter[60, 70]", "wait = 1700000000.123456789s", "(v) = 3", "v = 4", 'name = "tea"'}
    assert shown <= {line.strip() for line in reply.splitlines()}, reply
    assert re.search(rf"pointer = {ADDRESS} → 50", reply)
    reply = resume(agent)
    assert "name = <moved>" in reply and 'spare = <may have been moved> "jam"' in reply, reply
    assert agent.value("name") == "<moved>"
    assert 'name = "rye"' in resume(agent)
    assert "not `mut`" in agent.call("set_variable", name="size", value="9")


def test_rusts_moves_are_followed_into_closures_and_across_awaits(agent, project):
    source = """
        use std::{future::Future, task::{Context, Poll, Waker}};
        async fn tick() {
            let mut is_due = false;
            let poll = |_: &mut Context| if std::mem::replace(&mut is_due, true) { Poll::Ready(()) }
                else { Poll::Pending };
            std::future::poll_fn(poll).await
        }
        async fn work(given: String) {
            let name = String::from("tea");
            tick().await;
            drop(name); // @whole
            tick().await;
            drop(given); // @half
            tick().await; // @none
        }
        fn main() {
            let word = String::from("cup");
            let once = move || {
                drop(word); // @captured
                println!("gone"); // @gone
            };
            once();
            let mut task = std::pin::pin!(work("jam".into()));
            while task.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {}
        }
    """
    project.write(source, "main.rs")
    expected = {
        "captured": ['word = "cup"'],
        "gone": ["word = <moved>"],
        "whole": ['name = "tea"', 'given = "jam"'],
        "half": ["name = <moved>", 'given = "jam"'],
        "none": ["name = <moved>", "given = <moved>"],
    }
    reply = agent.start(None, *expected, program="main.rs")
    for marker, shown in expected.items():
        listed = agent.call("get_variables")
        assert stops_at(reply, project, marker) and "not followed" not in reply
        assert set(shown) <= {line.strip() for line in listed.splitlines()}, listed
        reply = resume(agent)


def test_a_rust_breakpoint_stays_in_its_own_file_and_function(agent, project):
    """The test harness has crates of its own, each with a src/lib.rs."""
    project.write('[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"', "Cargo.toml")
    unused = "pub fn unused<T>(item: T) -> T {\n    let kept = item; // @unused\n    kept\n}\n"
    test = "#[test]\nfn passes() {\n    assert_eq!(1 + 1, 2);\n}\n"
    project.write("// \n" * 366 + unused + "// \n" * 30 + test, "src/lib.rs")
    reply = agent.start(None, "unused", test="src/lib.rs")
    assert headline(reply) == "exited with code 0" and "but the line never ran" in reply, reply
    refused = agent.fails_to_start(test="src/lib.rs::fails")
    assert headline(refused).startswith("failed: There is no test fails")
