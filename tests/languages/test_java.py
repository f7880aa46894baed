"""What only the JVM has: its exceptions, steps, threads and ways of starting."""

import json
import re
import subprocess

import pytest

from broker.languages.java.sources import JavaSource
from tests.support.agent import connect, headline, session_of
from tests.support.brokers import build_image, eventually


def start(agent, source, *markers, **arguments):
    agent.project.write(source, "Main.java")
    return agent.start(None, *markers, **{"program": "Main.java", **arguments})


def test_an_uncaught_exception_stops_where_it_is_thrown_despite_finally_blocks(agent):
    source = """
        class Main {
            static int size(String text) throws Exception {
                try (var reader = new java.io.StringReader("")) {
                    return text.length(); // @throw
                } finally {
                    System.out.println("cleaned up");
                }
            }

            public static void main(String[] args) throws Exception {
                try {
                    size(null);
                } catch (Throwable expected) {
                    System.out.println("caught");
                }
                synchronized (Main.class) {
                    size(null); // @again
                }
            }
        }
    """
    reply = start(agent, source)
    assert f"paused at {agent.project.place('throw')} in Main.size (uncaught exception)" in reply
    assert 'because "text" is null' in reply and agent.project.place("again") in reply
    assert headline(agent.call("resume", wait_seconds=50)) == "exited with code 1"
    reply = agent.start(program="Main.java", exceptions="raised")
    assert "(exception raised)" in reply and agent.project.place("again") not in reply


def test_past_5000_caught_exceptions_an_uncaught_one_stops_at_its_last_finally(agent):
    source = """
        class Main {
            static void fail() { throw new IllegalStateException(); } // @throw

            public static void main(String[] args) {
                for (int caught = 0; caught < 5000; caught++) {
                    try { fail(); } catch (IllegalStateException expected) {}
                }
                try {
                    fail();
                } finally {
                    System.out.println("cleaned up");
                } // @finally
            }
        }
    """
    reply = start(agent, source)
    assert f"paused at {agent.project.place('finally')} in Main.main (uncaught exception)" in reply


def test_breakpoints_and_steps_follow_the_source(agent):
    source = """
        import java.util.List;

        class Other {}

        class Program {
            static int twice(int number) { // @header
                return Math.addExact( // @long
                    number,
                    Math.abs(number));
            }

            public static void main(String[] args) {
                twice(1);
                List.of(5).forEach(each -> { // @each
                    System.out.println(each); // @lambda
                });
                System.out.println("done"); // @done
            }
        }
    """
    place = agent.project.place
    reply = start(agent, source, "header", "each")
    assert f"paused at {place('long')} in Program.twice" in reply
    assert f"paused at {place('each')} in Program.main" in agent.call("resume", wait_seconds=50)
    reply = agent.call("resume", action="step_into", wait_seconds=50)
    assert f"paused at {place('lambda')} in Program.lambda" in reply and "each = 5" in reply
    assert "$$Lambda" not in reply
    assert "in Program.main" in agent.call("resume", action="step_out", wait_seconds=50)


def test_a_deadlock_shows_who_waits_for_whom_and_methods_can_still_be_called(agent):
    source = """
        import java.util.concurrent.*;
        import java.util.concurrent.locks.*;

        class Main {
            static final Object monitor = new Object();
            static final Lock lock = new ReentrantLock();

            public static void main(String[] args) throws Exception {
                var both = new Phaser(2);
                new Thread(() -> {
                    lock.lock();
                    both.arriveAndAwaitAdvance();
                    synchronized (monitor) {} // @worker
                }, "worker").start();
                synchronized (monitor) {
                    both.arriveAndAwaitAdvance();
                    System.out.println("about to wait");
                    lock.lock(); // @main
                }
            }
        }
    """
    start(agent, source, wait_seconds=0)
    eventually(lambda: "about to wait" in agent.call("read_output"))

    def is_deadlocked():
        stacks = agent.call("get_stack", all_threads=True)
        return stacks.count("waiting for a lock") == 2 and stacks

    stacks = eventually(is_deadlocked)
    assert "main, waiting for a lock that worker holds" in stacks and agent.project.place("main") in stacks
    assert "worker, waiting for a lock that main holds" in stacks and agent.project.place("worker") in stacks
    reply = agent.call("pause")
    own = int(re.search(r"#(\d+) Main.main", reply)[1]) if "in Main.main" not in headline(reply) else 0
    for _ in range(2):
        assert agent.value("both.getPhase() + args.length", frame=own) == "1"
        agent.call("resume", wait_seconds=0)
        agent.call("pause")


