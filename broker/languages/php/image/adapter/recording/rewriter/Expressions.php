<?php

namespace DebugBroker\Recording;

use PhpParser\Node;
use PhpParser\Node\Expr;
use PhpParser\Node\Scalar;

// Works out the sources of one statement's values, collects its reads, and puts a write after each assignment.
final class Expressions
{
    private const CONSTANT = ['computed'];
    private const MOST_PARTS = 64;
    private const VARYING = [
        '/\A(time|microtime|hrtime|date|gmdate)\z/' => 'the clock',
        '/\A(rand|mt_rand|random_int|random_bytes|uniqid|array_rand)\z/' => 'chance',
        '/\Agetmypid\z/' => 'the process',
        '/\Aspl_object_(id|hash)\z/' => 'an address',
        '/\Atempnam\z/' => 'a temporary name',
    ];
    private const COPIERS = '/\Aarray_(values|merge|slice|filter|reverse|unique|replace)\z/';
    private const TAKERS = '/\A(array_pop|array_shift|end|reset|current|max|min)\z/';

    // Code to run before the statement, and the sources of what it uses though no value is made from it.
    public $reads = [];
    public $used = [];

    private $edits;
    private $sites;
    private $onFunction;

    // `$onFunction` is given each closure and anonymous class.
    public function __construct(Edits $edits, Sites $sites, callable $onFunction)
    {
        [$this->edits, $this->sites, $this->onFunction] = [$edits, $sites, $onFunction];
    }

    public function source(?Node $node): array
    {
        if (!$node || $node instanceof Expr\ArrowFunction) {
            return self::CONSTANT;
        }
        if ($node instanceof Expr\Closure || $node instanceof Node\Stmt\Class_) {
            ($this->onFunction)($node);
            return self::CONSTANT;
        }
        if ($this->sites->placeOf($node)) {
            [$source, $code] = $this->read($node);
            $this->reads = array_merge($this->reads, $source[0] === 'read' ? [$code] : []);
            return $source;
        }
        return $this->assignment($node) ?? $this->composite($node);
    }

    // The code that logs what has just been stored in the target.
    public function writes(Expr $target, array $source): array
    {
        if ($target instanceof Expr\List_ || $target instanceof Expr\Array_) {
            $writes = [];
            foreach (array_filter($target->items) as $at => $item) {
                $part = ['part', $item->key ? $item->key->value ?? null : $at, $source];
                $writes = array_merge($writes, $this->writes($item->value, $part));
            }
            return $writes;
        }
        $place = $this->sites->placeOf($target);
        if (!$place) {
            return $target instanceof Expr\ArrayDimFetch ? $this->change($target->var, $source) : [];
        }
        $site = $this->sites->addValue('write', $place + ['source' => $source]);
        $code = $this->sites->finder($target, $site, null, true);
        return [isset($place['place']) ? $code : "{$this->sites->frame}->set($site, $code)"];
    }

