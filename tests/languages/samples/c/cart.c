#include "cart.h"

#include <stdio.h>

static int price(const struct Item *item) {
    return item->price * item->quantity; // @price
}

int total(const struct Item *items, int count) {
    int subtotal = 0; // @first
    // @comment
    for (const struct Item *item = items; item < items + count; item++) { // @loop
        int cost = price(item); // @call
        subtotal += cost; // @add
    }
    if (subtotal < 0) {
        puts("negative"); // @never
    }
    return subtotal; // @return
}
