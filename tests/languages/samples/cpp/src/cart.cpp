#include "cart.hpp"

#include <cstdio>

namespace shop {

std::vector<Item> basket() { return {{"tea", 4, 2}, {"jam", 3, 1}, {"bun", 2, 5}}; }

int price(const Item &item) {
    return item.price * item.quantity; // @price
}

int total(const std::vector<Item> &items) {
    int subtotal = 0; // @first
    // @comment
    for (const Item &item : items) { // @loop
        int cost = price(item); // @call
        subtotal += cost; // @add
    }
    if (subtotal < 0) {
        std::puts("negative"); // @never
    }
    return subtotal; // @return
}

}
