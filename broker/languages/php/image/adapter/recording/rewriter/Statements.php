<?php

namespace DebugBroker\Recording;

use PhpParser\Node;
use PhpParser\Node\Expr;
use PhpParser\Node\Stmt;
use PhpParser\NodeFinder;
use PhpParser\ParserFactory;

// Rewrites one function's statements. It adds expressions where it can, since Xdebug stops at each statement.
final class Statements
{
    private const RECORDER = '\DebugBroker\Recording\Recorder';
    private const FRAME = '$__debugBrokerFrame';
    private const ERROR = '$__debugBrokerError';

    private $edits;
    private $sites;
    private $namespace;
    private $class;

    private function __construct(Edits $edits, string $namespace, string $class)
    {
        [$this->edits, $this->namespace, $this->class] = [$edits, $namespace, $class];
    }

    public static function rewrite(string $source, int $file): array
    {
        $tree = (new ParserFactory())->createForHostVersion()->parse($source);
        $top = new self(new Edits($source, $file), '', '');
        $top->begin('<module>', 1, self::RECORDER . "::topLevel($file)");
        $top->sites->isTopLevel = true;
        $top->block($tree, 0);
        $functions = array_map(function (Sites $sites) {
            $described = json_encode($sites->list, JSON_INVALID_UTF8_SUBSTITUTE, 2048);
            return ['head' => $sites->list[0], 'described' => $described, 'references' => $sites->references];
        }, $top->edits->functions);
        return ['code' => base64_encode($top->edits->applied()), 'functions' => $functions];
    }

    private function begin(string $name, int $line, string $frame): int
    {
        $head = ['name' => $name, 'namespace' => $this->namespace, 'line' => $line];
        return array_push(
            $this->edits->functions,
            $this->sites = new Sites($this->edits, $head, $frame, $this->class),
        ) - 1;
    }

    private function declared(Node $node): void
    {
        if ($node instanceof Stmt\ClassLike) {
            foreach ($node->getMethods() as $method) {
                (new self($this->edits, $this->namespace, $node->name->name ?? 'class@anonymous'))->function(
                    $method,
                    [],
                );
            }
        } else {
            (new self($this->edits, $this->namespace, $this->class))->function($node, $this->sites->shared);
        }
    }

    private function function(Node\FunctionLike $node, array $outer): void
    {
        $finder = new NodeFinder();
        // Our variable would be among what this gives.
        $listsVariables =
            $node->stmts &&
            $finder->findFirst($node->stmts, function (Node $inner) {
                return $inner instanceof Node\Name && $inner->toLowerString() === 'get_defined_vars';
            });
        if ($node->stmts === null || $listsVariables) {
            return;
        }
        $own = $node->name->name ?? '{closure}';
        $name = $node instanceof Stmt\ClassMethod ? "$this->class::$own" : $own;
        $index = $this->begin($name, ($node->name ?? $node)->getStartLine(), self::FRAME);
        $this->sites->returnsReference = $node->returnsByRef();
        foreach ($finder->findInstanceOf($node, Node\ClosureUse::class) as $use) {
            $variable = $use->var->name;
            $key = in_array($use, $node->uses ?? [], true) ? $outer[$variable] ?? "global $variable" : null;
            $this->sites->shared += $use->byRef ? [$variable => $key ?? "{$this->edits->file} $index $variable"] : [];
        }
        $entry = implode(
            ', ',
            array_merge(
                [self::FRAME . ' = ' . self::RECORDER . "::enter({$this->edits->file}, $index)"],
                $this->arguments($node, $own),
            ),
        );
        $this->block($node->stmts, 0);
        [$frame, $error, $end] = [self::FRAME, self::ERROR, $node->getEndFilePos()];
        $start = $node->stmts ? $this->openingOf($node->stmts[0]) : $end;
        $exit = "} catch (\\Throwable $error) { throw {$frame}->failed($error); } finally { {$frame}->leave(); }";
        $this->edits->wrap($start, $end, "[$entry]; try { ", $exit);
    }

