int refund(int amount) {
    return -amount; // @unloaded
}
