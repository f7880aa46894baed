CFLAGS = -O2 -Wall

shop: main.o cart.o
	$(CC) -s -o $@ $^

cart_test: tests/cart_test.cpp cart.o
	$(CXX) -I. -o $@ $^ -lgtest_main -lgtest

main.o cart.o: cart.h