    // Just after the brace, so that a breakpoint on the first statement stops only once.
    private function openingOf(Stmt $first): int
    {
        $comments = $first->getComments();
        $start = $comments ? $comments[0]->getStartFilePos() : $first->getStartFilePos();
        return strlen(rtrim(substr($this->edits->source, 0, $start)));
    }

    private function arguments(Node\FunctionLike $node, string $name): array
    {
        $code = [];
        $log = function (Expr\Variable $variable, array $site, bool $isCopied) use (&$code) {
            $place = ['path' => "\$$variable->name"] + $this->sites->placeOf($variable);
            $code[] =
                self::FRAME .
                "->argument({$this->sites->addValue('argument', $place + $site, $isCopied)}, {$this->sites->finder(
                    $variable,
                )})";
        };
        if ($node instanceof Stmt\ClassMethod && !$node->isStatic()) {
            $site = $this->sites->addValue('argument', [
                'path' => '$this',
                'position' => 'receiver',
                'new' => $name === '__construct',
            ]);
            $code[] = self::FRAME . "->argument($site, \$this)";
        }
        $expressions = $this->expressions();
        $promoted = [];
        foreach ($node->getParams() as $at => $parameter) {
            $variable = $parameter->var;
            $log($variable, ['position' => $at, 'rest' => $parameter->variadic], !$parameter->byRef);
            $this->sites->references += $parameter->byRef ? [$variable->name => "$name $at"] : [];
            if ($parameter->flags) {
                $place = ['path' => "\$this->$variable->name", 'place' => 'field', 'key' => $variable->name];
                $site = $this->sites->addValue('write', $place + ['source' => ['variable', "\$$variable->name"]]);
                $promoted[] = self::FRAME . "->field($site, '$variable->name', \$this)";
            }
        }
        foreach ($node->uses ?? [] as $use) {
            $use->byRef || $log($use->var, [], true);
        }
        return array_merge($code, $promoted ? [$this->line($node, 0, $expressions, ['computed'])] : [], $promoted);
    }

    private function expressions(): Expressions
    {
        return new Expressions($this->edits, $this->sites, function (Node $node) {
            $this->declared($node);
        });
    }

    // The code that begins a statement.
    private function line(Node $node, int $within, Expressions $expressions, array $source): string
    {
        $used = array_merge(['computed', $source], $expressions->used);
        $site = $this->sites->add('line', ['line' => $node->getStartLine(), 'within' => $within, 'source' => $used]);
        return '[' . implode(', ', array_merge(["{$this->sites->frame}->line($site)"], $expressions->reads)) . ']';
    }

    // Returns the expression's source.
    private function head(Node $statement, Expr $expression, int $within): array
    {
        $source = ($expressions = $this->expressions())->source($expression);
        $line = $this->line($statement, $within, $expressions, $source);
        $this->edits->wrapNode($expression, "{$this->sites->frame}->after($line, (", '))');
        return $source;
    }

    // Puts code around some statements, unless they are within HTML.
    private function precede(array $statements, string $code, string $after = ''): void
    {
        $last = end($statements);
        if (
            $last &&
            !($statements[0] instanceof Stmt\InlineHTML) &&
            strpos(';}', $this->edits->source[$last->getEndFilePos()]) !== false &&
            !($last instanceof Stmt\InlineHTML)
        ) {
            $this->edits->wrap(
                $statements[0]->getStartFilePos(),
                $last->getEndFilePos() + 1,
                "{ $code; ",
                $after ? " $after; }" : ' }',
            );
        }
    }

    private function block(array $statements, int $within): void
    {
        foreach ($statements as $statement) {
            $this->statement($statement, $within);
            $last = $statement instanceof Stmt\If_ ? end($statement->stmts) : null;
            $exits =
                $last instanceof Stmt\Return_ ||
                $last instanceof Stmt\Continue_ ||
                ($last->expr ?? null) instanceof Expr\Throw_;
            $within = $exits ? $statement->getStartLine() : $within;
        }
    }

    private function statement(Stmt $node, int $within): void
    {
        if ($node instanceof Stmt\Function_ || $node instanceof Stmt\ClassLike) {
            $this->declared($node);
        } elseif ($node instanceof Stmt\Expression) {
            $this->head($node, $node->expr instanceof Expr\Throw_ ? $node->expr->expr : $node->expr, $within);
        } elseif ($node instanceof Stmt\Return_ && $node->expr && !$this->sites->returnsReference) {
            $site = $this->sites->addValue('return', ['source' => $this->head($node, $node->expr, $within)]);
            $this->edits->wrapNode($node->expr, "{$this->sites->frame}->returned($site, ", ')');
        } elseif ($node instanceof Stmt\Echo_) {
            $this->head($node, $node->exprs[0], $within);
        } elseif ($node instanceof Stmt\Foreach_) {
            $this->foreach($node, $within);
        } elseif ($node instanceof Stmt\Global_) {
            foreach ($node->vars as $variable) {
                $this->sites->shared += is_string($variable->name) ? [$variable->name => "global $variable->name"] : [];
            }
        } elseif ($node instanceof Stmt\Return_ || $node instanceof Stmt\Break_ || $node instanceof Stmt\Continue_) {
            $this->precede([$node], $this->line($node, $within, $this->expressions(), ['computed']));
        } elseif ($node instanceof Stmt\Unset_) {
            $expressions = $this->expressions();
            $line = $this->line($node, $within, $expressions, ['computed']);
            $changes =
                $node->vars[0] instanceof Expr\ArrayDimFetch
                    ? $expressions->change($node->vars[0]->var, ['computed'])
                    : [];
            $this->precede([$node], $line, implode('', $changes));
        } else {
            $this->compound($node, $within);
        }
    }

    private function compound(Stmt $node, int $within): void
    {
        $this->namespace = $node instanceof Stmt\Namespace_ ? (string) $node->name : $this->namespace;
        $isBranch = isset($node->cond) && !($node instanceof Stmt\Case_);
        if ($node instanceof Stmt\For_) {
            // Each round's line comes with its step, so the test that follows adds none.
            foreach (array_filter([$node->init[0] ?? null, $node->loop[0] ?? ($node->cond[0] ?? null)]) as $part) {
                $this->head($node, $part, $within);
            }
        } elseif ($isBranch) {
            $this->head($node instanceof Stmt\Do_ ? $node->cond : $node, $node->cond, $within);
        }
        $inner = $isBranch ? $node->getStartLine() : $within;
        $this->block($node->stmts ?? [], $inner);
        if ($node instanceof Stmt\Catch_ && $node->var) {
            $expressions = $this->expressions();
            $code = [
                "{$this->sites->frame}->caught(\${$node->var->name})",
                $this->line($node, $within, $expressions, ['computed']),
            ];
            $code = '[' . implode(', ', array_merge($code, $expressions->writes($node->var, ['computed']))) . '];';
            $at = $node->stmts ? $this->openingOf($node->stmts[0]) : $node->getEndFilePos();
            $this->edits->wrap($at, $node->getEndFilePos(), $code, '');
        }
        foreach (
            array_merge(
                $node->elseifs ?? [],
                $node->cases ?? [],
                $node->catches ?? [],
                array_filter([$node->else ?? null, $node->finally ?? null]),
            )
            as $clause
        ) {
            $this->compound($clause, $inner);
        }
    }

    private function foreach(Stmt\Foreach_ $node, int $within): void
    {
        $whole = ($expressions = $this->expressions())->source(
            $node->byRef && !$this->sites->placeOf($node->expr) ? null : $node->expr,
        );
        $item = ['either', ['computed', $whole], ['part', null, $whole]];
        $line = $this->line($node, $within, $expressions, $item);
        // The call that gives the items is made before the first round.
        if (!$node->byRef && !$this->sites->placeOf($node->expr)) {
            $this->edits->wrapNode($node->expr, "{$this->sites->frame}->after($line, (", '))');
        }
        $this->block($node->stmts, $node->getStartLine());
        $key = $node->keyVar ? $expressions->writes($node->keyVar, ['computed', $whole]) : [];
        $this->precede(
            $node->stmts,
            '[' . implode(', ', array_merge([$line], $key, $expressions->writes($node->valueVar, $item))) . ']',
        );
    }
}
