import kotlin.test.Test

class HangTest {
    @Test
    fun hang() {
        boxes(3)
    }
}
