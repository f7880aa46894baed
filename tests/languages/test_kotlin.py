"""Kotlin, through Java's adapter. Its compiler is slow, so one build serves as many checks as it can."""

import pytest

from tests.support.agent import headline

pytestmark = pytest.mark.slow

CART = """
    package shop

    data class Item(val name: String, val price: Int) {
        val label get() = "$name at $price"
    }

    inline fun doubled(amount: Int): Int {
        return amount * 2 // @inline
    }

    fun total(items: List<Item>): Int {
        var subtotal = 0 // @first
        items.forEach { item -> // @each
            subtotal += item.price // @add
        }
        return subtotal // @return
    }
"""
MAIN = """
    package shop

    fun main() {
        val items = listOf(Item("tea", 4), Item("jam", 3))
        val stock = mutableMapOf("tea" to 2)
        val amount = total(items) // @call
        println("twice ${doubled(amount)}") // @print
        check(stock.isEmpty()) { "still in stock" } // @check
    }
"""
CART_TEST = """
    package shop

    import kotlin.test.*

    class CartTest {
        @Test
        fun `adds up`() {
            val actual = total(listOf(Item("tea", 20)))
            assertEquals(21, actual) // @fails
        }
    }
"""


def test_kotlin_stops_steps_and_shows_variables(agent, project):
    def moved(action, marker):
        reply = agent.call("resume", action=action, wait_seconds=50)
        assert f"paused at {project.place(marker)} in " in reply, reply
        return reply

    # Kotlin's folders need not follow its packages.
    project.write(CART, "src/cart.kt")
    project.write(MAIN, "src/main.kt")
    reply = agent.start(None, "call", "inline", program="src/main.kt")
    assert f"paused at {project.place('call')} in MainKt.main" in reply, reply
    assert 'items = [Item(name="tea", price=4), Item(name="jam", price=3)]' in reply
    assert 'stock = {"tea": 2}' in reply
    assert agent.value('items[0].label + " of " + items.size') == '"tea at 4 of 2"'

    moved("step_into", "first")
    moved("step_over", "each")
    reply = moved("step_over", "add")
    assert 'item = Item(name="tea", price=4)' in reply and "$i$" not in reply and "$iv" not in reply
    agent.call("set_variable", name="subtotal", value="100")
    moved("step_out", "call")
    assert "amount = 107" in moved("step_over", "print")
    moved("continue", "inline")
    reply = moved("continue", "check")
    assert "IllegalStateException: still in stock" in reply and "twice 214" in reply
    assert headline(agent.call("resume", wait_seconds=50)) == "exited with code 1"
    agent.stop_all()

    project.write(CART_TEST, "test/CartTest.kt")
    reply = agent.start(test="test/CartTest.kt::adds up")
    assert f"paused at {project.place('fails')} in " in reply and "actual = 20" in reply, reply
