package shop

import kotlin.test.Test
import kotlin.test.assertEquals

class CartTest {
    @Test
    fun addsUp() {
        val expected = 21
        assertEquals(expected, total(items())) // @passing
    }

    @Test
    fun isOneShort() {
        val actual = 20
        assertEquals(21, actual) // @failing
    }
}
