#include <gtest/gtest.h>

extern "C" {
#include "cart.h"
}

static const Item ITEMS[] = {{"tea", 4, 2}, {"jam", 3, 1}, {"bun", 2, 5}};

TEST(Cart, AddsUp) {
    int expected = 21;
    EXPECT_EQ(total(ITEMS, 3), expected); // @passing
}

TEST(Cart, IsWrong) {
    int actual = 20;
    ASSERT_EQ(actual, 21); // @failing
}
