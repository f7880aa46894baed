// main.cjs SOCKET: the debug adapter for Node, which speaks DAP to the broker and the DevTools protocol to V8.
//
// The first connection launches or attaches, and never stops. For each process and worker thread it asks the broker
// for another connection, which a Target serves.
'use strict';

const fs = require('node:fs');
const net = require('node:net');
const { Clock } = require('./clock.cjs');
const { Dap } = require('./dap.cjs');
const { Inspector } = require('./inspector.cjs');
const { parse } = require('./syntax.cjs');
const { Target } = require('./target.cjs');

const WARM_UP_MILLISECONDS = 50;

const socket = process.argv[2];
// Threads that wait for their connection, by the number that the broker was given.
const announced = new Map();
let lastNumber = 0;

// What all of a run's targets share.
class Run {
  constructor(dap, request, project) {
    this.dap = dap;
    this.request = request;
    this.isLaunched = request === 'launch';
    this.clock = new Clock(this.isLaunched && `${socket}.clock`);
    this.wanted = { project, lines: {} };
    this.publish({});
  }

  // Tells program/early-breakpoints.cjs what to stop at.
  publish(changes) {
    Object.assign(this.wanted, changes);
    if (!this.isLaunched) return;
    fs.writeFileSync(`${socket}.new`, JSON.stringify(this.wanted));
    fs.renameSync(`${socket}.new`, `${socket}.wanted`);
  }

  async announce(inspector, identity) {
    announced.set(++lastNumber, new Target(this, inspector, identity));
    const configuration = { ...identity, target: lastNumber };
    const { success } = await this.dap.request('startDebugging', { request: this.request, configuration });
    if (success) return;
    await inspector.tell('Runtime.runIfWaitingForDebugger');
    await inspector.closeWhenAnswered();
  }
}

// Each process adds a line to a file and then connects, since it cannot write to a socket before it blocks.
function awaitArrivals(run) {
  fs.writeFileSync(`${socket}.arrivals`, '');
  let taken = 0;
  const bell = net.createServer((connection) => {
    connection.destroy();
    const lines = fs.readFileSync(`${socket}.arrivals`, 'utf8').split('\n').slice(taken, -1);
    taken += lines.length;
    for (const { url, pid, name, version } of lines.map((line) => JSON.parse(line))) {
      const identity = { pid, version, name: name.slice(name.lastIndexOf('/') + 1) };
      Inspector.dial(url).then((inspector) => run.announce(inspector, identity), console.error);
    }
  });
  return new Promise((resolve) => bell.listen(`${socket}.bell`, resolve));
}

async function launch(run) {
  await awaitArrivals(run);
  const env = { DEBUG_BROKER_ADAPTER: socket, DEBUG_BROKER_CLOCK: `${socket}.clock` };
  await run.dap.request('runInTerminal', { args: [], cwd: run.wanted.project, env });
}

async function attach(run, port) {
  const listing = await new Promise((resolve, reject) => {
    require('node:http')
      .get({ host: '127.0.0.1', port, path: '/json/list', agent: false }, resolve)
      .on('error', reject);
  });
  const [{ webSocketDebuggerUrl, title }] = await require('node:stream/consumers').json(listing);
  const inspector = await Inspector.dial(`ws://127.0.0.1:${port}${new URL(webSocketDebuggerUrl).pathname}`);
  await run.announce(inspector, { name: title });
}

function serve(dap) {
  function start(request, { target, cwd, port }) {
    if (target) {
      announced.get(target).serve(dap);
      announced.delete(target);
      return undefined;
    }
    const run = new Run(dap, request, cwd ?? '/');
    dap.event('initialized');
    return run.isLaunched ? launch(run) : attach(run, port);
  }
  dap.handlers = {
    initialize() {},
    configurationDone() {},
    disconnect() {},
    launch: (parameters) => start('launch', parameters),
    attach: (parameters) => start('attach', parameters),
  };
}

// Every stop needs the parser. It is loaded while the adapter stands by, or else while the program starts.
setTimeout(() => parse(fs.readFileSync(__filename, 'utf8')), WARM_UP_MILLISECONDS);
// A thread can end in the middle of any exchange, and the others must go on.
process.on('unhandledRejection', console.error);
net.createServer((connection) => serve(new Dap(connection))).listen(socket);
