#pragma once
#include <string>
#include <vector>

namespace shop {

struct Item {
    std::string name;
    int price;
    int quantity;
};

std::vector<Item> basket();
int total(const std::vector<Item> &items);

}
