import kotlin.concurrent.thread
import kotlin.test.Test
import kotlin.test.assertEquals

class ThreadsTest {
    @Test
    fun race() {
        val shared = Scales()
        val work = { repeat(500) { shared.add(1) } }
        val other = thread(block = work)
        work()
        other.join()
        assertEquals(1000, shared.total)
    }
}
