<?php

namespace DebugBroker\Recording;

// Begins calls, and describes each function's sites when it first runs.
final class Recorder
{
    private const LOADING = ['require', 'require_once', 'include', 'include_once'];
    private const COLLECTORS = '/\APHPUnit\\\\.*(DataProvider|TestSuiteBuilder|Util\\\\Test)\z/';

    public static $isOn = false;
    public static $options;
    public static $calls;
    public static $lines;
    // The innermost recorded call.
    public static $current;
    public static $lastError;
    // For each rewritten file, by its number: its home, the words that chose it, and its functions' sites.
    public static $files = [];

    private static $name;
    private static $pid;
    private static $serial = 0;
    private static $nextSite = 1;
    private static $described = '';
    private static $functions = [];
    private static $topLevels = [];

    public static function start(): bool
    {
        self::$options = \json_decode((string) \getenv('DEBUG_BROKER_RECORDING'), true);
        if (self::$isOn = (bool) self::$options) {
            FileStream::register();
            \register_shutdown_function([self::class, 'endScript']);
        }
        return self::$isOn;
    }

    public static function enter(int $file, int $index): Frame
    {
        $frame = new Frame();
        $function = &self::$functions[$file][$index];
        $function = $function ?? self::judge(self::$files[$file], $index);
        $parent = self::$current;
        $home = self::$files[$file]['home'];
        $isChosen = $function['words'] || ($parent && isset($parent->brings[$home]));
        if (!self::$isOn || !$isChosen || (!$parent && self::$files[$file]['skipsLoading'] && self::isLoading())) {
            return $frame;
        }
        if (self::$pid !== \getmypid()) {
            self::beginProcess();
        }
        $frame->base = $function['base'] =
            $function['base'] ?: self::describe(self::$files[$file], $index, $function['words']);
        $frame->serial = ++self::$serial;
        $frame->parent = $parent;
        $frame->brings = ($parent ? $parent->brings : []) + ($function['isNamed'] ? ['' => true, $home => true] : []);
        foreach ($parent ? $function['references'] : [] as $name => $argument) {
            $frame->places[$name] = $parent->passed[$argument] ?? null;
        }
        self::$calls->add($frame->base, $frame->serial, $parent ? $parent->serial : 0, ++$function['runs'], '');
        return self::$current = $frame;
    }

    // A file's own code shares its variables with whatever included it, so its frame is kept here.
    public static function topLevel(int $file): Frame
    {
        if (!isset(self::$topLevels[$file])) {
            self::$topLevels[$file] = self::enter($file, 0);
            self::$topLevels[$file]->isTopLevel = true;
        }
        return self::$topLevels[$file];
    }

    // Nothing tells that an included file has ended, until the code that included it goes on.
    public static function returnTo(?Frame $frame): void
    {
        while (self::$current && self::$current !== $frame && self::$current->isTopLevel && self::isBeneath($frame)) {
            self::$topLevels = \array_filter(self::$topLevels, function (Frame $open) {
                return $open !== self::$current;
            });
            self::$current->leave();
        }
        self::$current = $frame;
    }

    public static function endScript(): void
    {
        $error = \error_get_last();
        $isFatal = $error && $error['type'] & (E_ERROR | E_COMPILE_ERROR | E_PARSE | E_USER_ERROR);
        $isUncaught = $isFatal && \strpos($error['message'], 'Uncaught ') === 0;
        while ($frame = self::$current) {
            if ($isFatal) {
                $frame->unwind(($isUncaught ? self::$lastError : null) ?? \strtok($error['message'], "\n"));
            }
            $frame->leave();
        }
    }

    public static function note(string $text): void
    {
        if (self::$pid !== \getmypid()) {
            self::beginProcess();
        }
        $sites = [['kind' => 'function', 'name' => '', 'file' => '', 'line' => 0], ['kind' => 'note']];
        self::$calls->add(self::append($sites) + 1, 0, 0, 0, $text);
        self::$calls->flush();
    }

    private static function isBeneath(?Frame $frame): bool
    {
        for ($above = self::$current; $above && $above !== $frame; ) {
            $above = $above->parent;
        }
        return $above === $frame;
    }

    // A fork has files of its own.
    private static function beginProcess(): void
    {
        self::$pid = \getmypid();
        self::$name = \sprintf('%s/%d-%d', self::$options['folder'], \microtime(true) * 1e9, self::$pid);
        self::$calls = new EventLog(self::$name . '.calls', self::$options);
        self::$lines = new EventLog(self::$name . '.lines', self::$options);
        self::write(self::$described);
    }

    private static function judge(array $file, int $index): array
    {
        ['head' => $head, 'references' => $references] = $file['functions'][$index];
        $name = '.' . \strtr($head['namespace'] . '\\' . $head['name'], ['\\' => '.', '::' => '.']);
        $named = \array_filter(self::$options['names'], function (string $word) use ($name) {
            return \preg_match('/\.' . \preg_quote(\strtr($word, '\\', '.'), '/') . '(\.\w+)?\z/', $name);
        });
        $words = \array_merge($file['words'], $named);
        return ['words' => $words, 'isNamed' => (bool) $named, 'references' => $references, 'base' => 0, 'runs' => 0];
    }

    private static function describe(array $file, int $index, array $words): int
    {
        $sites = \json_decode($file['functions'][$index]['described']);
        [$sites[0]->file, $sites[0]->words] = [$file['path'], $words];
        return self::append($sites);
    }

    private static function append(array $sites): int
    {
        $line =
            \json_encode(['first' => self::$nextSite, 'sites' => $sites], JSON_INVALID_UTF8_SUBSTITUTE, 2048) . "\n";
        self::$described .= $line;
        self::write($line);
        return (self::$nextSite += \count($sites)) - \count($sites);
    }

    private static function write(string $lines): void
    {
        FileStream::natively(function () use ($lines) {
            \file_put_contents(self::$name . '.sites', $lines, FILE_APPEND);
        }, true);
    }

    private static function isLoading(): bool
    {
        foreach (\debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS) as $frame) {
            if (\preg_match(self::COLLECTORS, $frame['class'] ?? '')) {
                return true;
            }
            // The script itself is included too, by us or by Composer's stand-in for a command.
            if (\in_array($frame['function'], self::LOADING, true)) {
                return !\preg_match('~/recording/start\.php\z|/bin/[^/]+\z~', $frame['file'] ?? '');
            }
        }
        return false;
    }
}
