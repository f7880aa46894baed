<?php
// The bridge loads this into a stopped program. It describes values from what they store, and so runs no
// __get, __toString, __debugInfo or property hook. It keeps to PHP 7.4, for projects' own images.

namespace DebugBroker;

final class Inspector
{
    private const LONGEST_TEXT = 2000;
    private const NOT_LOCALS = [
        '_GET', '_POST', '_COOKIE', '_FILES', '_SERVER', '_ENV', '_REQUEST', '_SESSION', 'GLOBALS', 'argc',
        '__debugBrokerFrame', '__debugBrokerError',
    ];
    // Built-in classes that keep their state outside properties, and the method of theirs that gives it.
    private const NATIVE_STATE = [
        'ArrayObject' => 'getArrayCopy',
        'ArrayIterator' => 'getArrayCopy',
        'SplFixedArray' => 'toArray',
        'SplDoublyLinkedList' => '__debugInfo',
        'SplHeap' => '__debugInfo',
        'SplPriorityQueue' => '__debugInfo',
        'SplObjectStorage' => '__debugInfo',
        'SplFileInfo' => '__debugInfo',
    ];

    // Code that the bridge runs in the program's frames hands over its outcome through these.
    public static $held;
    public static $error;
    public static $code;

    // By reference number: an array or an object, and whether its keys are names of variables.
    private static $opened = [];
    private static $references = [];
    private static $signals;

    public static function call(string $method, ...$arguments): string
    {
        // Reading a program that is near its limit must not end it.
        $limit = ini_set('memory_limit', '-1');
        $answer = self::json(self::$method(...$arguments));
        ini_set('memory_limit', $limit);
        return $answer;
    }

    // json_encode gives nothing once the memory limit has been hit. The bridge takes control characters.
    private static function json($value): string
    {
        if (is_string($value)) {
            return '"' . addcslashes($value, '"\\') . '"';
        }
        if (!is_array($value)) {
            return strtolower(var_export($value, true));
        }
        $isList = !$value || array_key_first($value) === 0;
        $members = [];
        foreach ($value as $key => $member) {
            $members[] = ($isList ? '' : "\"$key\":") . self::json($member);
        }
        return sprintf($isList ? '[%s]' : '{%s}', implode(',', $members));
    }

    private static function isBuiltIn(string $name): bool
    {
        $parts = preg_split('/->|::/', $name);
        if (count($parts) === 1) {
            return function_exists($name) && (new \ReflectionFunction($name))->isInternal();
        }
        return class_exists($parts[0], false) && method_exists($parts[0], $parts[1])
            && (new \ReflectionMethod($parts[0], $parts[1]))->isInternal();
    }

    private static function ancestors(string $class): array
    {
        // Xdebug gives an anonymous class as `Parent@anonymous`.
        $class = explode('@', $class)[0];
        $names = array_values((class_parents($class, false) ?: []) + (class_implements($class, false) ?: []));
        return array_map('strtolower', array_merge([$class], $names));
    }

    private static function held()
    {
        [$value, self::$held] = [self::$held, null];
        return $value;
    }

    private static function forget(): void
    {
        self::$opened = self::$references = [];
    }

    private static function scopes(): array
    {
        $locals = array_diff_key(self::held(), array_flip(self::NOT_LOCALS));
        if (($locals['argv'] ?? 0) === ($_SERVER['argv'] ?? null)) {
            unset($locals['argv']);
        }
        $globals = array_diff_key($GLOBALS, ['GLOBALS' => 0]);
        $scopes = [];
        foreach (['locals' => $locals, 'globals' => $globals] as $name => $all) {
            $scopes[] = [
                'name' => ucfirst($name),
                'presentationHint' => $name,
                'variablesReference' => array_push(self::$opened, [$all, true]),
                'namedVariables' => count($all),
            ];
        }
        return $scopes;
    }

    private static function children(int $reference, int $start, ?int $count, ?string $wanted): array
    {
        [$value, $isScope] = self::$opened[$reference - 1] ?? [[], false];
        [$members, $areKeys] = is_array($value) ? [$value, !$isScope] : self::membersOf($value);
        if ($wanted !== null) {
            $key = preg_replace(['/^\[([\'"]?)(.*)\1\]$/s', '/^\$/'], ['$2', ''], $wanted);
            $members = array_key_exists($key, $members) ? [$key => $members[$key]] : [];
        }
        $children = [];
        foreach (array_slice($members, $start, $count, true) as $key => $member) {
            $index = '[' . (is_int($key) ? $key : self::quote(substr($key, 0, self::LONGEST_TEXT))) . ']';
            $name = $areKeys ? $index : ($isScope ? '$' : '') . $key;
            $children[] = ['name' => $name] + self::describe($member);
        }
        return $children;
    }

