// A call that is not recorded. Instrumented code runs the same methods on it as on a recorded one, in call.cjs.
'use strict';

const { restoreMessage } = require('./assertions.cjs');
const { newIdentity } = require('./objects.cjs');

const UNSEEN = new Error('code that is not recorded has caught it');

class Frame {
  #scope = 0;
  // The statement's call site whose arguments were evaluated last, or 0.
  callSite = 0;
  isSuspended = false;
  // In a `yield*`, it is suspended whenever the other generator is.
  isDelegating = false;

  constructor(recorder, code) {
    const outer = recorder.current;
    this.recorder = recorder;
    this.code = code;
    // The frame that was running when this one began or resumed.
    this.outer = outer;
    // The nearest recorded call, which may be this one.
    this.recorded = outer?.recorded;
    this.isBrought = code.brings || Boolean(outer?.isBrought);
    this.isLoading = code.role === 'test' ? false : code.loads || Boolean(outer?.isLoading);
    this.isLoadingPackage = (code.role === 'module' && code.isPackage) || Boolean(outer?.isLoadingPackage);
    recorder.current = this;
  }

  // The holder of those of its variables that closures share.
  get scope() {
    return (this.#scope ||= newIdentity());
  }

  suspend() {
    if (this.isSuspended) return;
    const { outer } = this;
    this.isSuspended = true;
    this.recorder.current = outer;
    this.outer = undefined;
    if (outer?.isDelegating && this.code.isGenerator) outer.suspend();
  }

  resume(value) {
    if (!this.isSuspended) return value;
    this.isSuspended = false;
    this.outer = this.recorder.current;
    this.recorder.current = this;
    if (this.code.role === 'module') this.recorder.watch(this);
    return value;
  }

  exit() {
    if (!this.isSuspended) this.recorder.current = this.outer;
    this.isSuspended = true;
    this.outer = this.recorded = undefined;
  }

  // Nothing that it called is running any more, though a module that threw has not said so.
  raise(error) {
    this.regain();
    const quote = this.code.quotes[this.callSite];
    if (quote) restoreMessage(error, quote);
    this.recorder.unwindTo(this, error);
  }

  pass(error) {
    this.raise(error);
  }

  unwind(error) {
    this.raise(error);
  }

  delegate() {
    this.isDelegating = true;
  }

  // After a `yield*`.
  regain(value) {
    this.isDelegating = false;
    return this.resume(value);
  }

  wait(value) {
    this.suspend();
    return value;
  }

  yield(site, value) {
    this.suspend();
    return value;
  }

  line() {
    this.callSite = 0;
    this.resume();
    if (this.recorder.current !== this) this.recorder.unwindTo(this, UNSEEN);
  }

  calling(site, value) {
    this.callSite = site;
    return this.resume(value);
  }

  round() {
    this.resume();
  }

  first(value) {
    return value;
  }

  hold(value) {
    return value;
  }

  method(site, receiver, result) {
    return result;
  }
}

// These take a site and a value, which they give back.
for (const name of 'field holdOld holdOldKey item peek peekEntry result variable whole'.split(' '))
  Frame.prototype[name] = (site, value) => value;

module.exports = { Frame };
