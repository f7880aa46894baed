import kotlin.test.BeforeTest
import kotlin.test.Test
import kotlin.test.assertEquals

fun units(): Int = 7

class FlowTest {
    companion object {
        val LOADED = band(1)
    }

    private var given = 0

    @BeforeTest
    fun setUp() {
        given = units()
    }

    @Test
    fun testPrice() {
        val got = price(given)
        assertEquals(1, got) // @assert
    }
}
