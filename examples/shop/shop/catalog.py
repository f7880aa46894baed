"""The price list, as exported from the shop's spreadsheet."""

import csv
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

PRICE_LIST = Path(__file__).parent.parent / "data" / "prices.csv"


@dataclass(frozen=True)
class Product:
    sku: str
    name: str
    price: Decimal
    category: str


def load_catalog(path: Path = PRICE_LIST) -> dict[str, Product]:
    catalog = {}
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            category = row["category"].lower()
            catalog[row["sku"]] = Product(row["sku"], row["name"], Decimal(row["price"]), category)
    return catalog
