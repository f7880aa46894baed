"""Java's expressions, and the JDK's values, all at one stop."""

import pytest

from tests.support.agent import Project, connect

SHOP = """
    package shop;

    import static java.lang.Math.max;

    import java.math.*;
    import java.time.*;
    import java.util.*;
    import java.util.concurrent.*;

    public class Shop {
        enum Size { SMALL, LARGE }
        record Item(String name, int price) {}
        interface Tax { default int rate() { return 20; } }

        private static int opened = 5;
        private final List<Item> items = new ArrayList<>(List.of(new Item("tea", 4), new Item("jam", 3)));
        private String owner = "Ada";

        class Till implements Tax {
            private long cash = 10;

            void ring(int count, Integer boxed, String none) {
                int[] digits = {3, 1, 2};
                byte small = 127;
                Object shape = new Item("bun", 2);
                Map<String, Integer> stock = new TreeMap<>(Map.of("tea", 2, "jam", 0, "bun", 7));
                List<Integer> numbers = new LinkedList<>(List.of(10, 20, 30));
                var linked = new LinkedHashMap<Size, Character>();
                linked.put(Size.LARGE, 'L');
                linked.put(Size.SMALL, null);
                var wrapped = Collections.unmodifiableSet(new HashSet<>(Set.of(1L)));
                var ring = new ArrayDeque<>(List.of(2));
                ring.addFirst(1);
                var shared = new ConcurrentHashMap<>(Map.of(new Item("tea", 4), List.of(1, 2)));
                var part = new ArrayList<>(List.of(1, 2, 3, 4)).subList(1, 3);
                var sizes = EnumSet.of(Size.LARGE);
                var empty = new HashMap<String, String>();
                var money = new BigDecimal("12.50");
                var vast = BigInteger.TWO.pow(70);
                var when = LocalDateTime.of(2024, 2, 29, 8, 30);
                var built = new StringBuilder("π\\n");
                var maybe = Optional.of("x");
                var failure = new IllegalStateException("no", new Error("why"));
                System.out.println("rang " + count + " " + owner); // @ring
                rest();
            }
        }

        private static String kind(int value) { return "int"; }
        private static String kind(long value) { return "long"; }
        private static String kind(Object value) { return "object"; }
        private static String kind(String first, Object... rest) { return "varargs " + rest.length; }
        static int spin() { while (true) { opened++; } }
        static void rest() {
            try { Thread.sleep(1); } catch (InterruptedException error) { System.out.println("interrupted"); }
        }

        public static void main(String[] args) {
            new Shop().new Till().ring(3, 1000, null);
        }
    }
"""


@pytest.fixture(scope="module")
def shop(broker, projects):
    """Paused in an inner class's method."""
    with connect(broker, Project(projects / "java-shop")) as agent:
        agent.project.write(SHOP, "shop/Shop.java")
        agent.start(None, "ring", program="shop/Shop.java")
        yield agent
        agent.stop_all()


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("7 / 2 + 7 % 2 * 1.5", "4.5"),
        ("Integer.MAX_VALUE + 1", "-2147483648"),
        ("-8 >>> 28 | 1L << 40", "1099511627791"),
        ("(char) ('a' + count)", "'d'"),
        ("(int) 3.9 + (byte) 200", "-53"),
        ("0.1f + 0.2f", "0.3"),
        ("boxed == 1000 && (none == null || none.isEmpty())", "true"),
        ("owner + count + none + shape", '"Ada3nullItem[name=bun, price=2]"'),
        ('owner == "Ada" ? opened : cash', "5"),
        ("Shop.this.items.get(1).price + this.cash + rate()", "33"),
        ("digits[digits.length - 1]", "2"),
        ('stock["bun"] + numbers[1]', "27"),
        ("kind(small) + kind(cash) + kind(boxed) + kind(owner, 1, 2)", '"intlongobjectvarargs 2"'),
        ('String.format("%s-%03d", owner, count)', '"Ada-003"'),
        ("String.valueOf(none)", '"null"'),
        ("max(count, 2.5)", "3.0"),
        ('new Item("pie", max(1, 9))', 'Item(name="pie", price=9)'),
        ("new int[][] {{1}, {2, 3}}", "[[1], [2, 3]]"),
        ("new String[2][1]", "[[null], [null]]"),
        ("shape instanceof Item item && item.price() == 2", "true"),
        ("((Item) shape).name.toUpperCase()", '"BUN"'),
        ('Size.valueOf("LARGE") == Size.LARGE', "true"),
        ("java.time.Duration.ofMinutes(90)", "PT1H30M"),
        ("Map.Entry.class.getSimpleName()", '"Entry"'),
        ("List.of(1, 2).contains(2)", "true"),
        ("int sum = 0; for (int each : numbers) { if (each > 10) sum += each; } sum", "50"),
        ("items.stream().filter(each -> each.price > count).map(Item::name).toList()", '["tea"]'),
        ("numbers.stream().mapToInt(each -> each * opened).sum()", "300"),
        ("items.stream().sorted(Comparator.comparing(Item::price)).findFirst().get().name", '"jam"'),
        (
            'items.stream().collect(Collectors.toMap(Item::name, each -> { return cash; })).get("tea")',
            "10",
        ),
        ("numbers.stream().map(String::valueOf).toArray(String[]::new)", '["10", "20", "30"]'),
    ],
)
def test_value(shop, expression, value):
    assert shop.value(expression) == value


