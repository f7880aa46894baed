<?php

namespace DebugBroker\Recording;

use PhpParser\Node;

// Text to put into a file. None of it has a line break, so every line keeps its number.
final class Edits
{
    public $source;
    public $file;
    // Each function's sites. The first is the file's own code.
    public $functions = [];

    private $insertions = [];

    public function __construct(string $source, int $file)
    {
        $this->source = $source;
        $this->file = $file;
    }

    // What is wrapped later goes around what was wrapped before.
    public function wrap(int $start, int $end, string $before, string $after): void
    {
        $order = count($this->insertions);
        $this->insertions[] = [$start, 1, -$order, $before];
        $this->insertions[] = [$end, $start === $end ? 2 : 0, $order, $after];
    }

    public function wrapNode(Node $node, string $before, string $after): void
    {
        $this->wrap($node->getStartFilePos(), $node->getEndFilePos() + 1, $before, $after);
    }

    public function textOf(Node $node): string
    {
        $text = substr($this->source, $node->getStartFilePos(), $node->getEndFilePos() + 1 - $node->getStartFilePos());
        return substr(preg_replace('/\s*\n\s*/', '', $text), 0, 80);
    }

    public function applied(): string
    {
        sort($this->insertions);
        [$code, $done] = ['', 0];
        foreach ($this->insertions as [$at, , , $text]) {
            $code .= substr($this->source, $done, $at - $done) . $text;
            $done = $at;
        }
        return $code . substr($this->source, $done);
    }
}
