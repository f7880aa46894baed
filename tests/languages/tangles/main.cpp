#include <algorithm>
#include <iostream>
#include <stdexcept>
#include <vector>

int factorial(int n) {
    if (n <= 1) {
        return 1;
    }
    int rest = factorial(n - 1);
    return n * rest;
}

int twice(int n) {
    return n * 2;
}

void refuse(int n) {
    throw std::range_error("no " + std::to_string(n));
}

void grow(std::vector<int> &list) {
    list.push_back(4);
}

void tangle() {
    int product = factorial(4);
    std::vector<int> doubled = {1, 2, 3};
    std::transform(doubled.begin(), doubled.end(), doubled.begin(), twice);
    grow(doubled);
    bool caught = false;
    try {
        refuse(7);
    } catch (const std::range_error &) {
        caught = true;
    }
    std::cout << product << ' ' << doubled.size() << ' ' << std::boolalpha << caught << '\n';
}

int main() {
    tangle();
}
