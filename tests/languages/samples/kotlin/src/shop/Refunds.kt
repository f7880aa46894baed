package shop

fun refund(amount: Int): Int {
    return -amount // @unloaded
}
