#pragma once

struct Item {
    const char *name;
    int price;
    int quantity;
};

int total(const struct Item *items, int count);
