<?php
// PHP runs this before each script of a recorded run. The recorder keeps to PHP 7.4, for projects' own images.

namespace DebugBroker\Recording;

require_once __DIR__ . '/EventLog.php';
require_once __DIR__ . '/Previews.php';
require_once __DIR__ . '/Frame.php';
require_once __DIR__ . '/Recorder.php';
require_once __DIR__ . '/Loader.php';
require_once __DIR__ . '/FileStream.php';

// The command line's script is open already, so it would not come through our stream.
if (Recorder::start() && PHP_SAPI === 'cli' && Loader::isChosen((string) realpath($_SERVER['SCRIPT_FILENAME']))) {
    require realpath($_SERVER['SCRIPT_FILENAME']);
    exit();
}
