package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;

class CartTest {
    @Test
    void addsUp() {
        int expected = 21;
        assertEquals(expected, Cart.total(Cart.items())); // @passing
    }

    @Test
    void isOneShort() {
        int actual = 20;
        assertEquals(21, actual); // @failing
    }
}
