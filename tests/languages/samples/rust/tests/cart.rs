#[test]
fn adds_up() {
    let expected = 21;
    assert_eq!(shop::total(&shop::basket()), expected); // @passing
}

#[test]
fn is_wrong() {
    let actual = 20;
    assert_eq!(actual, 21); // @failing
}
