// A thread's recorder. Each instrumented function begins by asking it for a frame.
'use strict';

const { isMainThread, threadId } = require('node:worker_threads');
const { Call } = require('./call.cjs');
const { EventLog } = require('./event-log.cjs');
const { Frame } = require('./frame.cjs');
const { shielded } = require('./objects.cjs');

// Every function has these sites, after its own.
const COMMON_KINDS = ['return', 'raise', 'unwind', 'wait', 'fail'];
const { queueMicrotask } = globalThis;

class Recorder {
  #readCode;
  #codes = shielded(Map);
  #globals = shielded(WeakMap);
  #notes = shielded(Map);
  // The module that last ended with an error, which is not known yet.
  #broken;
  current;
  calls = 0;
  lines = 0;
  label = isMainThread ? '' : `worker ${threadId}`;

  // `readCode` turns the text with which a function describes itself into an object.
  constructor(options, readCode) {
    this.log = new EventLog(options);
    this.#readCode = readCode;
    process.on('uncaughtExceptionMonitor', (error) => {
      this.current ??= this.#broken;
      this.#broken = undefined;
      this.unwindTo(undefined, error);
    });
  }

  enter(description, values) {
    let code = this.#codes.get(description);
    if (!code) this.#codes.set(description, (code = this.#readCode(description)));
    const frame = this.#records(code) ? new Call(this, this.#described(code), values) : new Frame(this, code);
    if (code.role === 'module') this.watch(frame);
    return frame;
  }

  // A module's declarations cannot stand in a `try`. One that is still running when the stack is empty has thrown.
  watch(frame) {
    if (frame.outer) return;
    queueMicrotask(() => {
      if (frame.isSuspended) return;
      this.#broken = frame;
      this.current = undefined;
    });
  }

  unwindTo(frame, error) {
    while (this.current && this.current !== frame && this.current.code.role === 'module') {
      const broken = this.current;
      broken.unwind(error);
      broken.exit();
    }
    this.current = frame;
  }

  // For the runners that report a failed assertion and throw nothing.
  fail(message) {
    this.current?.recorded?.fail(typeof message === 'string' ? message : 'an assertion failed');
  }

  note(file, problem) {
    const text = `${file.replace(`${this.log.options.root}/`, '')}: ${problem}`;
    if (this.#notes.has(text)) return;
    this.#notes.set(text, true);
    const first = this.log.describe([{ kind: 'function', name: '<module>', file, line: 1 }, { kind: 'note' }]);
    this.log.calls.write(first + 1, 0, 0, 0, text);
  }

  addGlobal(global) {
    this.#globals.set(global, true);
  }

  isGlobal(value) {
    return this.#globals.has(value);
  }

  #records(code) {
    const outer = this.current;
    if (!this.log.isOpen || !(code.words.length || outer?.isBrought)) return false;
    if (code.isPackage) return code.role !== 'module' && !outer?.isLoadingPackage;
    if (!code.skipsLoading || code.role === 'test') return true;
    return !code.loads && (!outer?.isLoading || Boolean(outer.recorded));
  }

  #described(code) {
    if (code.sites) return code;
    const { described } = code;
    const count = described.length;
    for (const kind of COMMON_KINDS) described.push({ kind });
    const first = this.log.describe(described);
    for (let index = 0; index < COMMON_KINDS.length; index++) code[COMMON_KINDS[index]] = first + count + index;
    code.sites = described.map(({ kind, place, key, position, step, method, count }, index) => {
      return { number: first + index, runs: 0, kind, place, key, position, step, method, count };
    });
    return code;
  }
}

module.exports = { Recorder };
