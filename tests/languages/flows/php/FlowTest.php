<?php

require_once __DIR__ . '/flow.php';

$loaded = band(1);

final class FlowTest extends PHPUnit\Framework\TestCase
{
    private $units;

    private function units()
    {
        return 7;
    }

    protected function setUp(): void
    {
        $this->units = $this->units();
    }

    public function testPrice(): void
    {
        $got = price($this->units);
        $this->assertSame(1, $got); // @assert
    }
}
