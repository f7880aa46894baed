// Loaded into every Node process and worker thread of a run. A process waits here until the adapter is ready for it.
'use strict';

const fs = require('node:fs');
const inspector = require('node:inspector');
const { isInternalThread, isMainThread } = require('node:worker_threads');

// The supervisor takes no port on this address for the program's own.
const DEBUGGERS_ADDRESS = '127.0.0.2';
const LAUNCHERS = /\/(npm|npx|pnpm|pnpx|yarn|corepack)(-cli|-[\d.]+)?(\.[cm]?js)?$/;
const socket = process.env.DEBUG_BROKER_ADAPTER;
const recording = process.env.DEBUG_BROKER_RECORDING;

function loadAddon(name) {
  try {
    process.dlopen({ exports: {} }, `${__dirname}/${name}.node`);
  } catch {
    // Under --no-addons, debugging is slower and the clocks run on during a pause.
  }
}

// The adapter and the broker greet each other while this thread does the `work`.
function meetAdapter(work, isReady) {
  const standby = process.argv[1] === `${__dirname}/standby.cjs` && require('./standby.cjs');
  if (standby) standby.prepare();
  loadAddon('hooks');
  const descriptors = require('./descriptors.cjs');
  const before = descriptors.list();
  if (!inspector.url()) inspector.open(0, DEBUGGERS_ADDRESS);
  loadAddon('nodelay');
  if (standby) {
    work();
    standby.waitForScript(() => loadAddon('hooks'));
  }
  const version = parseInt(process.versions.node);
  const arrival = { url: inspector.url(), pid: process.pid, name: process.argv[1] ?? 'node', version };
  fs.appendFileSync(`${socket}.arrivals`, `${JSON.stringify(arrival)}\n`);
  // The kernel makes the connection at once, though this thread is about to block. It has the adapter read the file.
  require('node:net')
    .connect(`${socket}.bell`)
    .on('error', () => {})
    .destroy();
  if (!standby) work();
  if (!isReady()) inspector.waitForDebugger();
  descriptors.protect(descriptors.list().filter((fd) => !before.includes(fd)));
}

if (socket && !isInternalThread && !(isMainThread && LAUNCHERS.test(process.argv[1] ?? ''))) {
  let mayBegin = false;
  let hasBegun = false;
  const offered = {
    begin() {
      mayBegin = true;
      return hasBegun;
    },
  };
  Object.defineProperty(inspector, Symbol.for('debug-broker'), { value: offered });
  const watch = () => {
    const waits = require('./waits.cjs');
    const { release } = require('./early-breakpoints.cjs').start(`${socket}.wanted`, waits.start);
    Object.assign(offered, { waits: waits.list, release });
  };
  if (isMainThread) meetAdapter(watch, () => mayBegin);
  else watch();
  hasBegun = true;
  if (recording) require('../recording/start.cjs').start(JSON.parse(recording));
}
