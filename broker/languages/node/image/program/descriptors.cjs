// Keeps the inspector's descriptors open in a program that closes all that it finds, as a daemon does.
'use strict';

const fs = require('node:fs');

function target(fd) {
  try {
    return fs.readlinkSync(`/proc/self/fd/${fd}`);
  } catch {
    return undefined;
  }
}

function list() {
  return fs.readdirSync('/proc/self/fd').map(Number).filter(target);
}

// Closing one of them fails as it would in a plain run, where it is not open.
function protect(descriptors) {
  const NEVER_OPEN = 2 ** 31 - 1;
  const targets = new Map(descriptors.map((fd) => [fd, target(fd)]));
  const isOurs = (fd) => targets.has(fd) && targets.get(fd) === target(fd);
  for (const name of ['close', 'closeSync']) {
    fs[name] = new Proxy(fs[name], {
      apply: (close, self, [fd, ...rest]) => Reflect.apply(close, self, [isOurs(fd) ? NEVER_OPEN : fd, ...rest]),
    });
  }
}

module.exports = { list, protect };
