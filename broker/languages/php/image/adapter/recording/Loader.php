<?php

namespace DebugBroker\Recording;

// Decides which files are recorded, and gets them rewritten. The parser runs in a process of its own, so that
// it takes none of the program's memory and meets no other version of itself.
final class Loader
{
    private static $rewriter;
    private static $pipes;
    private static $pid;

    public static function isChosen(string $path): bool
    {
        return self::judge($path) !== null;
    }

    // Null if the file is to run as it is.
    public static function rewritten(string $path): ?string
    {
        if (!Recorder::$isOn || !($file = self::judge($path)) || !($source = \file_get_contents($path))) {
            return null;
        }
        $kept = \getenv('HOME') . '/.cache/runs/recorder/' . \sha1("$path\0$source");
        $answer = \json_decode((string) (\file_get_contents($kept) ?: self::ask($path, $kept)), true);
        if (!isset($answer['code'])) {
            Recorder::note(\basename($path) . ' is not recorded: ' . ($answer['error'] ?? 'it could not be rewritten'));
            return null;
        }
        Recorder::$files[\crc32($path)] = $file + ['path' => $path, 'functions' => $answer['functions']];
        return \base64_decode($answer['code']);
    }

    private static function judge(string $path): ?array
    {
        $options = Recorder::$options;
        $isOwn = \strpos($path, "{$options['root']}/") === 0 && \strpos($path, '/vendor/') === false;
        $package = \preg_match('~/vendor/([^/]+/[^/]+)/~', $path, $found) ? $found[1] : null;
        $named = \array_keys(
            \array_filter($options['paths'], function (string $folder) use ($path) {
                return \strpos("$path/", "$folder/") === 0;
            }),
        );
        $packages = \array_intersect($options['names'], [$package, \basename((string) $package)]);
        $words = \array_merge(\array_map('strval', $named), $packages, $isOwn && $options['workspace'] ? ['*'] : []);
        if (!$words && !($isOwn && $options['names'])) {
            return null;
        }
        return [
            'home' => $package ?? '',
            'words' => $words,
            'skipsLoading' => !$isOwn || ($options['tests'] && !$named),
        ];
    }

    private static function ask(string $path, string $kept): string
    {
        if (self::$pid !== \getmypid()) {
            $command = [
                PHP_BINARY,
                '-d',
                'memory_limit=-1',
                '-d',
                'auto_prepend_file=',
                __DIR__ . '/rewriter/serve.php',
            ];
            $streams = [['pipe', 'r'], ['pipe', 'w'], ['file', '/dev/null', 'w']];
            self::$rewriter = \proc_open($command, $streams, self::$pipes, null, ['XDEBUG_MODE' => 'off'] + \getenv());
            self::$pid = \getmypid();
        }
        if (!self::$rewriter) {
            return '';
        }
        \fwrite(self::$pipes[0], \base64_encode("$path\0$kept") . "\n");
        return (string) \fgets(self::$pipes[1]);
    }
}
