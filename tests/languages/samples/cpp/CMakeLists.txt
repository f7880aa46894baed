cmake_minimum_required(VERSION 3.20)
project(shop CXX)
add_compile_options(-O2)

add_library(cart src/cart.cpp)
target_include_directories(cart PUBLIC src)
add_executable(shop src/main.cpp)
target_link_libraries(shop cart)

find_package(GTest REQUIRED)
add_executable(cart_test tests/cart_test.cpp)
target_link_libraries(cart_test cart GTest::gtest_main)
