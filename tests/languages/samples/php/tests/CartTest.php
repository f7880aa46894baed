<?php

namespace Shop;

use PHPUnit\Framework\TestCase;

require_once __DIR__ . '/../src/cart.php';

final class CartTest extends TestCase
{
    public function testPasses(): void
    {
        $expected = 21;
        $this->assertSame($expected, total(items())); // @passing
    }

    public function testFails(): void
    {
        $actual = 20;
        $this->assertSame(21, $actual); // @failing
    }
}
