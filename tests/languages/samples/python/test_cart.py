def test_adds_up():
    expected = 21
    assert 8 + 3 + 10 == expected  # @passing


def test_takes_the_discount():
    actual = 20
    assert actual == 21  # @failing
