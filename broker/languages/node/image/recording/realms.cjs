// Offers the recorder to a context's code, and keeps what was inserted out of its stack traces and functions' texts.
'use strict';

const { findSourceMap } = require('node:module');
const path = require('node:path');
const { fileURLToPath } = require('node:url');
const { Insertions, PREFIX } = require('../scripts/insertions.cjs');
const { BREAKS, Lines } = require('../scripts/lines.cjs');

const OWN_FOLDER = `${__dirname}/`;
// By the name in a stack trace.
const scripts = new Map();

function remember(name, text, { lineOffset = 0, columnOffset = 0 } = {}) {
  if (Insertions.areIn(text)) scripts.set(name, { text, lineOffset, columnOffset });
  else scripts.delete(name);
}

function originalColumn(script, line, column) {
  script.lines ??= new Lines(script.text, BREAKS.v8);
  const row = line - 1 - script.lineOffset;
  const shift = row === 0 ? script.columnOffset : 0;
  script.rows ??= [];
  script.rows[row] ??= new Insertions(script.lines.textOf(row));
  return script.rows[row].toOriginal(column - 1 - shift) + 1 + shift;
}

// V8's call sites cannot be changed, so this is an imitation. Some libraries copy the methods of its prototype.
function corrected(site) {
  const script = scripts.get(site.getFileName());
  const line = site.getLineNumber();
  if (!script || !line) return site;
  const column = originalColumn(script, line, site.getColumnNumber());
  const methods = {};
  for (const name of Object.getOwnPropertyNames(Object.getPrototypeOf(site))) methods[name] = () => site[name]();
  return Object.create(
    Object.assign(methods, {
      getColumnNumber: () => column,
      getEnclosingColumnNumber: () =>
        originalColumn(script, site.getEnclosingLineNumber(), site.getEnclosingColumnNumber()),
      toString: () => `${site}`.replace(/:\d+(\)?)$/, `:${column}$1`),
    }),
  );
}

// As Node formats a stack before version 22, where it has no function for that.
function formatStack(error, sites) {
  const rows = sites.map((site) => {
    const [file, line, column] = [site.getFileName(), site.getLineNumber(), site.getColumnNumber()];
    const found = file && findSourceMap(file)?.findEntry(line - 1, column - 1);
    if (!found?.originalSource) return `${site}`;
    const source = found.originalSource.startsWith('file:')
      ? fileURLToPath(found.originalSource)
      : found.originalSource;
    const place = `${path.normalize(source)}:${found.originalLine + 1}:${found.originalColumn + 1}`;
    return `${site}`.replace(`${file}:${line}:${column}`, () => place);
  });
  const isNodes = Object.getOwnPropertySymbols(error).some((key) => key.description === 'kIsNodeError');
  const title = isNodes ? `${error.name} [${error.code}]: ${error.message}` : Error.prototype.toString.call(error);
  return [title, ...rows].join('\n    at ');
}

// Whichever function the program sets is given corrected call sites.
function correctStacks({ Error: RealmError }) {
  const wrappers = new WeakMap();
  function wrap(format) {
    if (wrappers.has(format)) return wrappers.get(format);
    const wrapper = new Proxy(format, {
      apply(_, self, [error, sites]) {
        const shown = sites.filter((site) => !site.getFileName()?.startsWith(OWN_FOLDER));
        return format.call(
          self,
          error,
          shown.map((site) => (isImitation(site) ? site : corrected(site))),
        );
      },
    });
    wrappers.set(format, wrapper).set(wrapper, wrapper);
    return wrapper;
  }
  const usual = wrap(Error.prepareStackTrace ?? formatStack);
  let chosen = usual;
  Object.defineProperty(RealmError, 'prepareStackTrace', {
    configurable: true,
    get: () => chosen,
    set(format) {
      chosen = typeof format === 'function' ? wrap(format) : usual;
    },
  });
}

// One formatter may hand its call sites to another.
function isImitation(site) {
  return Object.getOwnPropertyDescriptor(Object.getPrototypeOf(site), 'getColumnNumber')?.writable !== false;
}

// A function's text may be evaluated in a worker or a browser, where there is no recorder.
function correctFunctionTexts({ Function: RealmFunction }) {
  const { toString: native } = RealmFunction.prototype;
  const { apply } = Reflect;
  const { toString } = {
    toString() {
      const text = apply(native, this === toString ? native : this, []);
      return Insertions.areIn(text) ? new Insertions(text).original : text;
    },
  };
  Object.setPrototypeOf(toString, RealmFunction.prototype);
  Reflect.defineProperty(RealmFunction.prototype, 'toString', { value: toString });
}

function prepareRealm(global, recorder) {
  if (recorder.isGlobal(global)) return;
  recorder.addGlobal(global);
  Object.defineProperty(global, PREFIX, { value: recorder });
  correctStacks(global);
  correctFunctionTexts(global);
}

module.exports = { prepareRealm, remember };
