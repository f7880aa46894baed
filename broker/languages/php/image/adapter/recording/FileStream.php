<?php

namespace DebugBroker\Recording;

// Stands in for PHP's own file stream, which is the only way to change a file as it is included.
// Everything else is passed on. PHP chooses these methods' names.
final class FileStream
{
    private const FOR_INCLUDE = 128;

    private static $isNative = false;

    public $context;
    private $handle;

    public static function register(): void
    {
        \stream_wrapper_unregister('file');
        \stream_wrapper_register('file', self::class);
    }

    // A quiet failure reaches no error handler of the program's.
    public static function natively(callable $work, bool $isQuiet = false)
    {
        [$wasNative, self::$isNative] = [self::$isNative, true];
        $isQuiet &&
            \set_error_handler(function () {
                return true;
            });
        $wasNative || \stream_wrapper_restore('file');
        try {
            return $work();
        } finally {
            $isQuiet && \restore_error_handler();
            $wasNative || self::register();
            self::$isNative = $wasNative;
        }
    }

    public function stream_open(string $path, string $mode, int $options, ?string &$opened): bool
    {
        return self::natively(function () use ($path, $mode, $options, &$opened) {
            $real = $options & self::FOR_INCLUDE ? \realpath($path) : false;
            if ($real && \is_file($real) && ($code = Loader::rewritten($opened = $real)) !== null) {
                \fwrite($this->handle = \fopen('php://memory', 'w+b'), $code);
                return \rewind($this->handle);
            }
            return (bool) ($this->handle = \fopen($path, $mode, (bool) ($options & STREAM_USE_PATH), $this->context));
        }, true);
    }

    public function stream_read(int $count)
    {
        return \fread($this->handle, $count);
    }

    public function stream_write(string $data)
    {
        return \fwrite($this->handle, $data);
    }

    public function stream_eof(): bool
    {
        return \feof($this->handle);
    }

    public function stream_tell()
    {
        return \ftell($this->handle);
    }

    public function stream_seek(int $offset, int $whence): bool
    {
        return \fseek($this->handle, $offset, $whence) === 0;
    }

    public function stream_flush(): bool
    {
        return \fflush($this->handle);
    }

    public function stream_truncate(int $size): bool
    {
        return \ftruncate($this->handle, $size);
    }

    // PHP asks with 0 whether locks are supported.
    public function stream_lock(int $operation): bool
    {
        return !$operation || \flock($this->handle, $operation);
    }

    public function stream_stat()
    {
        return \fstat($this->handle);
    }

    public function stream_cast()
    {
        return $this->handle;
    }

    public function stream_set_option(int $option, int $value): bool
    {
        return $option === STREAM_OPTION_BLOCKING && \stream_set_blocking($this->handle, (bool) $value);
    }

    public function stream_close(): void
    {
        \fclose($this->handle);
    }

    public function stream_metadata(string $path, int $option, $value): bool
    {
        $change = [STREAM_META_TOUCH => 'touch', STREAM_META_ACCESS => 'chmod'][$option] ?? null;
        $isOwner = $option === STREAM_META_OWNER || $option === STREAM_META_OWNER_NAME;
        return self::pass($change ?? ($isOwner ? 'chown' : 'chgrp'), $path, ...(array) $value);
    }

    public function url_stat(string $path, int $flags)
    {
        return self::natively(function () use ($path, $flags) {
            return $flags & STREAM_URL_STAT_LINK ? \lstat($path) : \stat($path);
        }, true);
    }

    public function dir_opendir(string $path): bool
    {
        return (bool) ($this->handle = self::natively(function () use ($path) {
            return \opendir($path);
        }, true));
    }

    public function dir_readdir()
    {
        return \readdir($this->handle);
    }

    public function dir_rewinddir(): bool
    {
        \rewinddir($this->handle);
        return true;
    }

    public function dir_closedir(): bool
    {
        \closedir($this->handle);
        return true;
    }

    public function mkdir(string $path, int $mode, int $options): bool
    {
        return self::pass('mkdir', $path, $mode, (bool) ($options & STREAM_MKDIR_RECURSIVE));
    }

    public function rmdir(string $path): bool
    {
        return self::pass('rmdir', $path);
    }

    public function rename(string $from, string $to): bool
    {
        return self::pass('rename', $from, $to);
    }

    public function unlink(string $path): bool
    {
        return self::pass('unlink', $path);
    }

    private static function pass(string $function, ...$arguments): bool
    {
        return self::natively(function () use ($function, $arguments) {
            return $function(...$arguments);
        });
    }
}
