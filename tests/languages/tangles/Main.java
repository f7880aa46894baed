import java.util.ArrayList;
import java.util.List;

public class Main {
    static int factorial(int n) {
        if (n <= 1) {
            return 1;
        }
        int rest = factorial(n - 1);
        return n * rest;
    }

    static int twice(int n) {
        return n * 2;
    }

    static void refuse(int n) {
        throw new IllegalArgumentException("no " + n);
    }

    static void grow(List<Integer> list) {
        list.add(4);
    }

    static void tangle() {
        int product = factorial(4);
        List<Integer> doubled = new ArrayList<>(List.of(1, 2, 3));
        doubled.replaceAll(Main::twice);
        grow(doubled);
        boolean caught = false;
        try {
            refuse(7);
        } catch (IllegalArgumentException error) {
            caught = true;
        }
        System.out.println(product + " " + doubled.size() + " " + caught);
    }

    public static void main(String[] args) {
        tangle();
    }
}
