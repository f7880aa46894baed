<?php

namespace DebugBroker\Recording;

use PhpParser\Node;
use PhpParser\Node\Expr;
use PhpParser\Node\Scalar;

// One function's sites, and the code that finds what a path such as $this->items[$n] leads to.
// That code reads only stored state, so the program's own expressions stay as they are.
final class Sites
{
    public $list;
    // The expression that gives the function's Frame.
    public $frame;
    // For each variable that is not the call's own, its key.
    public $shared = [];
    public $isTopLevel = false;
    public $returnsReference = false;
    // For each parameter that is a reference, how callers know it.
    public $references = [];

    private $edits;
    private $class;

    public function __construct(Edits $edits, array $head, string $frame, string $class)
    {
        $this->list = [['kind' => 'function'] + $head, ['kind' => 'raise'], ['kind' => 'unwind'], ['kind' => 'return']];
        [$this->edits, $this->frame, $this->class] = [$edits, $frame, $class];
    }

    public function add(string $kind, array $site): int
    {
        return array_push($this->list, ['kind' => $kind] + $site) - 1;
    }

    // Its twin is for arrays, which are copied wherever they go.
    public function addValue(string $kind, array $site, bool $isCopied = true): int
    {
        $index = $this->add($kind, $site);
        $this->add($kind, ($isCopied ? ['copy' => true, 'new' => true] : []) + $site);
        return $index;
    }

    // Null if only running the program would find it.
    public function placeOf(Node $node): ?array
    {
        $path = ['path' => $this->edits->textOf($node)];
        if ($key = $this->keyOf($node)) {
            return $path + ['place' => 'field', 'key' => $key];
        }
        if ($node instanceof Expr\Variable) {
            return is_string($node->name) ? $path : null;
        }
        if (self::isProperty($node) && $node->name instanceof Node\Identifier && $this->placeOf($node->var)) {
            return $path + ['place' => 'field', 'key' => $node->name->name];
        }
        $isItem =
            $node instanceof Expr\ArrayDimFetch &&
            $this->placeOf($node->var) &&
            (!$node->dim || $this->key($node->dim));
        return $isItem ? ['path' => $this->edits->textOf($node->var), 'place' => 'item'] : null;
    }

    // Code that finds the place, and logs it at that site unless that is 0. `$holder` is the code for its holder.
    public function finder(Expr $node, int $site = 0, ?string $holder = null, bool $isWrite = false): string
    {
        if ($key = $this->keyOf($node)) {
            return "$this->frame->shared($site, " . self::quoted($key) . ", {$this->edits->textOf($node)} ?? null)";
        }
        if ($node instanceof Expr\Variable) {
            return "$this->frame->variable('$node->name', \$$node->name ?? null)";
        }
        $holder = $holder ?? $this->finder($node->var);
        if (self::isProperty($node)) {
            return "$this->frame->field($site, '$node->name', $holder)";
        }
        $key = $node->dim ? $this->key($node->dim) : 'null';
        return "$this->frame->item($site, " . ($isWrite || !$node->dim ? 'true' : 'false') . ", $key, $holder)";
    }

    public static function isProperty(Node $node): bool
    {
        return $node instanceof Expr\PropertyFetch || $node instanceof Expr\NullsafePropertyFetch;
    }

    private static function quoted(string $text): string
    {
        return '"' . addcslashes($text, "\0..\37\"\\$") . '"';
    }

    private function key(Expr $node): ?string
    {
        if ($node instanceof Scalar\Int_ || $node instanceof Scalar\String_) {
            return is_int($node->value) ? "($node->value)" : self::quoted($node->value);
        }
        return $this->placeOf($node) ? $this->finder($node) : null;
    }

    private function keyOf(Node $node): ?string
    {
        if ($node instanceof Expr\Variable && is_string($node->name)) {
            return $this->isTopLevel && $node->name !== 'this'
                ? "global $node->name"
                : $this->shared[$node->name] ?? null;
        }
        // Naming another class could load it early.
        $isOwn =
            $node instanceof Expr\StaticPropertyFetch &&
            $node->class instanceof Node\Name &&
            in_array($node->class->toLowerString(), ['self', 'static'], true);
        return $isOwn && $this->class && $node->name instanceof Node\Identifier ? "$this->class::$node->name" : null;
    }
}
