"""The JVM's recorder: what it must leave unchanged, and what compilers make of the source."""

import re

import pytest

from tests.languages.test_java_builds import needs, pom
from tests.recording.test_python import ask, changes
from tests.support.agent import headline
from tests.support.brokers import eventually

pytestmark = pytest.mark.slow

UNCHANGED = """
    import java.lang.ref.WeakReference;
    import java.util.*;

    public class Main {
        static class Box {
            Box inner;
            long size;
            int[][] grid = new int[2][];
            List<String> names;
            public String toString() { throw new Error("toString ran"); }
            public int hashCode() { throw new Error("hashCode ran"); }
        }

        static void show(Runnable failing) {
            try {
                failing.run();
            } catch (NullPointerException error) {
                System.out.println("said " + error.getMessage());
            }
        }

        static synchronized int dive(int depth) {
            try {
                synchronized (Main.class) {
                    return dive(depth + 1);
                }
            } finally {
                depth = 0;
            }
        }

        static int after(int n) {
            return n + 1;
        }

        public static void main(String[] args) throws Exception {
            Box box = new Box();
            int row = 1;
            show(() -> box.inner.size = 3L);
            show(() -> box.inner.inner.inner = null);
            show(() -> box.grid[row][0] = 4);
            show(() -> box.names.add("x"));
            show(() -> new HashMap<String, String>().get("k").trim());
            try {
                dive(0);
            } catch (StackOverflowError error) {
                System.out.println("said overflow");
            }
            List<Object> list = new ArrayList<>();
            list.add(new Box());
            WeakReference<Object> weak = new WeakReference<>(list.get(0));
            list.clear();
            System.gc();
            Thread.currentThread().interrupt();
            for (int n = 0; n < 20000; n++) {
                box.size += n;
            }
            System.out.println("said " + (weak.get() == null) + Thread.interrupted() + after(1));
            System.out.println("said " + Box.class.getDeclaredFields().length);
        }
    }
"""
NESTED = """
    import java.util.*;
    import java.util.function.*;

    public class Main {
        private int count;

        private int twice(int n) {
            return n * 2; // @twice
        }

        class Inner implements Comparable<Inner> {
            public int compareTo(Inner other) {
                count = twice(0); // @set
                int seen = count; // @seen
                count++;
                return seen;
            }
        }

        public static void main(String[] args) throws Exception {
            Comparable<Inner> inner = new Main().new Inner();
            int order = inner.compareTo(null); // @order
            IntSupplier lambda = () -> order;
            int given = lambda.getAsInt();
            Thread worker = new Thread(new Runnable() {
                public void run() {
                    for (int each : Arrays.asList(1, given)) {
                        int last = each; // @last
                        System.out.println(last);
                    }
                }
            }, "worker");
            worker.start();
            worker.join();
        }
    }
"""


def said(agent):
    return re.findall(r"(?m)^said .*", agent.call("read_output"))


@pytest.mark.parametrize("version", [21, 25])
def test_messages_overflows_collection_and_interrupts_are_as_in_a_plain_run(agent, project, version):
    project.write(str(version), ".java-version")
    project.write(UNCHANGED, "Main.java")
    assert headline(agent.start(program="Main.java", exceptions="none")) == "exited with code 0"
    plain = said(agent)
    agent.stop_all()
    reply = agent.start(program="Main.java", record=["*"])
    assert headline(reply) == "exited with code 0" and not re.search("WARNING|ASSERTION", reply), reply
    assert said(agent) == plain and '"box.grid[row]" is null' in plain[2], plain
    assert "Main.after#1(n=1) → 2" in reply, reply