def test_threads_that_reach_a_breakpoint_together_each_stop(agent):
    source = """
        class Main {
            public static void main(String[] args) {
                var all = new java.util.concurrent.Phaser(4);
                for (int index = 0; index < 4; index++) {
                    String name = "job" + index;
                    Thread.Builder maker = index < 2 ? Thread.ofPlatform() : Thread.ofVirtual();
                    maker.start(() -> {
                        all.arriveAndAwaitAdvance();
                        name.length(); // @job
                        all.arriveAndAwaitAdvance();
                    });
                }
            }
        }
    """
    reply, seen = start(agent, source, "job"), []
    while "paused" in headline(reply):
        seen.append(agent.value("name.toUpperCase()"))
        reply = agent.call("resume", wait_seconds=50)
    assert sorted(seen) == [f'"JOB{index}"' for index in range(4)] and headline(reply) == "exited with code 0"


def test_a_servers_handler_stops(agent):
    source = """
        import com.sun.net.httpserver.HttpServer;

        class Main {
            public static void main(String[] args) throws Exception {
                var server = HttpServer.create(new java.net.InetSocketAddress("127.0.0.1", 8080), 0);
                server.createContext("/", exchange -> {
                    byte[] body = ("for " + exchange.getRequestURI()).getBytes();
                    exchange.sendResponseHeaders(200, body.length); // @handler
                    exchange.getResponseBody().write(body);
                    exchange.close();
                });
                server.start();
            }
        }
    """
    assert "listening on port 8080;" in start(agent, source, "handler")
    assert agent.project.place("handler") in agent.call("send_input", path="/tea", wait_seconds=50)
    assert "for /tea" in agent.call("resume", wait_seconds=50)


def test_a_command_stops_in_a_jvm_that_the_first_one_starts(agent):
    source = """
        class Main {
            public static void main(String[] args) throws Exception {
                if (args.length == 0) {
                    System.exit(new ProcessBuilder("java", "Main", "child").inheritIO().start().waitFor());
                }
                System.exit(args[0].length()); // @child
            }
        }
    """
    agent.project.write(source, "Main.java")
    reply = agent.start(None, "child", command=["java", "-Xmx64m", "Main.java"])
    assert agent.project.place("child") in reply and 'args = ["child"]' in reply and "process" in reply
    assert agent.call("resume", wait_seconds=50).splitlines() == [f"{session_of(reply)} exited with code 5"]


GREETER = """
    package app;

    public class Greeter {
        public static void main(String[] args) {
            String greeting = System.getProperty("greeting", "hello") + " " + String.join(" ", args);
            System.out.println(greeting); // @greet
        }
    }
"""


def test_launch_json_gives_the_class_and_the_jvms_options(agent, project):
    project.write(GREETER, "src/app/Greeter.java")
    configuration = {
        "type": "java",
        "name": "Greet",
        "request": "launch",
        "projectName": "app",
        "mainClass": "app.Greeter",
        "vmArgs": '-ea "-Dgreeting=good day"',
        "args": "Ada",
    }
    project.write(json.dumps({"configurations": [configuration]}), ".vscode/launch.json")
    reply = agent.start(None, "greet", configuration="Greet", program="src/app/Greeter.java")
    assert 'greeting = "good day Ada"' in reply and "ignored: projectName" in reply
    assert "Picked up" not in reply
    assert "declares the class app.Absent" in agent.fails_to_start(module="app.Absent")


def test_the_jvms_announcement_is_dropped_when_its_line_ends_in_a_later_write(agent):
    source = """
        class Main {
            public static void main(String[] args) {
                System.err.print("before\\nNOTE: Picked up JDK_JAVA_OPTIONS: -ea");
                System.err.println("\\nafter"); // @between
            }
        }
    """
    start(agent, source, "between")
    eventually(lambda: "before" in agent.call("read_output"))
    assert headline(agent.call("resume", wait_seconds=50)) == "exited with code 0"
    assert "before\nafter" in agent.call("read_output")


