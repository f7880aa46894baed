// Decides which errors and failed assertions stop the program.
'use strict';

const { CAUGHT, HELD, LOST, foretell } = require('./catching.cjs');

// Each costs a round trip, so outside tests a program that throws a lot is left to V8's judgement.
const MOST_CAUGHT_ERRORS = 1000;
const UNCAUGHT = 'uncaught exception';
const TEST_FAILED = 'test failed';

class Failures {
  #target;
  #mode = 'none';
  #runsTests = false;
  #hasModules = false;
  #hasOwnCode;
  #caught = 0;

  // With `isWatched`, program/early-breakpoints.cjs sees the project's first script before that runs.
  constructor(target, isWatched) {
    this.#target = target;
    this.#hasOwnCode = !isWatched;
  }

  get stopsOnlyIfUncaught() {
    return this.#mode === 'uncaught';
  }

  // `mode` is none, uncaught or raised.
  configure(mode, runsTests) {
    this.#mode = mode;
    this.#runsTests ||= runsTests;
    this.#target.run.publish({ stopsAtFailures: mode !== 'none', watchesAll: mode === 'raised' || runsTests });
    return this.#arm();
  }

  // The loader catches what an ES module throws, and a runner what a test throws, however the program was started.
  // From the first of either on, V8 must report caught errors too. That costs a pause for each, and none can stop the
  // program before some of the project's code has been loaded.
  onScript(script) {
    const before = this.#state;
    this.#runsTests ||= script.isRunner;
    // Recorded code catches each error too, and throws it on.
    this.#hasModules ||= (script.isModule && Boolean(script.file)) || script.isRecorder;
    this.#hasOwnCode ||= script.isOwn;
    if (this.#state !== before) this.#arm();
  }

  // The stop for a pause at an error, or undefined if the program is to go on.
  async atError(stop) {
    const { pause } = stop;
    if (await stop.isAtBookkeeping()) return undefined;
    const hasOwn = stop.firstFrame((script) => script.isOwn) >= 0;
    const description = await (this.#mode === 'raised' ? this.#asRaised(stop, hasOwn) : this.#asUncaught(stop, hasOwn));
    const getter = hasOwn && pause.data?.subtype === 'error' && (await stop.reader.call('errorGetter', pause.data));
    if (getter)
      this.#target.note(`V8 ran the getter ${getter} when that error was thrown; with exceptions="none" it does not`);
    if (!description) return void this.#countCaught();
    const { text, isNew } = await stop.reader.call('meetError', pause.data);
    // An error may be thrown again on its way up.
    if (!isNew && this.#mode !== 'raised') return undefined;
    const told = text ?? pause.data.description.split(/\n +at /)[0];
    if (this.#runsTests && hasOwn && /Assertion|\bexpect/.test(told)) return failedTest(stop, told);
    return {
      reason: 'exception',
      description,
      text: told,
      hiddenFrames: await stop.unseenFrames(),
    };
  }

  // The stop for a pause in the function with which tap or tape reports a result.
  async atReporter(stop, { message, details }) {
    if (stop.firstFrame((script) => script.isOwn) < 0) return undefined;
    const { result } = await stop.evaluate(0, `[${message}, ${details}]`);
    const { text, isNew } = await stop.reader.call('meetAssertion', result);
    return isNew ? failedTest(stop, text) : undefined;
  }

  // Node throws and catches errors of its own as it works.
  async #asRaised({ pause }, hasOwn) {
    const fate = hasOwn ? await foretell(pause, this.#target.scripts, (script) => script.isInternal) : CAUGHT;
    return fate !== CAUGHT && 'raised exception';
  }

  async #asUncaught(stop, hasOwn) {
    const { pause } = stop;
    const isSaidUncaught = Boolean(pause.data?.uncaught);
    if (this.#mode === 'none' || stop.firstFrame((script) => !script.isInternal) < 0) return false;
    if (!hasOwn && (this.#runsTests || !isSaidUncaught)) return false;
    if (isSaidUncaught && pause.reason === 'exception') return UNCAUGHT;
    const fate = await foretell(pause, this.#target.scripts);
    if (fate === CAUGHT || fate === LOST) return fate === LOST && UNCAUGHT;
    return isSaidUncaught && (fate === HELD ? 'rejection with no handler yet' : UNCAUGHT);
  }

  #countCaught() {
    if (this.#runsTests || this.#mode !== 'uncaught' || ++this.#caught !== MOST_CAUGHT_ERRORS || !this.#hasModules)
      return;
    this.#target.note(`${MOST_CAUGHT_ERRORS} errors were caught, so one at an ES module's top level no longer pauses`);
    this.#arm();
  }

  get #state() {
    const watchesAll =
      this.#mode === 'raised' || this.#runsTests || (this.#hasModules && this.#caught < MOST_CAUGHT_ERRORS);
    return this.#mode === 'none' ? 'none' : watchesAll && this.#hasOwnCode ? 'all' : 'uncaught';
  }

  #arm() {
    return this.#target.inspector.tell('Debugger.setPauseOnExceptions', { state: this.#state });
  }
}

// An assertion fails deep inside a library.
function failedTest(stop, text) {
  return {
    reason: 'exception',
    description: TEST_FAILED,
    text,
    hiddenFrames: stop.firstFrame((script) => script.isOwn),
  };
}

module.exports = { Failures };
