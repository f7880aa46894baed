<?php

function factorial(int $n): int
{
    if ($n <= 1) {
        return 1;
    }
    $rest = factorial($n - 1);
    return $n * $rest;
}

function twice(int $n): int
{
    return $n * 2;
}

function refuse(int $n): void
{
    throw new RangeException("no $n");
}

function grow(array &$list): void
{
    $list[] = 4;
}

function tangle(): void
{
    $product = factorial(4);
    $doubled = array_map('twice', [1, 2, 3]);
    grow($doubled);
    $caught = false;
    try {
        refuse(7);
    } catch (RangeException $error) {
        $caught = true;
    }
    echo $product, ' ', count($doubled), ' ', $caught ? 'true' : 'false', "\n";
}

tangle();
