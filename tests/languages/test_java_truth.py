"""In Java, a stop tells the truth, and a pause does not change the program."""

import time

import pytest

from tests.support.agent import headline


def resume(agent, action="continue", **arguments):
    return agent.call("resume", action=action, wait_seconds=50, **arguments)


@pytest.mark.slow
def test_a_pause_uses_none_of_a_tests_time_limit(agent, project):
    source = """
        import java.time.Duration;
        import org.junit.jupiter.api.*;

        class LimitsTest {
            static void work() throws Exception {
                Thread.sleep(10); // @work
            }
            @Test @Timeout(2) void annotated() throws Exception { work(); }
            @Test void asserted() { Assertions.assertTimeout(Duration.ofSeconds(2), LimitsTest::work); }
            @Test void preempted() {
                Assertions.assertTimeoutPreemptively(Duration.ofSeconds(2), LimitsTest::work);
            }
            @Test @Timeout(1) void hangs() throws Exception { Thread.sleep(3_600_000); }
        }
    """
    project.write(source, "LimitsTest.java")
    older = "@org.junit.Test(timeout = 2000) public void older() throws Exception { LimitsTest.work(); }"
    project.write(f"public class OlderTest {{ {older} }}", "OlderTest.java")
    reply = agent.start(None, "work", test=".", exceptions="none")
    for _ in range(4):
        assert project.place("work") in headline(reply)
        time.sleep(2.2)
        reply = resume(agent)
    output = agent.call("read_output", cursor=0)
    assert "FAILED hangs()" in output and "4 passed, 1 failed" in output, output


def test_a_step_that_an_expected_exception_ends_does_not_land_in_the_next_test(agent, project):
    source = """
        import org.junit.Test;

        public class RefusalTest {
            static void refuse() {
                int count = 1; // @begin
                throw new IllegalStateException(); // @throw
            }
            @Test(expected = IllegalStateException.class) public void one() { refuse(); }
            @Test(expected = IllegalStateException.class) public void two() { refuse(); }
        }
    """
    project.write(source, "RefusalTest.java")
    agent.start(None, "begin", test="RefusalTest.java")
    agent.call("remove_breakpoints", all=True)
    reply = resume(agent, "step_out")
    assert project.place("throw") in headline(reply) and "ends the calls being stepped" in reply
    assert headline(resume(agent)) == "exited with code 0"


def test_dates_and_virtual_threads(agent, project):
    source = """
        import java.util.*;

        public class Main {
            static class Due extends Date { Due(long time) { super(time); } }

            public static void main(String[] words) throws Exception {
                Date printed = new Date(1500), due = new Due(1234);
                var stamp = java.sql.Timestamp.from(java.time.Instant.ofEpochSecond(1, 123456789));
                var calendar = new GregorianCalendar(TimeZone.getTimeZone("UTC"));
                calendar.setTimeInMillis(7001);
                System.out.println(printed + " " + stamp);
                System.in.close(); // @dates
                Thread.ofVirtual().start(() -> {
                    int count = 1; // @virtual
                    Thread.yield();
                    count++; // @yielded
                }).join();
            }
        }
    """
    project.write(source, "Main.java")
    lines = set(agent.start(None, "dates", "virtual", program="Main.java").splitlines())
    assert {"  printed = 1970-01-01T00:00:01.500Z", "  due = 1970-01-01T00:00:01.234Z"} <= lines
    assert {"  stamp = 1970-01-01T00:00:01.123456789Z", "  calendar = 1970-01-01T00:00:07.001Z[UTC]"} <= lines
    assert project.place("virtual") in headline(resume(agent))
    assert project.place("yielded") in headline(resume(agent, "step_over", count=2))
    assert agent.value("count") == "1"
    assert headline(resume(agent)) == "exited with code 0"


@pytest.mark.slow
@pytest.mark.parametrize("caught", [10, 5100])
def test_a_stop_is_at_the_throw_or_says_that_it_may_not_be(agent, project, caught):
    source = f"""
        public class Main {{
            public static void main(String[] words) {{
                for (int round = 0; round < {caught}; round++) {{
                    try {{ throw new RuntimeException(); }} catch (RuntimeException ignored) {{ }}
                }}
                int count = 1;
                try {{
                    throw new IllegalStateException(); // @throw
                }} finally {{
                    count = 2;
                }}
            }}
        }}
    """
    project.write(source, "Main.java")
    reply = agent.start(program="Main.java")
    is_exact = project.place("throw") in headline(reply) and "count = 1" in reply
    assert (is_exact, "throws were no longer examined" in reply) == (caught == 10, caught > 10), reply


CAUGHT_BY_THE_JDK = """
    public class Main {
        static class Form implements java.io.Serializable {}

        static int parse() {
            try {
                return Integer.parseInt("x");
            } finally {
                System.out.println("parsed");
            }
        }

        public static void main(String[] args) {
            java.io.ObjectStreamClass.lookup(Form.class);
            new java.util.concurrent.FutureTask<>(Main::parse).run();
            throw new IllegalStateException("last"); // @throw
        }
    }
"""


@pytest.mark.parametrize("version", ["8", "11", "21"])
def test_an_exception_that_any_version_of_the_jdk_catches_is_no_stop(agent, project, version):
    project.write(version, ".java-version")
    project.write(CAUGHT_BY_THE_JDK, "Main.java")
    reply = agent.start(program="Main.java")
    assert project.place("throw") in headline(reply) and "IllegalStateException: last" in reply, reply