def test_a_prebuilt_jar_runs_as_it_is(agent, project, tmp_path):
    project.write(GREETER, "src/app/Greeter.java")
    subprocess.run(["javac", "-g", "-d", tmp_path, project.root / "src/app/Greeter.java"], check=True)
    subprocess.run(["jar", "cfe", project.root / "app.jar", "app.Greeter", "-C", tmp_path, "app"], check=True)
    assert 'greeting = "hello Bo"' in agent.start(None, "greet", program="app.jar", args=["Bo"])

    (project.root / "src/app/Greeter.java").unlink()
    reply = agent.start(program="app.jar", stop_on_entry=True)
    assert "app/Greeter.java:5 in Greeter.main" in reply
    reply = agent.call("resume", session=session_of(reply), action="step_over", wait_seconds=50)
    assert 'greeting = "hello "' in reply


def test_junit_4_stops_at_a_failure_and_not_at_what_a_test_expects(agent, project):
    source = """
        import static org.junit.Assert.*;
        import org.junit.*;

        @FixMethodOrder(org.junit.runners.MethodSorters.NAME_ASCENDING)
        public class OldTest {
            @Test(expected = IllegalStateException.class)
            public void a() { throw new IllegalStateException(); }

            @Test
            public void b() { assertThrows(Error.class, () -> fail()); }

            @Test
            public void c() { Assume.assumeTrue(false); }

            @Test
            public void spells() {
                String word = "tee";
                assertEquals("tea", word); // @fails
            }
        }
    """
    project.write(source, "OldTest.java")
    reply = agent.start(test="OldTest.java")
    assert f"paused at {project.place('fails')} in OldTest.spells (test failed)" in reply
    assert "expected:<te[a]> but was:<te[e]>" in reply and 'word = "tee"' in reply
    reply = agent.call("resume", wait_seconds=50)
    assert headline(reply) == "exited with code 1" and "2 passed, 1 failed, 1 skipped" in reply
    assert "There are: a, b, c, spells" in agent.fails_to_start(test="OldTest.java::spels")


def test_a_devcontainers_image_that_is_passed_over_leaves_the_run_as_without_it(
    own_broker, python_image, project
):
    source = """
        class Main {
            public static void main(String[] args) throws Exception {
                var waiting = Thread.ofVirtual().name("sleeper")
                    .start(java.util.concurrent.locks.LockSupport::park);
                while (waiting.getState() != Thread.State.WAITING) Thread.sleep(1);
                return; // @here
            }
        }
    """
    project.write('{"image": "other"}', ".devcontainer.json")
    with connect(own_broker("docker", allowed_images="debian:*"), project) as agent:
        assert "image was passed over" in start(agent, source, "here")
        assert "sleeper" in agent.call("get_stack", all_threads=True)


def test_the_projects_own_image_needs_only_a_jdk(agent, broker, project):
    ours = broker.cli("images", "build", "java").stdout.split()[-1]
    image = build_image("debug-broker-test-jdk", f"FROM {ours}\nUSER root\nRUN rm -r /opt/debug-adapter")
    project.write(GREETER, "app/Greeter.java")
    assert 'greeting = "hello "' in agent.start(None, "greet", program="app/Greeter.java", image=image)
    assert "needs a JDK" in agent.fails_to_start(program="app/Greeter.java", image="debian:trixie-slim")


@pytest.mark.parametrize(
    ("path", "text", "main_class", "root"),
    [
        ("src/a/b/App.java", "package a.b; class App { static void main(String[] a) {} }", "a.b.App", "src"),
        ("x/one.java", "class A { class B {} } /* class C { */ class D { void main() {} }", "D", "x"),
        ("Bare.java", 'record R() {} String s = "class X {"; void main() {}', "Bare", "."),
        ("k/my-app.kt", "package a.b\nclass A\nfun main() { A::class }", "a.b.My_appKt", "k"),
        ("app.kt", '@file:JvmName("Run")\nfun main() {}', "Run", "."),
        ("app.kt", "object Tool { @JvmStatic fun main(a: Array<String>) {} }", "Tool", "."),
    ],
)
def test_the_main_class_is_read_from_the_source(path, text, main_class, root):
    assert (JavaSource(path, text).main_class, JavaSource(path, text).root) == (main_class, root)
