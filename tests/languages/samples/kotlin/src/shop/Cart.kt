package shop

data class Item(val name: String, val price: Int, val quantity: Int)

fun items() = mutableListOf(Item("tea", 4, 2), Item("jam", 3, 1), Item("bun", 2, 5))

fun price(item: Item): Int {
    return item.price * item.quantity // @price
}

fun total(items: List<Item>): Int {
    var subtotal = 0 // @first
    // @comment
    for (item in items) { // @loop
        val cost = price(item) // @call
        subtotal += cost // @add
    }
    if (subtotal < 0) {
        println("negative") // @never
    }
    return subtotal // @return
}

fun checkout() {
    val discount = 1
    val items = items()
    val amount = total(items) // @checkout
    println("total ${amount - discount}") // @print
}
