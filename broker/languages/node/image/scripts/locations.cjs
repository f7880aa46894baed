// Finds where in a script a breakpoint belongs.
'use strict';

const MOST_LINES_MOVED = 200;

// These runners report a failed assertion without throwing, so the function that takes each result gets a breakpoint.
const REPORTERS = [
  {
    file: /\/node_modules\/(@tapjs\/core\/dist\/\w+\/test-base|(lib)?tap\/lib\/test)\.js$/,
    head: /^\s*#?printResult ?\(ok, message, extra, front\b.*\{$/m,
    // With `front`, it tells a parent of its subtest's result.
    condition: '!front && !extra?.todo && !extra?.skip && !ok === !extra?.expectFail',
    message: 'message',
    details: 'extra',
  },
  {
    file: /\/node_modules\/tape\/lib\/test\.js$/,
    head: /^Test\.prototype\._assert = function \w*\(ok, opts\) \{$/m,
    condition: '!ok && ![opts, opts.extra].some((options) => options?.todo || options?.skip) && !this._todo',
    message: 'opts.extra?.message ?? opts.message',
    details: 'opts',
  },
];

function* possible(script, start, end) {
  const range = { start: script.locationOf(start), end: script.locationOf(end) };
  const { locations } = yield ['Debugger.getPossibleBreakpoints', range];
  return locations.filter((location) => !script.isBookkeeping(location));
}

// The first place to stop at on that line, or on the next line that has one.
function* locate(script, file, line) {
  const layout = script.mapped?.stretchesOf(file).length ? script.mapped : script.copy;
  const stretches = layout?.stretchesOf(file) ?? [];
  for (let at = line; at < Math.min(stretches.length, line + MOST_LINES_MOVED); at++) {
    let best;
    for (const { start, end } of stretches[at] ?? []) {
      for (const location of yield* possible(script, start, end)) {
        const offset = script.offsetOf(location);
        // A return lies just past its statement, where minified code has already begun the next.
        const isPast = location.type === 'return' && script.code.text[offset] !== '}';
        const place = layout.placeOf(isPast ? offset - 1 : offset);
        if (place?.line === at && !(best?.column <= place.column)) best = { location, ...place };
      }
    }
    if (best) return best;
  }
  return undefined;
}

function* locateReporter(script) {
  const reporter = script.isLibrary && REPORTERS.find(({ file }) => file.test(script.file));
  const head = reporter && reporter.head.exec((yield* script.load()).code.text);
  if (!head) return undefined;
  const start = script.locationOf(head.index + head[0].length);
  const { locations } = yield ['Debugger.getPossibleBreakpoints', { start, restrictToFunction: true }];
  return { location: locations[0], reporter };
}

module.exports = { REPORTERS, locate, locateReporter };