    private static function prepare(string $preamble, string $code): void
    {
        $code = rtrim($code, "; \t\r\n");
        self::$code = "$preamble return $code\n;";
        try {
            if (function_exists('token_get_all')) {
                token_get_all("<?php return ($code\n);", TOKEN_PARSE);
            }
        } catch (\ParseError $notAnExpression) {
            self::$code = "$preamble $code\n;";
        }
        if (function_exists('pcntl_signal')) {
            self::$signals = [pcntl_signal_get_handler(SIGURG), pcntl_async_signals(true)];
            pcntl_signal(SIGURG, static function () {
                throw new \Error('the evaluation was interrupted');
            }, false);
        }
        // PHP would only warn of a misspelt name, and go on with null.
        set_error_handler(static function (int $level, string $message, string $file) {
            $isOurs = strpos($file, 'xdebug://') === 0;
            if ($isOurs && preg_match('/^Undefined (variable|property)/', $message)) {
                throw new \Error($message);
            }
        });
    }

    private static function finish(): array
    {
        restore_error_handler();
        if (self::$signals) {
            pcntl_signal(SIGURG, self::$signals[0]);
            pcntl_async_signals(self::$signals[1]);
        }
        [$error, self::$error, self::$signals] = [self::$error, null, null];
        $value = self::held();
        if ($error) {
            return ['error' => self::classOf($error) . ': ' . $error->getMessage()];
        }
        return self::describe($value);
    }

    private static function describe($value): array
    {
        if (is_array($value)) {
            $isList = PHP_VERSION_ID >= 80100 ? array_is_list($value) : $value === array_values($value);
            return [
                'value' => $value ? 'array(' . count($value) . ')' : '[]',
                'type' => 'array',
                'variablesReference' => $value ? array_push(self::$opened, [$value, false]) : 0,
                ($isList ? 'indexedVariables' : 'namedVariables') => count($value),
            ];
        }
        $declared = ['integer' => 'int', 'double' => 'float', 'boolean' => 'bool', 'NULL' => 'null'];
        $type = is_object($value) ? self::classOf($value) : $declared[gettype($value)] ?? gettype($value);
        $text = self::textOf($value);
        $size = $text === null ? count(self::membersOf($value)[0]) : 0;
        if (!$size) {
            return ['value' => $text ?? "$type {}", 'type' => $type, 'variablesReference' => 0];
        }
        // One number for one object, which is how a cycle shows.
        $id = self::$references[spl_object_id($value)] ??= array_push(self::$opened, [$value, false]);
        return ['value' => $type, 'type' => $type, 'variablesReference' => $id, 'namedVariables' => $size];
    }

    // Null for an object that is best shown by its members.
    private static function textOf($value): ?string
    {
        if (is_string($value)) {
            $cut = strlen($value) > self::LONGEST_TEXT ? '… (' . strlen($value) . ' bytes)' : '';
            return self::quote(substr($value, 0, self::LONGEST_TEXT)) . $cut;
        }
        if ($value === null || is_scalar($value)) {
            return $value === null ? 'null' : var_export($value, true);
        }
        if (!is_object($value)) {
            return 'resource(' . get_resource_type($value) . ')';
        }
        if ($value instanceof \UnitEnum) {
            return self::classOf($value) . '::' . $value->name;
        }
        if ($value instanceof \Closure) {
            $function = new \ReflectionFunction($value);
            $place = basename((string) $function->getFileName()) . ':' . $function->getStartLine();
            return 'Closure(' . ($function->isInternal() ? $function->getName() : $place) . ')';
        }
        if ($value instanceof \DateTimeInterface && isset(((array) $value)['date'])) {
            return self::classOf($value) . '(' . date_format($value, 'Y-m-d H:i:s.u e') . ')';
        }
        return null;
    }

    // An object's members by name, and whether the names are an array's keys.
    private static function membersOf(object $object): array
    {
        $stored = get_mangled_object_vars($object);
        foreach (self::NATIVE_STATE as $class => $method) {
            if ($object instanceof $class && method_exists($class, $method)) {
                $state = (new \ReflectionMethod($class, $method))->invoke($object);
                if ($method !== '__debugInfo' && !$stored) {
                    return [$state, true];
                }
                $stored += $method === '__debugInfo' ? $state : ['storage' => $state];
            }
        }
        if ($object instanceof \DateTimeZone || $object instanceof \DateInterval) {
            $stored = (array) $object;
        }
        $members = [];
        foreach (array_reverse($stored, true) as $key => $member) {
            $parts = explode("\0", (string) $key);
            $name = end($parts);
            // A parent's private property may have the name of the child's.
            $members[array_key_exists($name, $members) ? "$parts[1]::$name" : $name] = $member;
        }
        return [array_reverse($members, true), false];
    }

    private static function classOf(object $object): string
    {
        return explode("\0", get_class($object))[0];
    }

    private static function quote(string $text): string
    {
        $named = ["\n" => '\n', "\r" => '\r', "\t" => '\t', '"' => '\"', '\\' => '\\\\'];
        // Whole UTF-8 sequences are matched so that they are kept.
        $pattern = '/[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}'
            . '|[^ !#-\[\]-~]/';
        return '"' . preg_replace_callback($pattern, static function (array $found) use ($named) {
            return strlen($found[0]) > 1 ? $found[0] : $named[$found[0]] ?? sprintf('\x%02x', ord($found[0]));
        }, $text) . '"';
    }
}
