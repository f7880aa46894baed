var surcharge = 0

fun band(kilos: Int): Int {
    if (kilos < 2) { // @bound
        return 0
    }
    return 1
}

fun postage(kilos: Int): Int {
    val rates = listOf(3, 8)
    return rates[band(kilos)] + surcharge
}

fun raisePrices() {
    surcharge = 1 // @raise
}

fun heaviest(parcels: IntArray): Int {
    val last = parcels.size
    return parcels[last] // @error
}

fun boxes(kilos: Long): Long {
    var left = kilos
    var count = 0L
    while (left != 0L) { // @loop
        left -= 2
        count++
    }
    return count
}

class Scales {
    var total = 0

    fun add(kilos: Int) {
        val before = total
        Thread.yield()
        total = before + kilos // @race
    }
}
