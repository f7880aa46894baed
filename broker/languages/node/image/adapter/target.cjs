// One thread of the program, and the DAP connection that debugs it.
//
// Beyond DAP: `stopped` has `hiddenFrames`; `variables` takes a `name`, and gives a `total` and small values'
// `children`; `evaluate` takes `seconds`; each pending `await` is a thread; an `output` event is a note; and
// `unwatched` says why some code meets no breakpoint.
'use strict';

const fs = require('node:fs');
const { setTimeout: sleep } = require('node:timers/promises');
const { Anchor } = require('./anchor.cjs');
const { Breakpoints } = require('./breakpoints.cjs');
const { Failures } = require('./failures.cjs');
const { Reader } = require('./reader.cjs');
const { Scripts } = require('./scripts.cjs');
const { Stepping } = require('./stepping.cjs');
const { Stop } = require('./stop.cjs');
const { Variables } = require('./variables.cjs');

const MAIN = 1;
const FIRST_WAIT = 1_000_000;
const ASYNC_DEPTH = 32;
// From this version on, V8 keeps quiet about an error only if all the code from its throw to its catch is skipped.
const NODE_THAT_FOLLOWS_ERRORS = 24;
const PAUSE_RETRY_MILLISECONDS = 100;
const WAKE_RETRY_MILLISECONDS = 20;
const KERNEL_FLAG_EXITING = 4;
const LOST = "the program closed its debugger's connection";

function isAlive(pid) {
  try {
    const flags = fs.readFileSync(`/proc/${pid}/stat`, 'latin1').split(') ').at(-1).split(' ')[6];
    return !(flags & KERNEL_FLAG_EXITING);
  } catch {
    return false;
  }
}

class Target {
  #dap;
  #pid;
  #stepping = new Stepping(this);
  #breakpoints = new Breakpoints(this);
  #failures;
  #version;
  #anchor;
  // The stop that V8 is in, whether or not the broker is to hear of it.
  #current;
  // The stop that the broker has been told of, with its variables.
  #shown;
  #wantsPause = false;
  #isLeaving = false;
  #notes = new Set();

