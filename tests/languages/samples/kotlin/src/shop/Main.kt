package shop

import kotlin.system.exitProcess

data class Address(val city: String)

class Customer(val name: String, val address: Address) {
    override fun toString(): String {
        println("getter ran")
        return name
    }
}

data class Order(val id: Int, val customer: Customer, val items: List<Item>)

class Node {
    val next = this
}

fun main(args: Array<String>) {
    when (args[0]) {
        "cart" -> checkout()
        "values" -> values()
        "secrets" -> secrets()
        "big" -> big()
        "many" -> many()
        "deep" -> Thread(null, { descend(10000) }, "roomy", 1L shl 24).start()
        "hot" -> hot()
        "spin" -> spin()
        "sleep" -> nap()
        "echo" -> println("got ${readln()}")
        "crash" -> crash()
        else -> {
            println("to stdout")
            System.err.println("to stderr")
            exitProcess(3)
        }
    }
}

fun values() {
    val text = "héllo"
    val numbers = listOf(1, 2, 3)
    val stock = mapOf("tea" to 2)
    val order = Order(7, Customer("Ada", Address("Paris")), items())
    println("values") // @values
}

fun secrets() {
    val settings = mapOf("password" to "hunter2-made-up", "host" to "db.internal")
    val url = "redis://:made-up-pw@cache:6379"
    val api_key = "made-up-key-0123456789"
    val token_count = 3
    println("secrets") // @secrets
}

fun big() {
    val million = List(1_000_000) { it }
    val huge = "x".repeat(50_000_000)
    val cycle = Node()
    println("big") // @big
}

fun many() {
    val vNN = NN // @repeat 500
    println("many") // @many
}

fun descend(depth: Int) {
    if (depth == 0) {
        println("bottom") // @bottom
    } else {
        descend(depth - 1)
    }
}

fun hot() {
    var sum = 0
    for (round in 0 until 2000) {
        sum += round // @hot
    }
}

fun spin() {
    var turns = 0L
    println("spinning")
    while (true) {
        turns += 1 // @spin
    }
}

fun nap() {
    println("sleeping")
    Thread.sleep(3_600_000) // @nap
}

fun crash() {
    try {
        "tea".toInt()
    } catch (expected: NumberFormatException) {
        explode()
    }
}

fun explode() {
    val attempts = 3
    throw IllegalStateException("out of tea") // @raise
}
