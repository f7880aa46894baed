#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cart.h"

#pragma GCC diagnostic ignored "-Wunused-variable"
#pragma GCC diagnostic ignored "-Wunused-but-set-variable"
#define ITEMS {{"tea", 4, 2}, {"jam", 3, 1}, {"bun", 2, 5}}

struct Address { const char *city; };
struct Customer { char name[16]; struct Address address; };
struct Order { int id; struct Customer *customer; struct Item items[3]; };
struct Node { struct Node *next; };

static void checkout(void) {
    int discount = 1;
    struct Item items[] = ITEMS;
    int amount = total(items, 3); // @checkout
    printf("total %d\n", amount - discount); // @print
}

static void values(void) {
    const char *text = "héllo";
    int numbers[] = {1, 2, 3};
    struct { int tea; } stock = {2};
    struct Customer customer = {"Ada", {"Paris"}};
    struct Order order = {7, &customer, ITEMS};
    puts("values"); // @values
}

static void secrets(void) {
    struct { const char *password, *host; } settings = {"hunter2-made-up", "db.internal"};
    const char *url = "redis://:made-up-pw@cache:6379";
    char api_key[] = "made-up-key-0123456789";
    int token_count = 3;
    puts("secrets"); // @secrets
}

static void big(void) {
    static int million[1000000];
    for (int index = 0; index < 1000000; index++) million[index] = index;
    char *huge = memset(calloc(50000001, 1), 'x', 50000000);
    struct Node cycle = {&cycle};
    puts("big"); // @big
}

static void many(void) {
    int vNN = NN; // @repeat 500
    puts("many"); // @many
}

static void descend(int depth) {
    if (depth > 0) {
        descend(depth - 1);
    } else {
        puts("bottom"); // @bottom
    }
}

static void hot(void) {
    int sum = 0;
    for (int round = 0; round < 2000; round++) {
        sum += round; // @hot
    }
}

static void spin(void) {
    unsigned long turns = 0;
    puts("spinning");
    for (;;) {
        turns += 1; // @spin
    }
}

static void nap(void) {
    puts("sleeping");
    sleep(3600); // @nap
}

static void echo(void) {
    char line[100];
    if (fgets(line, sizeof line, stdin)) printf("got %s", line);
}

static void explode(void) {
    int attempts = 3;
    assert(attempts < 3 && "out of tea"); // @raise
}

int main(int count, char **words) {
    const char *mode = count > 1 ? words[1] : "cart";
    if (!strcmp(mode, "cart")) checkout();
    if (!strcmp(mode, "values")) values();
    if (!strcmp(mode, "secrets")) secrets();
    if (!strcmp(mode, "big")) big();
    if (!strcmp(mode, "many")) many();
    if (!strcmp(mode, "deep")) descend(10000);
    if (!strcmp(mode, "hot")) hot();
    if (!strcmp(mode, "spin")) spin();
    if (!strcmp(mode, "sleep")) nap();
    if (!strcmp(mode, "echo")) echo();
    if (!strcmp(mode, "crash")) explode();
    if (!strcmp(mode, "exit")) {
        puts("to stdout");
        fputs("to stderr\n", stderr);
        return 3;
    }
    return 0;
}