  constructor(run, inspector, { pid, isWorker, version }) {
    this.run = run;
    this.inspector = inspector;
    this.scripts = new Scripts(inspector, run);
    this.reader = new Reader(inspector);
    this.isWorker = isWorker;
    this.#anchor = new Anchor(inspector);
    this.#pid = pid;
    this.#version = version;
    this.#failures = new Failures(this, Boolean(pid));
    inspector.on('Debugger.scriptParsed', (parsed) => this.#onScript(this.scripts.add(parsed)));
    inspector.on('Debugger.paused', (pause) => this.#onPause(new Stop(this, pause)));
    inspector.on('NodeWorker.attachedToWorker', (event) => this.#onWorker(event));
    inspector.on('NodeRuntime.waitingForDisconnect', () => this.#breakpoints.settled.then(() => this.#leave()));
    inspector.on('closed', () => this.#onClosed());
    // A worker that waited for us at its end would do so for ever, if the main thread were waiting for that end.
    if (!isWorker) inspector.tell('NodeRuntime.notifyWhenWaitingForDisconnect', { enabled: true });
    inspector.tell('Debugger.enable');
    inspector.tell('Debugger.setAsyncCallStackDepth', { maxDepth: ASYNC_DEPTH });
    this.#stepping.updateSkipped();
  }

  get maySkipResolvers() {
    return this.#version >= NODE_THAT_FOLLOWS_ERRORS && this.#failures.stopsOnlyIfUncaught;
  }

  serve(dap) {
    this.#dap = dap;
    dap.onClose(() => this.#leave());
    const moves = { continue: 'resume', next: 'stepOver', stepIn: 'stepInto', stepOut: 'stepOut' };
    dap.handlers = {
      ...Object.fromEntries(Object.entries(moves).map(([command, method]) => [command, () => this.#move(method)])),
      setBreakpoints: async ({ source, breakpoints }) => ({
        breakpoints: await this.#breakpoints.set(source.path, breakpoints),
      }),
      setExceptionBreakpoints: ({ filters }) => {
        const armed = this.#failures.configure(filters[0] ?? 'none', filters.includes('tests'));
        this.#stepping.updateSkipped();
        return armed;
      },
      configurationDone: () => this.#begin(),
      disconnect: () => void this.#leave(),
      pause: () => this.#pause(),
      threads: () => this.#threads(),
      stackTrace: (asked) => this.#stack(asked),
      scopes: ({ frameId }) => ({ scopes: this.#paused.variables.scopes(frameId) }),
      variables: (asked) => this.#paused.variables.children(asked),
      evaluate: (asked) => this.#evaluate(asked),
    };
    this.event(this.inspector.isClosed ? 'terminated' : 'initialized');
    if (this.#shown) this.event('stopped', this.#shown.told);
  }

  event(name, body) {
    this.#dap?.event(name, body);
  }

  note(output) {
    if (!this.#notes.has(output)) this.event('output', { category: 'important', output });
    this.#notes.add(output);
  }

  // Calls a function that program/preload.cjs offers. An attached program has none.
  async askPreload(call) {
    if (!this.run.isLaunched) return undefined;
    return (await this.inspector.evaluate(`require('inspector')[Symbol.for('debug-broker')]?.${call}`)).value;
  }

  async removeBreakpoints(ids) {
    if (ids.length && this.#current) await this.#anchor.hold(this.#current);
    for (const breakpointId of ids) this.inspector.tell('Debugger.removeBreakpoint', { breakpointId });
  }

  // Lets the clocks run for the work, which may be waiting for one.
  async withTime(work) {
    this.run.clock.resume(this, true);
    try {
      return await work();
    } finally {
      if (this.#shown && !this.inspector.isClosed) this.run.clock.pause(this);
    }
  }

  get #paused() {
    if (!this.#shown) throw new Error('The program is running.');
    return this.#shown;
  }

  #onScript(script) {
    this.#failures.onScript(script);
    this.#breakpoints.onScript(script);
  }

  async #onWorker({ sessionId, workerInfo }) {
    const worker = this.inspector.worker(sessionId);
    // Node runs module hooks, such as tsx's, in a thread that is none of the program's.
    if (!workerInfo.url.startsWith('node:'))
      return this.run.announce(worker, { name: `worker ${workerInfo.workerId}`, isWorker: true });
    await worker.tell('Runtime.runIfWaitingForDebugger');
    return worker.close();
  }

  async #begin() {
    // The main thread is told of the workers of its workers too.
    if (this.#pid) this.inspector.tell('NodeWorker.enable', { waitForDebuggerOnStart: true });
    if (this.#pid) this.#wake().catch(() => {});
    await this.inspector.tell('Runtime.runIfWaitingForDebugger');
  }

  // Node forgets a request to run that comes before it has begun to wait for one.
  async #wake() {
    while ((await this.askPreload('begin()')) === false) {
      await sleep(WAKE_RETRY_MILLISECONDS);
      await this.inspector.send('Runtime.runIfWaitingForDebugger');
    }
  }

  // Node crashes if it has something to send just as the connection closes, so it is first left with nothing to say.
  async #leave() {
    if (this.#isLeaving) return;
    this.#isLeaving = true;
    const requests = ['Debugger.disable', 'Runtime.runIfWaitingForDebugger'];
    if (this.#pid) requests.unshift('NodeWorker.disable');
    await Promise.all(requests.map((method) => this.inspector.tell(method)));
    await this.inspector.closeWhenAnswered();
  }

  #onClosed() {
    this.run.clock.resume(this, false);
    if (!this.#isLeaving && this.#pid && isAlive(this.#pid)) {
      this.note(`${LOST}, and ran on without breakpoints`);
      this.event('unwatched', { reason: LOST });
    }
    this.event('terminated');
  }

  async #onPause(stop) {
    this.run.clock.pause(this);
    this.#current = stop;
    let outcome;
    try {
      outcome = await this.#judge(stop);
      if (typeof outcome === 'string' && !this.#wantsPause) return await this.#send(outcome, stop);
      if (typeof outcome === 'string') outcome = await this.#asPause(stop);
    } catch (error) {
      if (this.inspector.isClosed) return undefined;
      outcome = { reason: 'pause', description: `its debugger could not tell why it stopped: ${error.message}` };
    }
    this.#stepping.end();
    this.#wantsPause = false;
    stop.hiddenFrames = outcome.hiddenFrames ?? 0;
    this.#shown = { stop, variables: new Variables(this, stop), told: { threadId: MAIN, ...outcome } };
    return this.event('stopped', this.#shown.told);
  }

  // The body of a `stopped` event, or the method with which V8 is to go on.
  async #judge(stop) {
    if (!stop.frames.length) return 'resume';
    if (stop.isAtError) return (await this.#failures.atError(stop)) ?? this.#stepping.afterError(stop);
    const hit = await this.#breakpoints.hitBy(stop.pause);
    const failure = hit?.reporter && (await this.#failures.atReporter(stop, hit.reporter));
    if (failure) return failure;
    stop.breakpointAt = hit?.shownAt;
    if (hit?.points.length) return { reason: 'breakpoint', hitBreakpointIds: hit.points.map((point) => point.told.id) };
    if (await stop.isAtDebuggerStatement()) return { reason: 'breakpoint', description: 'debugger statement' };
    return (await this.#stepping.next(stop)) ?? { reason: 'step' };
  }

  async #asPause(stop) {
    if (stop.isIdle && (await stop.waits()).length)
      return { reason: 'pause', threadId: FIRST_WAIT, description: 'pause; the event loop is idle' };
    return { reason: 'pause', hiddenFrames: await stop.unseenFrames() };
  }

  async #move(method) {
    const { stop } = this.#paused;
    this.#shown = undefined;
    await this.#send(await this.#stepping.begin(method, stop), stop);
  }

  async #send(method, stop) {
    await this.#stepping.prepare(method, stop);
    this.#current = undefined;
    await this.#anchor.update(method, stop);
    this.reader.forget();
    this.run.clock.resume(this, this.#stepping.isUnderWay);
    await this.inspector.tell(`Debugger.${method}`);
  }

  async #pause() {
    if (this.#shown) return;
    const isAsked = this.#wantsPause;
    this.#wantsPause = true;
    const ask = () => {
      this.#stepping.preparePause();
      return this.inspector.send('Debugger.pause');
    };
    await ask();
    if (!isAsked) this.#insist(ask).catch(() => {});
  }

  // A pause takes hold only when JavaScript next runs, which in an idle program is never. So it is given some.
  async #insist(ask) {
    while ((await sleep(PAUSE_RETRY_MILLISECONDS, true)) && this.#wantsPause) {
      await ask();
      if (this.#wantsPause)
        this.inspector.tell('Runtime.evaluate', { expression: '(() => 0)()\n//# sourceURL=debug-broker:idle' });
    }
  }

  async #threads() {
    const waits = (await this.#shown?.stop.waits()) ?? [];
    const threads = waits.map((_, index) => ({ id: FIRST_WAIT + index, name: 'await' }));
    return { threads: waits.length && this.#shown.stop.isIdle ? threads : [{ id: MAIN, name: 'main' }, ...threads] };
  }

  async #stack({ threadId, startFrame = 0, levels }) {
    const { stop } = this.#paused;
    if (threadId < FIRST_WAIT) return stop.stack(startFrame, levels);
    return { stackFrames: (await stop.waits()).slice(threadId - FIRST_WAIT).slice(startFrame, 1), totalFrames: 1 };
  }

  async #evaluate({ expression, frameId, seconds }) {
    if (frameId === undefined) return { result: (await this.inspector.evaluate(expression)).value };
    const { value, ...described } = await this.#paused.variables.evaluate(frameId, expression, seconds);
    return { ...described, result: value };
  }
}

module.exports = { Target };
