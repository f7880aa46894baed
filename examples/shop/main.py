"""Prints the receipt for an order."""

import json
import sys
from pathlib import Path

from shop.cart import Cart
from shop.catalog import load_catalog


def checkout(order: dict[str, int]) -> Cart:
    catalog = load_catalog()
    cart = Cart()
    for sku, quantity in order.items():
        cart.add(catalog[sku], quantity)
    return cart


def main() -> None:
    order_file = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent / "data" / "order.json"
    cart = checkout(json.loads(order_file.read_text()))
    for line in cart.lines:
        print(f"{line.quantity} x {line.product.name:20} {line.amount:>7}")
    print(f"{'discount':24} {cart.discount():>7}")
    print(f"{'total':24} {cart.total():>7}")


if __name__ == "__main__":
    main()
