<?php

namespace Shop;

final class Item
{
    public function __construct(public string $name, public int $price, public int $quantity)
    {
    }
}

function items(): array
{
    return [new Item('tea', 4, 2), new Item('jam', 3, 1), new Item('bun', 2, 5)];
}

function price(Item $item): int
{
    return $item->price * $item->quantity; // @price
}

function total(array $items): int
{
    $subtotal = 0; // @first
    // Every item counts. // @comment
    foreach ($items as $item) { // @loop
        $cost = price($item); // @call
        $subtotal += $cost; // @add
    }
    if ($subtotal < 0) {
        echo "negative\n"; // @never
    }
    return $subtotal; // @return
}
