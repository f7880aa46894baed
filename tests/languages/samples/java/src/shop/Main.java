package shop;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Scanner;

public class Main {
    record Address(String city) {}

    record Customer(String name, Address address) {
        @Override
        public String toString() {
            System.out.println("getter ran");
            return name;
        }
    }

    record Order(int id, Customer customer, List<Cart.Item> items) {}

    static class Node {
        Node next = this;
    }

    public static void main(String[] args) throws Exception {
        switch (args[0]) {
            case "cart" -> Cart.checkout();
            case "values" -> values();
            case "secrets" -> secrets();
            case "big" -> big();
            case "many" -> many();
            case "deep" -> new Thread(null, () -> descend(10000), "roomy", 1 << 24).start();
            case "hot" -> hot();
            case "spin" -> spin();
            case "sleep" -> nap();
            case "echo" -> System.out.println("got " + new Scanner(System.in).nextLine());
            case "crash" -> crash();
            default -> {
                System.out.println("to stdout");
                System.err.println("to stderr");
                System.exit(3);
            }
        }
    }

    static void values() {
        String text = "héllo";
        List<Integer> numbers = List.of(1, 2, 3);
        Map<String, Integer> stock = new HashMap<>(Map.of("tea", 2));
        Order order = new Order(7, new Customer("Ada", new Address("Paris")), Cart.items());
        System.out.println("values"); // @values
    }

    static void secrets() {
        Map<String, String> settings = Map.of("password", "hunter2-made-up", "host", "db.internal");
        String url = "redis://:made-up-pw@cache:6379";
        String api_key = "made-up-key-0123456789";
        int token_count = 3;
        System.out.println("secrets"); // @secrets
    }

    static void big() {
        List<Integer> million = new ArrayList<>();
        for (int number = 0; number < 1_000_000; number++) {
            million.add(number);
        }
        String huge = "x".repeat(50_000_000);
        Node cycle = new Node();
        System.out.println("big"); // @big
    }

    static void many() {
        int vNN = NN; // @repeat 500
        System.out.println("many"); // @many
    }

    static void descend(int depth) {
        if (depth == 0) {
            System.out.println("bottom"); // @bottom
        } else {
            descend(depth - 1);
        }
    }

    static void hot() {
        int sum = 0;
        for (int round = 0; round < 2000; round++) {
            sum += round; // @hot
        }
    }

    static void spin() {
        long turns = 0;
        System.out.println("spinning");
        while (true) {
            turns += 1; // @spin
        }
    }

    static void nap() throws InterruptedException {
        System.out.println("sleeping");
        Thread.sleep(3_600_000); // @nap
    }

    static void crash() {
        try {
            Integer.parseInt("tea");
        } catch (NumberFormatException expected) {
            explode();
        }
    }

    static void explode() {
        int attempts = 3;
        throw new IllegalStateException("out of tea"); // @raise
    }
}
