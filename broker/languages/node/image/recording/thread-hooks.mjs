// The hooks for ES modules in a Node that runs hooks in a thread of their own. See loaders.cjs.
import { createRequire } from 'node:module';

const require = createRequire(import.meta.url);
const { rewriteLoaded } = require('./loaders.cjs');
const { Rewriter } = require('./rewriter.cjs');

// This module is loaded anew for each registration, and only the last acts.
const LATEST = Symbol.for('debug-broker.hooks');
let rewriter;
let port;

export function initialize(given) {
  ({ port } = given);
  rewriter = new Rewriter(given.options, (...note) => port.postMessage({ note }));
  globalThis[LATEST] = import.meta.url;
}

export async function load(url, context, next) {
  const loaded = await next(url, context);
  if (globalThis[LATEST] !== import.meta.url) return loaded;
  const result = rewriteLoaded(url, loaded, (...given) => rewriter.rewrite(...given));
  if (result !== loaded) port.postMessage({ url, source: result.source });
  return result;
}
