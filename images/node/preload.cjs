// Loaded into every Node process of a run, just before js-debug's own hook.
'use strict';

const { fileURLToPath } = require('node:url');
const { isMainThread } = require('node:worker_threads');

// The supervisor takes no port on this address for the program's own.
const DEBUGGERS_ADDRESS = '127.0.0.2';
const LAUNCHERS = /\/(npm|npx|pnpm|pnpx|yarn|corepack)(-cli|-[\d.]+)?(\.[cm]?js)?$/;
const TICK_MILLISECONDS = 100;
const MOST_WAITS = 10_000;
// Each costs a round trip to the adapter, so a program that throws a lot is no longer watched.
const MOST_ERRORS = 50;

function openInspector() {
  const inspector = require('node:inspector');
  if (LAUNCHERS.test(process.argv[1] ?? '')) {
    // js-debug leaves alone a process that it seems to have met, and still follows its children.
    Object.defineProperty(globalThis, '$jsDebugIsRegistered', { value: true });
    return false;
  }
  if (process.env.VSCODE_INSPECTOR_OPTIONS && !inspector.url()) {
    inspector.open(0, DEBUGGERS_ADDRESS);
    claimWatchdog(process.env.DEBUG_BROKER_WATCHDOG);
    try {
      process.dlopen({ exports: {} }, `${__dirname}/nodelay.node`);
    } catch {
      // Under --no-addons, debugging is only slower.
    }
  }
  return true;
}

// js-debug's hook is about to spawn its watchdog. The first process of a run can have the one in adapter.cjs.
function claimWatchdog(doorbell) {
  const fs = require('node:fs');
  if (!doorbell || !fs.existsSync(doorbell)) return;
  const processes = require('node:child_process');
  const { spawn } = processes;
  processes.spawn = function (...request) {
    processes.spawn = spawn;
    const [, words, options] = request;
    if (!String(words).endsWith('/watchdog.js')) return spawn(...request);
    try {
      fs.writeFileSync(`${doorbell}.order`, JSON.stringify({ file: String(words), env: options.env }), { flag: 'wx' });
    } catch {
      return spawn(...request);
    }
    // The kernel has the connection at once, though this thread is about to block.
    require('node:net').connect(doorbell).on('error', () => {}).destroy();
    return { unref() {} };
  };
}

// V8 cannot list the async functions that are suspended, so each `await` is noted until it is over.
function noteWaits() {
  const waits = new Map();
  require('node:v8').promiseHooks?.createHook({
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
  const places = () => [...waits.values()].flatMap((where) => /^ +at (?!.*<anonymous>\)$)(.*)/m.exec(where.stack)?.[1] ?? []);
  return () => places().filter((place) => !/node:|node_modules/.test(place)).slice(0, 200).join('|');
}

function callSites() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  try {
    Object.assign(Error, { prepareStackTrace: (_, sites) => sites, stackTraceLimit: 200 });
    return new Error().stack;
  } finally {
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  }
}

// The loader catches what an ES module throws, so V8 never takes that for uncaught. Of the errors that it
// takes for caught, this picks those thrown while a module runs, for the broker to look at.
function watchErrors() {
  const seen = new WeakSet();
  let thrown = 0;
  let reason;
  const isModule = (site) =>
    /module_job$/.test(site.getFileName()) ||
    (/^file:/.test(site.getFileName()) && !site.getFunctionName() && site.getEnclosingLineNumber() === 1 &&
      site.getEnclosingColumnNumber() === 1);
  function isWorthAStop(error) {
    const isNew = !seen.has(error);
    if (Object(error) === error) seen.add(error);
    thrown += 1;
    reason = thrown > MOST_ERRORS ? 'enough' : isNew && callSites().some(isModule) ? 'module' : undefined;
    return reason !== undefined;
  }
  // `module`, `enough`, or nothing if V8 itself took the error for uncaught.
  function takeReason() {
    const taken = reason;
    reason = undefined;
    return taken;
  }
  return { isWorthAStop, takeReason };
}

// js-debug learns of a script a little late, and never if the program is quick. So at the end it is told.
function listScriptsAtExit() {
  const files = [];
  function add({ params: { url } }) {
    if (!/^(file:|\/)/.test(url) || url.includes('/node_modules/')) return;
    const sources = require('node:module').findSourceMap(url)?.payload.sources ?? [];
    files.push(...[url, ...sources].map((each) => (each.startsWith('file:') ? fileURLToPath(each) : each)));
  }
  process.on('exit', function leaving() {
    const session = new (require('node:inspector').Session)();
    session.connect();
    session.on('Debugger.scriptParsed', add).post('Debugger.enable');
    session.disconnect();
    debugger;
  });
  return () => files.join('|');
}

if (!isMainThread || openInspector()) {
  const value = { waits: noteWaits(), loaded: listScriptsAtExit(), ...watchErrors() };
  Object.defineProperty(process, Symbol.for('debug-broker'), { value });
  // So that a printed stack names the lines of TypeScript.
  require('node:module').setSourceMapsSupport?.(true, { nodeModules: false });
  // A pause takes hold only when JavaScript next runs, which in an idle program is never.
  setInterval(function idle() {}, TICK_MILLISECONDS).unref();
}
