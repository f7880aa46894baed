import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntUnaryOperator;

public class Flow {
    static int calls = 0;

    static class Order {
        int count = -1; // @blank
        Map<String, String> notes = new HashMap<>();
    }

    static List<Object> settings() {
        int offset = 0; // @unrelated
        boolean verbose = true;
        String proxy = null;
        return Arrays.asList(offset, verbose, proxy);
    }

    static int boxes(int units, int size) {
        return units / size; // @divide
    }

    static Integer lookup(Map<String, Integer> table, String code) {
        return table.get(code); // @lookup
    }

    static Map<String, Object> quote(int units) {
        int count = boxes(units, 12); // @count
        Integer rate = lookup(Map.of("EU", 4), "eu");
        int days = "abc".length();
        boolean rush = days < 5; // @compare
        Map<String, Object> quoted = new HashMap<>(Map.of("count", count, "rush", rush));
        quoted.put("rate", rate);
        return quoted;
    }

    static void fill(Order target, int amount) {
        calls += 1; // @global
        target.count = amount; // @fill
    }

    static void spoil(int[] row) {
        row[2500] = -777; // @spoil
    }

    static String band(int kilos) {
        if (kilos > 2) { // @branch
            return "medium"; // @medium
        }
        return "small";
    }

    static IntUnaryOperator counter() {
        int[] total = {0};
        return step -> {
            total[0] += step; // @closure
            return total[0];
        };
    }

    static int price(int units) {
        Map<String, Object> result = quote(units);
        Order order = new Order(), other = new Order();
        Order alias = order;
        fill(alias, (Integer) result.get("count"));
        fill(other, 0); // @other
        List<Integer> queue = new ArrayList<>();
        queue.add(0); // @first
        queue.add(order.count); // @queued
        queue.add(0);
        settings();
        int boxed = queue.get(1); // @boxed
        Object rate = result.get("rate");
        Object rush = result.get("rush");
        int[] cells = new int[5000];
        spoil(cells);
        int cell = cells[2500];
        String size = band(31);
        IntUnaryOperator add = counter();
        add.applyAsInt(2);
        int added = add.applyAsInt(3);
        System.out.println(boxed + " " + (rate == null) + " " + rush + " " + cell + " " + size + " " + added);
        return boxed;
    }

    static List<Object> stamp(int duration) {
        long began = System.nanoTime() / 1000; // @clock
        String label = "at " + began;
        int doubled = duration * 2;
        return List.of(label, doubled);
    }

    static int square(int n) {
        return n * n;
    }

    static long spin(int rounds) {
        long total = 0;
        for (int n = 0; n < rounds; n++) {
            total += square(n % 1000); // @spin
        }
        return total;
    }

    public static void main(String[] args) {
        if (args[0].equals("price")) {
            price(7);
        } else if (args[0].equals("stamp")) {
            stamp(Integer.parseInt(args[1]));
        } else {
            System.out.println(spin(Integer.parseInt(args[1])));
        }
    }
}
