<?php
// Reads a file's path and a place to keep the answer from each line of stdin, and answers on stdout.

namespace DebugBroker\Recording;

require dirname(__DIR__, 2) . '/PhpParser/autoload.php';
require __DIR__ . '/Edits.php';
require __DIR__ . '/Sites.php';
require __DIR__ . '/Expressions.php';
require __DIR__ . '/Statements.php';

while ($line = fgets(STDIN)) {
    [$path, $kept] = explode("\0", base64_decode($line));
    try {
        $answer = Statements::rewrite(file_get_contents($path), crc32($path));
    } catch (\Throwable $error) {
        $answer = ['error' => $error->getMessage()];
    }
    $text = json_encode($answer, JSON_INVALID_UTF8_SUBSTITUTE) . "\n";
    @mkdir(dirname($kept), 0777, true);
    @file_put_contents($draft = $kept . getmypid(), $text) && rename($draft, $kept);
    echo $text;
}
