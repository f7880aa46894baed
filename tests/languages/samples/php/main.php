<?php

namespace Shop;

require __DIR__ . '/src/cart.php';

final class Address
{
    public function __construct(public string $city)
    {
    }
}

final class Customer
{
    public string $title {
        get => $this->__toString();
    }

    public function __construct(private string $name, protected Address $address)
    {
    }

    public function __toString(): string
    {
        echo "getter ran\n";
        return $this->name;
    }

    public function __get(string $name): string
    {
        return $this->__toString();
    }

    public function __debugInfo(): array
    {
        return [$this->__toString()];
    }
}

final class Order
{
    public function __construct(public int $id, public Customer $customer, public array $items)
    {
    }
}

final class Node
{
    public ?Node $next = null;
}

function checkout(): void
{
    $discount = 1;
    $items = items();
    $amount = total($items); // @checkout
    echo 'total ', $amount - $discount, "\n"; // @print
}

function values(): void
{
    $text = 'héllo';
    $numbers = [1, 2, 3];
    $stock = ['tea' => 2];
    $order = new Order(7, new Customer('Ada', new Address('Paris')), items());
    echo "values\n"; // @values
}

function secrets(): void
{
    $settings = ['password' => 'hunter2-made-up', 'host' => 'db.internal'];
    $url = 'redis://:made-up-pw@cache:6379';
    $api_key = 'made-up-key-0123456789';
    $token_count = 3;
    echo "secrets\n"; // @secrets
}

function big(): void
{
    $million = range(0, 999_999);
    $huge = str_repeat('x', 50_000_000);
    $cycle = new Node();
    $cycle->next = $cycle;
    echo "big\n"; // @big
}

function many(): void
{
    $vNN = NN; // @repeat 500
    echo "many\n"; // @many
}

function descend(int $depth): void
{
    if ($depth === 0) {
        echo "bottom\n"; // @bottom
        return;
    }
    descend($depth - 1);
}

function hot(): void
{
    $sum = 0;
    for ($round = 0; $round < 2000; $round++) {
        $sum += $round; // @hot
    }
}

function spin(): void
{
    $turns = 0;
    echo "spinning\n";
    while (true) {
        $turns += 1; // @spin
    }
}

function nap(): void
{
    echo "sleeping\n";
    sleep(3600); // @nap
}

function leave(): void
{
    echo "to stdout\n";
    fwrite(STDERR, "to stderr\n");
    exit(3);
}

function explode(): void
{
    $attempts = 3;
    throw new \RuntimeException('out of tea'); // @raise
}

function crash(): void
{
    try {
        throw new \LogicException('caught');
    } catch (\LogicException) {
        explode();
    }
}

match ($argv[1]) {
    'cart' => checkout(),
    'values' => values(),
    'secrets' => secrets(),
    'big' => big(),
    'many' => many(),
    'deep' => descend(10000),
    'hot' => hot(),
    'spin' => spin(),
    'sleep' => nap(),
    'echo' => print('got ' . fgets(STDIN)),
    'exit' => leave(),
    'crash' => crash(),
};
