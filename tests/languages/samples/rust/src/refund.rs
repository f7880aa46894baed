pub fn refund(amount: i32) -> i32 {
    -amount // @unloaded
}
