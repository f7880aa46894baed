from decimal import Decimal

from main import checkout


def test_two_packs_cost_the_full_price() -> None:
    assert checkout({"T-101": 2}).total() == Decimal("9.00")


def test_three_of_one_tea_earn_the_discount() -> None:
    assert checkout({"T-102": 3}).total() == Decimal("14.40")


def test_mixed_teas_earn_the_discount() -> None:
    cart = checkout({"T-101": 2, "T-104": 1, "C-201": 1})
    assert cart.total() == Decimal("21.00")
