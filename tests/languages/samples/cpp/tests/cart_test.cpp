#include <gtest/gtest.h>

#include "cart.hpp"

TEST(Cart, AddsUp) {
    int expected = 21;
    EXPECT_EQ(shop::total(shop::basket()), expected); // @passing
}

TEST(Cart, IsWrong) {
    int actual = 20;
    EXPECT_EQ(actual, 21); // @failing
}
