// Loads modules into a context of their own, where no built-in can have been replaced by the program or its tests.
'use strict';

const { readFileSync } = require('node:fs');
const { createRequire, isBuiltin } = require('node:module');
const { compileFunction, createContext, runInContext } = require('node:vm');

const BUILT_IN = Object.fromEntries(['fs', 'path', 'url'].map((name) => [`node:${name}`, { ...require(name) }]));
// Reading a global of such a context is slow, so the common ones are passed in.
const GLOBALS = ['Array', 'Boolean', 'JSON', 'Map', 'Math', 'Object', 'RegExp', 'Set', 'String'];

const context = createContext({ Buffer });
const globals = runInContext(`[${GLOBALS}]`, context);
const modules = new Map();
const { dirname, resolve } = BUILT_IN['node:path'];
const ACORN = createRequire(__filename).resolve('acorn');

function load(file) {
  if (modules.has(file)) return modules.get(file).exports;
  const module = { exports: {} };
  modules.set(file, module);
  const folder = dirname(file);
  const need = (name) => (isBuiltin(name) ? BUILT_IN[name] : load(name === 'acorn' ? ACORN : resolve(folder, name)));
  const parameters = ['module', 'exports', 'require', '__dirname', ...GLOBALS];
  const run = compileFunction(readFileSync(file, 'utf8'), parameters, { filename: file, parsingContext: context });
  run(module, module.exports, need, folder, ...globals);
  return module.exports;
}

module.exports = { requirePrivately: (name) => load(resolve(__dirname, name)) };
