// Named as Node's script, this stands for one that is not known yet. preload.cjs then waits here to be told which.
'use strict';

const fs = require('node:fs');
const Module = require('node:module');

const LENGTH_DIGITS = 8;

// The adapter makes this file only when its run begins.
function prepare() {
  fs.writeFileSync(process.env.DEBUG_BROKER_CLOCK, Buffer.alloc(BigInt64Array.BYTES_PER_ELEMENT));
}

// What follows on stdin is the program's.
function read(size) {
  const bytes = Buffer.alloc(size);
  for (let count = 0; count < size; ) count += fs.readSync(0, bytes, count, size - count) || process.exit();
  return bytes.toString();
}

// `toggleClock` stops the process's own clock, and starts it again.
function waitForScript(toggleClock) {
  toggleClock();
  const { argv, cwd } = JSON.parse(read(Number(read(LENGTH_DIGITS))));
  toggleClock();
  const timeOrigin = Date.now() - performance.now();
  Object.defineProperty(Object.getPrototypeOf(performance), 'timeOrigin', { get: () => timeOrigin });
  process.chdir(cwd);
  process.env.PWD = cwd;
  process.argv.splice(1, 1, ...argv.slice(1 + process.execArgv.length));
  // Node has already chosen its script. A bound function leaves no frame of its own in a stack.
  const usual = Object.getOwnPropertyDescriptor(Module, 'runMain');
  Object.defineProperty(Module, 'runMain', {
    configurable: true,
    get: () => Object.defineProperty(Module, 'runMain', usual).runMain.bind(Module, process.argv[1]),
  });
  delete require.cache[__filename];
}

module.exports = { prepare, waitForScript };
