import sys
import time
from dataclasses import dataclass


@dataclass
class Item:
    name: str
    price: int
    quantity: int


@dataclass
class Address:
    city: str


class Customer:
    def __init__(self, name, address):
        self.name = name
        self.address = address

    def __repr__(self):
        print("getter ran")
        return self.name


@dataclass
class Order:
    id: int
    customer: Customer
    items: list


class Node:
    next = None


def basket():
    return [Item("tea", 4, 2), Item("jam", 3, 1), Item("bun", 2, 5)]


def price(item):
    return item.price * item.quantity  # @price


def total(items):
    subtotal = 0  # @first
    # Each in turn.  # @comment
    for item in items:  # @loop
        cost = price(item)  # @call
        subtotal += cost  # @add
    if subtotal < 0:
        print("negative")  # @never
    return subtotal  # @return


def cart():
    discount = 1
    items = basket()
    amount = total(items)  # @checkout
    print("total", amount - discount)  # @print


def values():
    text = "héllo"
    numbers = [1, 2, 3]
    stock = {"tea": 2}
    order = Order(7, Customer("Ada", Address("Paris")), basket())
    print("values")  # @values


def secrets():
    settings = {"password": "hunter2-made-up", "host": "db.internal"}
    url = "redis://:made-up-pw@cache:6379"
    api_key = "made-up-key-0123456789"
    token_count = 3
    print("secrets")  # @secrets


def big():
    million = list(range(1_000_000))
    huge = "x" * 50_000_000
    cycle = Node()
    cycle.next = cycle
    print("big")  # @big


def many():
    vNN = NN  # @repeat 500
    print("many")  # @many


def descend(depth):
    if depth:
        descend(depth - 1)
    else:
        print("bottom")  # @bottom


def deep():
    sys.setrecursionlimit(20_000)
    descend(10_000)


def hot():
    sum = 0
    for round in range(2000):
        sum += round  # @hot


def spin():
    turns = 0
    print("spinning")
    while True:
        turns += 1  # @spin


def sleep():
    print("sleeping")
    time.sleep(3600)  # @nap


def echo():
    print("got", input())


def exit():
    print("to stdout")
    print("to stderr", file=sys.stderr)
    sys.exit(3)


def explode():
    attempts = 3
    raise LookupError("out of tea")  # @raise


def crash():
    try:
        int("tea")
    except ValueError:
        pass
    explode()


globals()[sys.argv[1]]()
