// With "sourceMap": false, ts-jest runs compiled code under the source's name, and nothing leads back to its lines.
// It has no switch that overrides the project's options, so the option is changed as it is read.
'use strict';

const CONFIGURATION = /\/node_modules\/ts-jest\/dist\/(legacy\/)?config\/config-set\.js$/;

function insistOnMaps({ prototype }) {
  const resolve = prototype._resolveTsConfig;
  prototype._resolveTsConfig = function (...given) {
    const parsed = resolve.apply(this, given);
    Object.assign(parsed.options, { sourceMap: true, inlineSourceMap: false });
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
      if (loading.exports.ConfigSet?.prototype._resolveTsConfig) insistOnMaps(loading.exports.ConfigSet);
    },
  });
}

module.exports = { onScript };
