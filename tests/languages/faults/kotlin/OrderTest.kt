import kotlin.test.Test
import kotlin.test.assertEquals

class OrderTest {
    @Test
    fun usual() {
        assertEquals(3, postage(1))
    }

    @Test
    fun `a heavy parcel is in the second band`() {
        assertEquals(1, band(9))
    }

    @Test
    fun withRaisedPrices() {
        raisePrices()
    }
}
