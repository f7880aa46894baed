#include <unistd.h>

#include <iostream>
#include <map>
#include <memory>
#include <numeric>
#include <stdexcept>

#include "cart.hpp"

using namespace shop;

struct Address { std::string city; };
struct Customer {
    std::string name;
    Address address;
    std::string label() const {
        std::cout << "getter ran\n";
        return name;
    }
};
struct Order { int id; std::unique_ptr<Customer> customer; std::vector<Item> items; };
struct Node { std::shared_ptr<Node> next; };

static void checkout() {
    int discount = 1;
    auto items = basket();
    int amount = total(items); // @checkout
    std::cout << "total " << amount - discount << "\n"; // @print
}

static void values() {
    std::string text = "héllo";
    std::vector<int> numbers{1, 2, 3};
    std::map<std::string, int> stock{{"tea", 2}};
    Order order{7, std::make_unique<Customer>(Customer{"Ada", {"Paris"}}), basket()};
    std::cout << "values\n"; // @values
}

static void secrets() {
    std::map<std::string, std::string> settings{{"password", "hunter2-made-up"}, {"host", "db.internal"}};
    std::string url = "redis://:made-up-pw@cache:6379";
    std::string api_key = "made-up-key-0123456789";
    int token_count = 3;
    std::cout << "secrets\n"; // @secrets
}

static void big() {
    std::vector<int> million(1000000);
    std::iota(million.begin(), million.end(), 0);
    std::string huge(50000000, 'x');
    auto cycle = std::make_shared<Node>();
    cycle->next = cycle;
    std::cout << "big\n"; // @big
}

static void many() {
    int vNN = NN; // @repeat 500
    std::cout << "many\n"; // @many
}

static void descend(int depth) {
    if (depth > 0) {
        descend(depth - 1);
    } else {
        std::cout << "bottom\n"; // @bottom
    }
}

static void hot() {
    int sum = 0;
    for (int round = 0; round < 2000; round++) {
        sum += round; // @hot
    }
}

static void spin() {
    unsigned long turns = 0;
    std::cout << "spinning\n";
    for (;;) {
        turns += 1; // @spin
    }
}

static void nap() {
    std::cout << "sleeping\n";
    sleep(3600); // @nap
}

static void echo() {
    std::string line;
    std::getline(std::cin, line);
    std::cout << "got " << line << "\n";
}

static void explode() {
    int attempts = 3;
    throw std::runtime_error("out of tea"); // @raise
}

static void crash() {
    try {
        throw std::logic_error("caught");
    } catch (const std::logic_error &) {
    }
    explode();
}

int main(int count, char **words) {
    std::string mode = count > 1 ? words[1] : "cart";
    if (mode == "cart") checkout();
    if (mode == "values") values();
    if (mode == "secrets") secrets();
    if (mode == "big") big();
    if (mode == "many") many();
    if (mode == "deep") descend(10000);
    if (mode == "hot") hot();
    if (mode == "spin") spin();
    if (mode == "sleep") nap();
    if (mode == "echo") echo();
    if (mode == "crash") crash();
    if (mode == "exit") {
        std::cout << "to stdout\n";
        std::clog << "to stderr\n";
        return 3;
    }
}
