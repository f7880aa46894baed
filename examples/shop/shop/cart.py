"""A customer's cart, and what it costs."""

from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal

from shop.catalog import Product

# For each category: how many packs earn the discount, and its rate.
PROMOTIONS = {"tea": (3, Decimal("0.20"))}


@dataclass
class Line:
    product: Product
    quantity: int

    @property
    def amount(self) -> Decimal:
        return self.product.price * self.quantity


class Cart:
    def __init__(self) -> None:
        self.lines: list[Line] = []

    def add(self, product: Product, quantity: int = 1) -> None:
        self.lines.append(Line(product, quantity))

    def discount(self) -> Decimal:
        packs: dict[str, int] = defaultdict(int)
        amounts: dict[str, Decimal] = defaultdict(Decimal)
        for line in self.lines:
            packs[line.product.category] += line.quantity
            amounts[line.product.category] += line.amount
        saved = Decimal(0)
        for category, (needed, rate) in PROMOTIONS.items():
            if packs[category] >= needed:
                saved += amounts[category] * rate
        return saved.quantize(Decimal("0.01"))

    def total(self) -> Decimal:
        return sum(line.amount for line in self.lines) - self.discount()