@pytest.mark.parametrize(
    ("expression", "error"),
    [
        ("count +", "Syntax error: illegal start of expression"),
        ("cuont", "cannot find symbol: cuont"),
        ("none.length()", "NullPointerException: none is null"),
        ("count / 0", "ArithmeticException: / by zero"),
        ("digits[3]", "Index 3 out of bounds for length 3"),
        ('Integer.parseInt("tea")', 'NumberFormatException: For input string: "tea"'),
        ("owner.charAt()", "has no method charAt(); it has (int)"),
        ("(String) shape", "shop.Shop$Item cannot be converted to java.lang.String"),
        ('count = "three"', "java.lang.String cannot be converted to int"),
        ("numbers.stream().map(each -> each / 0).toList()", "ArithmeticException: / by zero"),
        ("new Object() {}", "an anonymous class cannot be evaluated"),
    ],
)
def test_error(shop, expression, error):
    assert error in shop.attempt("evaluate", expressions=[expression])[0]


def test_collections_and_the_jdks_values_are_read_from_their_fields(shop):
    shown = shop.call("get_variables")
    for line in (
        'stock = {"bun": 7, "jam": 0, "tea": 2}',
        "numbers = [10, 20, 30]",
        "linked = {Size.LARGE: 'L', Size.SMALL: null}",
        "wrapped = [1]",
        "ring = [1, 2]",
        'shared = {Item(name="tea", price=4): [1, 2]}',
        "part = [2, 3]",
        "sizes = [Size.LARGE]",
        "empty = {}",
        "money = 12.50",
        "vast = 1180591620717411303424",
        "when = 2024-02-29T08:30",
        'built = "π\\n"',
        'maybe = Optional(value="x")',
        'IllegalStateException(detailMessage="no", cause=Error(detailMessage="why", cause=null))',
    ):
        assert line in shown
    assert "= 7" in shop.call("get_variables", names=['stock["bun"]'])
    assert "opened = 5" in shop.call("get_variables", scope="globals", frame=1)


def test_assignments_reach_the_program_and_endless_calls_are_ended(shop):
    def value(expression, **arguments):
        return shop.value(expression, **arguments)

    assert value("++small") == "-128"
    value("numbers.forEach(each -> count += each)")
    shop.call("set_variable", name="owner", value='"Bo" + stock.size()')
    shop.call("set_variable", name='stock["jam"]', value="9")
    assert value('stock.get("jam")') == "9"
    for endless in ("spin()", "Thread.sleep(3600000)", "while (true) {}"):
        reply = shop.attempt("evaluate", expressions=[endless], timeout_seconds=1)[0]
        assert "interrupted" in reply, reply
    reply = shop.call("resume", wait_seconds=50)
    assert reply.splitlines()[1:] == ["output", "  rang 63 Bo3"]