def test_on_java_8_accessors_bridges_lambdas_and_anonymous_classes_are_as_written(agent, project):
    project.write("8", ".java-version")
    project.write(NESTED, "Main.java")
    reply = agent.start(program="Main.java", record=["*"])
    assert headline(reply) == "exited with code 0" and "$" not in reply, reply
    assert "Main.main.<lambda>#1() → 0" in reply and "Main.main.<Runnable>.run#1" in reply, reply
    assert "compareTo#2" not in reply and "thread worker" in reply, reply
    assert [change[-1] for change in changes(ask(agent, variable="count"))] == ["0", "1"]
    origin = ask(agent, view="origin", variable="last")
    places = [project.place(marker) for marker in ("twice", "set", "seen", "order", "last")]
    assert all(place in origin for place in places), origin


def test_a_method_that_grows_too_large_keeps_its_lines(agent, project):
    body = "\n".join(f"cells[{n % 9}] = cells[{n % 7}] + size;" for n in range(2000))
    project.write(
        "public class Main {\nstatic int size = 1;\nstatic int small(int n) { return n; }\n"
        f"public static void main(String[] args) {{\nint[] cells = new int[9];\n{body}\nsmall(5);\n}}\n}}",
        "Main.java",
    )
    reply = agent.start(program="Main.java", record=["*"])
    assert "Main.main is too large to record with its values" in reply and "small#1(n=5) → 5" in reply, reply


def test_a_named_module_in_a_loader_of_its_own(agent, project):
    project.write("module shop { exports shop; }", "shop/module-info.java")
    source = """
        package shop;
        public class Till {
            private int cash = 4;
            public static int open(int n) {
                return new Till().cash + n;
            }
        }
    """
    project.write(source, "shop/shop/Till.java")
    source = """
        import java.lang.module.ModuleFinder;
        import java.nio.file.*;
        import java.util.Set;
        public class Main {
            public static void main(String[] args) throws Exception {
                Path classes = Files.createTempDirectory("classes");
                javax.tools.ToolProvider.getSystemJavaCompiler().run(null, null, null,
                    "-g", "-d", classes.toString(), "shop/module-info.java", "shop/shop/Till.java");
                var modules = ModuleLayer.boot().configuration()
                    .resolve(ModuleFinder.of(classes), ModuleFinder.of(), Set.of("shop"));
                ModuleLayer.boot().defineModulesWithOneLoader(modules, null).findLoader("shop")
                    .loadClass("shop.Till").getMethod("open", int.class).invoke(null, 3);
            }
        }
    """
    project.write(source, "Main.java")
    reply = agent.start(program="Main.java", record=["open"])
    assert "Till.open#1(n=3) → 7" in reply and "→ Till(cash=4)" in reply and "main#" not in reply, reply


def test_after_a_pause_the_run_is_an_ordinary_one(agent, project):
    source = """
        public class Main {
            static volatile boolean isDone;

            static int next(int n) {
                return n + 1;
            }

            static void spin() {
                int rounds = 0;
                System.out.println("spinning");
                while (!isDone) {
                    rounds = next(rounds);
                }
            }

            public static void main(String[] args) {
                try {
                    spin();
                    Integer.parseInt("caught");
                } catch (NumberFormatException expected) {
                    int attempts = 3;
                    throw new IllegalStateException("out of tea"); // @raise
                }
            }
        }
    """
    project.write(source, "Main.java")
    agent.start(program="Main.java", record=["*"], wait_seconds=0)
    eventually(lambda: "spinning" in agent.call("read_output"), 600)
    reply = agent.call("pause")
    assert re.search(r"paused at Main.java:\d+ in Main.(spin|next)", reply) and "Hooks" not in reply, reply
    assert agent.call("evaluate", expressions=["next(4)"]).endswith("= 5")
    reply = agent.call("resume", action="step_over", wait_seconds=50)
    assert re.search(r"paused at Main.java:\d+ in Main.(spin|next)", reply), reply
    agent.call("evaluate", expressions=["isDone = true"])
    reply = agent.call("resume", wait_seconds=50)
    assert f"paused at {project.place('raise')}" in reply and "attempts = 3" in reply, reply