    public function change(Expr $holder, array $source): array
    {
        if (!$this->sites->placeOf($holder)) {
            return [];
        }
        $place = ['path' => $this->edits->textOf($holder), 'place' => 'whole', 'source' => ['computed', $source]];
        return [
            "{$this->sites->frame}->changed({$this->sites->addValue('write', $place, false)}, {$this->sites->finder(
                $holder,
            )})",
        ];
    }

    private function read(Expr $node): array
    {
        $place = $this->sites->placeOf($node);
        if (!isset($place['place'])) {
            return [['variable', $place['path']], $this->sites->finder($node)];
        }
        $hasHolder = $node instanceof Expr\ArrayDimFetch || Sites::isProperty($node);
        [$of, $holder] = $hasHolder ? $this->read($node->var) : [null, null];
        $this->used[] = $this->source($node->dim ?? null);
        $site = $this->sites->addValue('read', $place + ['of' => $of], false);
        return [['read', $site], $this->sites->finder($node, $site, $holder)];
    }

    private function follow(Expr $node, array $writes): void
    {
        if ($writes) {
            $this->edits->wrapNode($node, "{$this->sites->frame}->then((", '), ' . implode(', ', $writes) . ')');
        }
    }

    private function assignment(Node $node): ?array
    {
        $isStep =
            $node instanceof Expr\PreInc ||
            $node instanceof Expr\PreDec ||
            $node instanceof Expr\PostInc ||
            $node instanceof Expr\PostDec;
        if ($node instanceof Expr\Assign || $node instanceof Expr\AssignRef) {
            $source = $this->source($node->expr);
        } elseif ($node instanceof Expr\AssignOp || $isStep) {
            $kind = $node instanceof Expr\AssignOp\Coalesce ? 'either' : 'computed';
            $source = [$kind, $this->source($node->var), $this->source($node->expr ?? null)];
        } else {
            return null;
        }
        $this->follow($node, $this->writes($node->var, $source));
        return $source;
    }

    private function composite(Node $node): array
    {
        if ($node instanceof Expr\CallLike) {
            return $node->isFirstClassCallable() ? self::CONSTANT : $this->call($node);
        }
        if ($node instanceof Expr\Ternary) {
            $condition = $this->used[] = $this->source($node->cond);
            return ['either', $node->if ? $this->source($node->if) : $condition, $this->source($node->else)];
        }
        if ($node instanceof Expr\BinaryOp\Coalesce) {
            return ['either', $this->source($node->left), $this->source($node->right)];
        }
        if ($node instanceof Expr\Array_) {
            return $this->literal($node);
        }
        if ($node instanceof Expr\Yield_ && $node->value) {
            $site = $this->sites->addValue('yield', ['source' => ($this->used[] = $this->source($node->value))]);
            $this->sites->returnsReference ||
                $this->edits->wrapNode($node->value, "{$this->sites->frame}->yielded($site, ", ')');
            return self::CONSTANT;
        }
        if (Sites::isProperty($node) || $node instanceof Expr\ArrayDimFetch) {
            $key = $node->dim->value ?? ($node->name->name ?? null);
            $this->used[] = $this->source($node->dim ?? null);
            return ['part', is_scalar($key) ? $key : null, $this->source($node->var)];
        }
        $parts = [];
        foreach ($node->getSubNodeNames() as $name) {
            foreach (is_array($node->$name) ? $node->$name : [$node->$name] as $child) {
                $parts[] = $child instanceof Node ? $this->source($child) : self::CONSTANT;
            }
        }
        $isChoice =
            $node instanceof Expr\Match_ || $node instanceof Node\MatchArm || $node instanceof Expr\ErrorSuppress;
        return array_merge(
            [$isChoice ? 'either' : 'computed'],
            array_filter($parts, function (array $part) {
                return $part !== self::CONSTANT;
            }),
        );
    }

    private function literal(Expr\Array_ $node): array
    {
        [$parts, $others] = [[], []];
        foreach (array_slice(array_filter($node->items), 0, self::MOST_PARTS) as $at => $item) {
            $this->used[] = $this->source($item->key);
            $isKnown = $item->key instanceof Scalar\String_ || $item->key instanceof Scalar\Int_;
            $key = $isKnown ? $item->key->value : ($item->key || $others ? '*' : $at);
            if ($item->unpack) {
                $others[] = ['items', $this->source($item->value)];
            } else {
                $parts[$key] = ['either', $parts[$key] ?? self::CONSTANT, $this->source($item->value)];
            }
        }
        return array_merge(['new', (object) $parts], $others);
    }

    private function call(Expr\CallLike $node): array
    {
        $callee = $node instanceof Expr\New_ ? $node->class : $node->name;
        $name =
            $callee instanceof Node\Name
                ? $callee->getLast()
                : ($callee instanceof Node\Identifier
                    ? $callee->name
                    : '');
        $site = ['name' => $name, 'arguments' => [], 'keywords' => new \stdClass()];
        $site['receiver'] = isset($node->var) ? $this->source($node->var) : ($name ? null : $this->source($callee));
        $builtIn = $node instanceof Expr\FuncCall && function_exists($name) ? new \ReflectionFunction($name) : null;
        // PHP prints the code that `assert` is given, so nothing may be put in it.
        foreach ($builtIn && $name === 'assert' ? [] : $node->getArgs() as $at => $argument) {
            $source = $this->source($argument->value);
            if ($argument->unpack) {
                $site['rest'] = $source;
            } elseif ($argument->name) {
                $site['keywords']->{$argument->name->name} = $source;
            } else {
                $site['arguments'][] = $source;
            }
            if (!$builtIn && $this->sites->placeOf($argument->value)) {
                $this->reads[] = "{$this->sites->frame}->pass('$name $at', {$this->sites->finder($argument->value)})";
            }
        }
        $called = ['call', $this->sites->add('call', $site)];
        if ($node instanceof Expr\New_) {
            $isNow = !$node->getArgs() && in_array($name, ['DateTime', 'DateTimeImmutable'], true);
            return array_merge(['new', new \stdClass(), $called], $isNow ? [['varying', 'the clock']] : []);
        }
        return $builtIn ? $this->builtIn($node, $builtIn, $called, $site['arguments']) : $called;
    }

    private function builtIn(Expr\FuncCall $node, \ReflectionFunction $function, array $called, array $given): array
    {
        $writes = [];
        foreach (array_slice($function->getParameters(), 0, count($given)) as $at => $parameter) {
            $target = $node->getArgs()[$at]->value;
            if ($function->name === 'array_push' && count($given) === 2 && !$at) {
                $writes = $this->writes(new Expr\ArrayDimFetch($target, null, $target->getAttributes()), $given[1]);
            } elseif ($parameter->isPassedByReference()) {
                $writes = array_merge(
                    $writes,
                    $at ? $this->writes($target, ['computed', $called]) : $this->change($target, $called),
                );
            }
        }
        $this->follow($node, $writes);
        foreach (self::VARYING as $pattern => $cause) {
            if (preg_match($pattern, $function->name)) {
                return ['computed', $called, ['varying', $cause]];
            }
        }
        if (preg_match(self::COPIERS, $function->name)) {
            return array_merge(
                ['new', new \stdClass(), $called],
                array_map(function (array $source) {
                    return ['items', $source];
                }, $given),
            );
        }
        return $given && preg_match(self::TAKERS, $function->name)
            ? ['either', $called, ['part', null, $given[0]]]
            : $called;
    }
}
