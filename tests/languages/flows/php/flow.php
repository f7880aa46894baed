<?php

$calls = 0;

class Order
{
    public $count;
    public $notes = [];

    public function __construct()
    {
        $this->count = -1; // @blank
    }
}

function settings()
{
    $offset = 0; // @unrelated
    $verbose = true;
    $proxy = null;
    return [$offset, $verbose, $proxy];
}

function boxes($units, $size)
{
    return intdiv($units, $size); // @divide
}

function lookup($table, $code)
{
    return $table[$code] ?? null; // @lookup
}

function quote($units)
{
    $count = boxes($units, 12); // @count
    $rate = lookup(['EU' => 4], 'eu');
    $days = strlen('abc');
    $rush = $days < 5; // @compare
    return ['count' => $count, 'rate' => $rate, 'rush' => $rush];
}

function fill($target, $amount)
{
    global $calls;
    $calls += 1; // @global
    $target->count = $amount; // @fill
}

function spoil(&$row)
{
    $row[2500] = -777; // @spoil
}

function band($kilos)
{
    if ($kilos > 2) { // @branch
        return 'medium'; // @medium
    }
    return 'small';
}

function counter()
{
    $total = 0;
    return function ($step) use (&$total) {
        $total += $step; // @closure
        return $total;
    };
}

function price($units)
{
    $result = quote($units);
    [$order, $other] = [new Order(), new Order()];
    $alias = $order;
    fill($alias, $result['count']);
    fill($other, 0); // @other
    $queue = [];
    $queue[] = 0; // @first
    $queue[] = $order->count; // @queued
    $queue[] = 0;
    settings();
    $boxed = $queue[1]; // @boxed
    $rate = $result['rate'];
    $rush = $result['rush'];
    $cells = array_fill(0, 5000, 1);
    spoil($cells);
    $cell = $cells[2500];
    $size = band(31);
    $add = counter();
    $add(2);
    $added = $add(3);
    echo json_encode([$boxed, $rate, $rush, $cell, $size, $added]), "\n";
    return $boxed;
}

function stamp($duration)
{
    $began = hrtime(true); // @clock
    $label = "at $began";
    $doubled = $duration * 2;
    return [$label, $doubled];
}

function square($n)
{
    return $n * $n;
}

function spin($rounds)
{
    $total = 0;
    for ($n = 0; $n < $rounds; $n++) {
        $total += square($n % 1000); // @spin
    }
    return $total;
}

if (realpath($_SERVER['SCRIPT_FILENAME']) === __FILE__) {
    if ($argv[1] === 'price') {
        price(7);
    } elseif ($argv[1] === 'stamp') {
        stamp((int) $argv[2]);
    } else {
        echo spin((int) $argv[2]), "\n";
    }
}
