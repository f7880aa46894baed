// With "sourceMap": false, ts-jest runs compiled code under the source's name, and nothing leads back to its lines.
// It has no switch that overrides the project's options, so the option is changed as it is read.
// What is read is also part of its cache's keys.
'use strict';

const fs = require('node:fs');

const CONFIGURATION = /\/node_modules\/ts-jest\/dist\/(legacy\/)?config\/config-set\.js$/;

// ts-jest's cache key covers a file and its imports, but the file's code and errors also depend on these.
function globalDeclarations({ fileNames = [] }) {
  const isGlobal = (text) => /\bdeclare\s+(global|module)\b/.test(text) || !/^(import|export)\b/m.test(text);
  const files = fileNames.filter((file) => /\.[cm]?tsx?$/.test(file) && fs.existsSync(file));
  return files.map((file) => fs.readFileSync(file, 'utf8')).filter(isGlobal);
}

function amend({ prototype }) {
  const resolve = prototype._resolveTsConfig;
  prototype._resolveTsConfig = function (...given) {
    const parsed = resolve.apply(this, given);
    Object.assign(parsed.options, { sourceMap: true, inlineSourceMap: false });
    if (!parsed.options.isolatedModules) parsed.raw = { ...parsed.raw, globals: globalDeclarations(parsed) };
    return parsed;
  };
}

// Called before the file runs. Node sets `loaded` when it has.
function onScript(file) {
  const loading = CONFIGURATION.test(file) && require.cache[file];
  if (!loading || loading.loaded) return;
  Object.defineProperty(loading, 'loaded', {
    get: () => false,
    set(value) {
      Object.defineProperty(loading, 'loaded', { value, writable: true });
      if (loading.exports.ConfigSet?.prototype._resolveTsConfig) amend(loading.exports.ConfigSet);
    },
  });
}

module.exports = { onScript };
