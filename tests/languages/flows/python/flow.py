import sys
import time

calls = 0


class Order:
    def __init__(self):
        self.count = -1  # @blank
        self.notes = {}


def settings():
    offset = 0  # @unrelated
    verbose = True
    proxy = None
    return [offset, verbose, proxy]


def boxes(units, size):
    return units // size  # @divide


def lookup(table, code):
    return table.get(code)  # @lookup


def quote(units):
    count = boxes(units, 12)  # @count
    rate = lookup({"EU": 4}, "eu")
    days = len("abc")
    rush = days < 5  # @compare
    return {"count": count, "rate": rate, "rush": rush}


def fill(target, amount):
    global calls
    calls += 1  # @global
    target.count = amount  # @fill


def spoil(row):
    row[2500] = -777  # @spoil


def band(kilos):
    if kilos > 2:  # @branch
        return "medium"  # @medium
    return "small"


def counter():
    total = 0

    def add(step):
        nonlocal total
        total += step  # @closure
        return total

    return add


def price(units):
    result = quote(units)
    order, other = Order(), Order()
    alias = order
    fill(alias, result["count"])
    fill(other, 0)  # @other
    queue = []
    queue.append(0)  # @first
    queue.append(order.count)  # @queued
    queue.append(0)
    settings()
    boxed = queue[1]  # @boxed
    rate = result["rate"]
    rush = result["rush"]
    cells = [1] * 5000
    spoil(cells)
    cell = cells[2500]
    size = band(31)
    add = counter()
    add(2)
    added = add(3)
    print(boxed, rate is None, rush, cell, size, added)
    return boxed


def stamp(duration):
    began = time.time_ns() // 1000  # @clock
    label = f"at {began}"
    doubled = duration * 2
    return label, doubled


def square(n):
    return n * n


def spin(rounds):
    total = 0
    for n in range(rounds):
        total += square(n % 1000)  # @spin
    return total


if __name__ == "__main__":
    if sys.argv[1] == "price":
        price(7)
    elif sys.argv[1] == "stamp":
        stamp(int(sys.argv[2]))
    else:
        print(spin(int(sys.argv[2])))
