// V8 cannot list the async functions that are suspended, so each `await` is noted until it is over.
'use strict';

const { promiseHooks } = require('node:v8');

const MOST_WAITS = 10_000;
const MOST_LISTED = 200;

const waits = new Map();

function start() {
  promiseHooks?.createHook({
    init: function init(promise, parent) {
      if (!parent || waits.size >= MOST_WAITS) return;
      const where = {};
      const limit = Error.stackTraceLimit;
      Reflect.set(Error, 'stackTraceLimit', 2);
      Error.captureStackTrace(where, init);
      Reflect.set(Error, 'stackTraceLimit', limit);
      waits.set(promise, where);
    },
    settled: (promise) => waits.delete(promise),
  });
}

// Those in the project's code, each as a line of a printed stack.
function list() {
  return [...waits.values()]
    .flatMap((where) => /^ +at (?!.*<anonymous>\)$)(.*)/m.exec(where.stack)?.[1] ?? [])
    .filter((place) => !/node:|node_modules/.test(place))
    .slice(0, MOST_LISTED);
}

module.exports = { list, start };