def test_mavens_own_command_beside_mockito_and_jacoco(agent, project):
    jacoco = """<build><plugins><plugin>
        <groupId>org.jacoco</groupId><artifactId>jacoco-maven-plugin</artifactId><version>0.8.12</version>
        <executions><execution><goals><goal>prepare-agent</goal></goals></execution></executions>
    </plugin></plugins></build>"""
    level = "<properties><maven.compiler.source>21</maven.compiler.source>"
    level += "<maven.compiler.target>21</maven.compiler.target></properties>"
    libraries = needs("junit:junit:4.13.2", "org.mockito:mockito-core:5.14.2")
    project.write(pom("shop", level, libraries, jacoco), "pom.xml")
    source = """
        public final class Prices {
            int rate() {
                return 5;
            }

            int withTax(int net) {
                int tax = net / rate(); // @tax
                return net + tax;
            }
        }
    """
    project.write(source, "src/main/java/Prices.java")
    source = """
        import static org.mockito.Mockito.*;
        import java.util.ArrayList;
        import org.junit.*;

        public class PricesTest {
            @Test(expected = ArithmeticException.class)
            public void refusesNoRate() {
                Prices prices = spy(new Prices());
                when(prices.rate()).thenReturn(0);
                prices.withTax(1);
            }

            @Test
            public void leavesMocksAlone() {
                ArrayList<?> list = mock(ArrayList.class);
                verifyNoInteractions(list);
                Assume.assumeTrue(false);
            }

            @Test
            public void roundsUp() {
                int gross = new Prices().withTax(4);
                Assert.assertEquals(5, gross); // @fails
            }
        }
    """
    project.write(source, "src/test/java/PricesTest.java")
    reply = agent.start(command=["mvn", "test"], record=["*"])
    assert "Tests run: 3, Failures: 1, Errors: 0, Skipped: 1" in agent.call("read_output"), reply
    assert re.findall(r"(\w+)#1\(.*\) raised", reply.replace("withTax", "")) == ["roundsUp"], reply
    assert project.place("fails") in ask(agent, view="origin").splitlines()[0]
    assert changes(ask(agent, variable="tax")) == ["tax = 0"] and "jacoco" not in ask(agent, view="call")


def test_kotlins_suspend_inline_and_local_functions_and_properties(agent, project):
    source = """
        import kotlin.coroutines.*

        var parked: Continuation<Int>? = null

        class Cart(var count: Int) {
            val doubled: Int
                get() = count * 2
        }

        inline fun tripled(amount: Int): Int {
            return amount * 3
        }

        suspend fun fetch(): Int = suspendCoroutine { parked = it }

        suspend fun total(cart: Cart, extra: Int = 1): Int {
            val before = cart.doubled
            val fetched = fetch()
            fun add(n: Int) = n + extra
            var sum = add(before + fetched)
            listOf(1, 2).map { it + 1 }.forEach { each ->
                val more = tripled(each)
                sum += more
            }
            return sum
        }

        fun main() {
            suspend { println(total(Cart(2))) }.startCoroutine(Continuation(EmptyCoroutineContext) {})
            parked!!.resume(10)
        }
    """
    project.write(source, "Main.kt")
    reply = agent.start(program="Main.kt", record=["*"])
    assert "total#1(cart=Cart(count=2), extra=1) → 30" in reply and "total#2" not in reply, reply
    assert "Cart.doubled#1" in reply and "total.add#1" in reply and "$" not in reply, reply
    lines = ask(agent, function="total#1")
    assert "return amount * 3" in lines and "$" not in lines and "element" not in lines, lines
    assert "val fetched = fetch()  ⇒ fetched = 10" in lines, lines
    assert changes(ask(agent, variable="sum")) == ["sum = 15", "sum = 21", "sum = 30"]
    assert changes(ask(agent, variable="before")) == ["before = 4"]
