def total(orders: list[dict[str, int]]) -> int:
    subtotal = 0
    for order in orders:
        cost = order["price"] * order["quantity"]
        subtotal += cost  # the breakpoint
    return subtotal


def make_orders() -> list[dict[str, int]]:
    return [{"price": 7 + number, "quantity": 3} for number in range(20)]


if __name__ == "__main__":
    print(total(make_orders()))
