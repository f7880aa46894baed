"""Takes a kind of work and its size."""

import difflib
import sys
from dataclasses import dataclass


def square(number: int) -> int:
    return number * number


def numbers(rounds: int) -> None:
    total = 0
    for number in range(rounds):
        total += square(number)


@dataclass
class Order:
    sku: str
    price: float
    tags: list[str]


def cost(order: Order, stock: dict[str, int]) -> float:
    stock[order.sku] -= 1
    return order.price * (0.9 if "sale" in order.tags else 1)


def objects(rounds: int) -> None:
    orders = [Order(f"sku{number}", number / 4, ["sale"] * (number % 2)) for number in range(20)]
    stock, costs = {each.sku: rounds for each in orders}, []
    for number in range(rounds):
        order = orders[number % len(orders)]
        costs.append(cost(order, stock))


def library(rounds: int) -> None:
    before = [f"line {number} of the text" for number in range(30)]
    after = [each.replace("1", "7") for each in before]
    for _ in range(rounds):
        list(difflib.ndiff(before, after))


globals()[sys.argv[1]](int(sys.argv[2]))
