from orders import make_orders, total


def test_total() -> None:
    assert total(make_orders()) == 990
