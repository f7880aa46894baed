var calls = 0

class Order {
    var count = -1 // @blank
    val notes = mutableMapOf<String, String>()
}

fun settings(): List<Any?> {
    val offset = 0 // @unrelated
    val verbose = true
    val proxy: String? = null
    return listOf(offset, verbose, proxy)
}

fun boxes(units: Int, size: Int = 12): Int {
    return units / size // @divide
}

fun lookup(table: Map<String, Int>, code: String): Int? {
    return table[code] // @lookup
}

fun quote(units: Int): Map<String, Any?> {
    val count = boxes(units) // @count
    val rate = lookup(mapOf("EU" to 4), "eu")
    val days = "abc".toCharArray().size
    val rush = days < 5 // @compare
    return mapOf("count" to count, "rate" to rate, "rush" to rush)
}

fun fill(target: Order, amount: Int) {
    calls += 1 // @global
    target.count = amount // @fill
}

fun spoil(row: IntArray) {
    row[2500] = -777 // @spoil
}

fun band(kilos: Int): String {
    if (kilos > 2) { // @branch
        return "medium" // @medium
    }
    return "small"
}

fun counter(): (Int) -> Int {
    var total = 0
    return { step ->
        total += step // @closure
        total
    }
}

fun price(units: Int): Int {
    val result = quote(units)
    val order = Order()
    val other = Order()
    val alias = order
    fill(alias, result["count"] as Int)
    fill(other, 0) // @other
    val queue = mutableListOf<Int>()
    queue.add(0) // @first
    queue += order.count // @queued
    queue.add(0)
    settings()
    val boxed = queue[1] // @boxed
    val rate = result["rate"]
    val rush = result["rush"]
    val cells = IntArray(5000)
    spoil(cells)
    val cell = cells[2500]
    val size = band(31)
    val add = counter()
    add(2)
    val added = add(3)
    println("$boxed ${rate == null} $rush $cell $size $added")
    return boxed
}

fun stamp(duration: Int): Pair<String, Int> {
    val began = System.nanoTime() / 1000 // @clock
    val label = "at $began"
    val doubled = duration * 2
    return label to doubled
}

fun square(n: Int): Int {
    return n * n
}

fun spin(rounds: Int): Long {
    var total = 0L
    for (n in 0 until rounds) {
        total += square(n % 1000) // @spin
    }
    return total
}

fun main(args: Array<String>) {
    when (args[0]) {
        "price" -> price(7)
        "stamp" -> stamp(args[1].toInt())
        else -> println(spin(args[1].toInt()))
    }
}
