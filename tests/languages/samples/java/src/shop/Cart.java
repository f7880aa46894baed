package shop;

import java.util.ArrayList;
import java.util.List;

class Cart {
    record Item(String name, int price, int quantity) {}

    static List<Item> items() {
        return new ArrayList<>(List.of(new Item("tea", 4, 2), new Item("jam", 3, 1), new Item("bun", 2, 5)));
    }

    static int price(Item item) {
        return item.price() * item.quantity(); // @price
    }

    static int total(List<Item> items) {
        int subtotal = 0; // @first
        // @comment
        for (Item item : items) { // @loop
            int cost = price(item); // @call
            subtotal += cost; // @add
        }
        if (subtotal < 0) {
            System.out.println("negative"); // @never
        }
        return subtotal; // @return
    }

    static void checkout() {
        int discount = 1;
        List<Item> items = items();
        int amount = total(items); // @checkout
        System.out.println("total " + (amount - discount)); // @print
    }
}
