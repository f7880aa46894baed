// Carries a step to its end. V8 forgets a step at any pause, and ends one in code that has no source.
'use strict';

const { ADAPTER_FOLDER } = require('../scripts/script.cjs');
const { isAwaiting } = require('./catching.cjs');
const { bodyAround, descend, isFunction, nearest, nodeAt } = require('./syntax.cjs');

const OURS = `^(file://)?${ADAPTER_FOLDER}/(program|scripts|recording|node_modules/acorn)/`;
// V8 does not report an error that is thrown in skipped code, and a failed assertion must stop.
const NODES = '^node:(?!assert|internal/assert)';
// What compiled code calls to reach an import or to await, though its source calls nothing.
const HELPERS =
  /\/node_modules\/(vite-node|tslib|@babel\/runtime|@swc\/helpers|vite(st)?\/dist\/(node\/)?module-[\w.]+)(\/|$)/;
// These look for a module by trying files, and catch hundreds of errors on the way.
const RESOLVERS =
  '^node:(fs|internal/errors|internal/fs/utils)$|/node_modules/(jest-resolve|resolve|browser-resolve|graceful-fs)/';
const MOST_HIDDEN_STEPS = 2000;

const keyOf = (location) => `${location?.scriptId}:${location?.lineNumber}:${location?.columnNumber}`;
const returnsUnseen = new WeakMap();

// A `return` that must first close an iterator or run a `finally` has no place at which V8 notices it.
function mayReturnUnseen(body) {
  if (!returnsUnseen.has(body)) {
    const delays = (node) => node === body || node.type === 'ForOfStatement' || Boolean(node.finalizer);
    const returns = [...descend(body, isFunction)].filter((node) => node.type === 'ReturnStatement');
    returnsUnseen.set(
      body,
      returns.some((node) => nearest(node, delays) !== body),
    );
  }
  return returnsUnseen.get(body);
}

// Whether that function's frame is on the stack, at that depth.
function holds({ frames }, { depth, body }) {
  return keyOf(frames[frames.length - depth]?.functionLocation) === body;
}

// The nearest frame beneath that one in which a step can end.
async function callerOf(stop, index) {
  while (++index < stop.frames.length) {
    const place = await stop.placeOf(index);
    if (place && !HELPERS.test(place.file)) {
      return { depth: stop.frames.length - index, body: keyOf(stop.frames[index].functionLocation) };
    }
  }
  return undefined;
}

// For the project's outermost frame: its async callers that awaited. The nearest may have ended, or have no more lines.
async function awaitersOf(stop, index) {
  return awaitersAmong(stop, (await stop.hasOwnCaller(index)) ? [] : await stop.asyncCallers());
}

// For a library's frame: the project's calls that are about to wait for it, and then theirs.
async function ownAwaitersOf(stop, index) {
  if (stop.scriptOf(index).isOwn) return [];
  const own = [];
  while (++index < stop.frames.length) {
    if (stop.scriptOf(index).isOwn && (await stop.placeOf(index))) own.push(stop.frames[index].location);
  }
  return awaitersAmong(stop, [...own, ...(await stop.asyncCallers())]);
}

function awaitersAmong(stop, callers) {
  return callers.flatMap(({ scriptId, lineNumber, columnNumber }, position) => {
    const location = { scriptId, lineNumber, columnNumber };
    const script = stop.scriptAt(location);
    if (!isAwaiting(script, location)) return [];
    const body = bodyAround(nodeAt(script, location));
    const starts = [location, script.locationOf((body.parent ? body.body : body).start)];
    return [{ body, starts, calledFrom: keyOf(callers[position + 1]) }];
  });
}

class Stepping {
  #target;
  #step;
  #skipsNode = false;
  #runsFreely = true;
  #skipped;
  #guard = { key: '', ids: [] };

  constructor(target) {
    this.#target = target;
  }

  get isUnderWay() {
    return Boolean(this.#step);
  }

  // `method` is V8's: stepInto, stepOver, stepOut or resume. Returns the first to send.
  async begin(method, stop) {
    this.#step = undefined;
    if (method === 'resume') return method;
    // The caller's frame is the first that it was shown.
    const index = Math.min(stop.hiddenFrames, stop.frames.length - 1);
    const { functionLocation, location } = stop.frames[index];
    const place = await stop.placeOf(index);
    const depth = stop.frames.length - index;
    this.#step = {
      method,
      depth,
      place,
      body: keyOf(functionLocation),
      at: keyOf(location),
      caller: await callerOf(stop, index),
      awaiters: await awaitersOf(stop, index),
      ownAwaiters: await ownAwaitersOf(stop, index),
      hidden: 0,
      wasBroken: false,
    };
    if (index === 0) return method;
    return stop.isAtError ? this.afterError(stop) : ((await this.next(stop)) ?? method);
  }

  end() {
    this.#step = undefined;
  }

  // How to go on from an error that is not to stop the program. A step into it ends where it is caught.
  afterError(stop) {
    const step = this.#step;
    if (!step || !(step.method === 'stepInto' || holds(stop, step))) return 'resume';
    step.wasBroken = true;
    return 'stepInto';
  }

  // How to go on from any other pause, or undefined if the step ends there.
  async next(stop) {
    const step = this.#step;
    if (!step) return 'resume';
    const extra = holds(stop, step) ? stop.frames.length - step.depth : -1;
    // A caller can go from one call straight into another, as from one class's static fields to the next's.
    const isInSibling = extra < 0 && step.caller && holds(stop, step.caller) && stop.frames.length > step.caller.depth;
    if (step.method !== 'stepInto' && (isInSibling || extra >= (step.method === 'stepOut' ? 0 : 1))) {
      step.wasBroken = true;
      return 'stepOut';
    }
    if (extra < 0 && step.awaiters.length && (await this.#isOnTheWayToAwaiter(stop))) return 'resume';
    const place = await stop.placeOf(0);
    if (!place || HELPERS.test(place.file)) return this.#leaveUnseenCode(stop);
    if (await stop.isAtBookkeeping()) return step.method === 'stepOut' ? 'stepOver' : step.method;
    if (extra !== 0 || stop.frames[0].returnValue || place.line !== step.place?.line) return undefined;
    const isGuard = stop.pause.hitBreakpoints?.some((id) => this.#guard.ids.includes(id));
    // One statement of the source may have become several.
    const isAlike = place.column === step.place.column || stop.scriptOf(0).isInstrumented;
    const isSameStatement = isAlike && keyOf(stop.frames[0].location) !== step.at;
    const goesOn = step.wasBroken || isGuard || isSameStatement;
    step.wasBroken = false;
    return goesOn && ++step.hidden < MOST_HIDDEN_STEPS ? step.method : undefined;
  }

  // Sets V8 up for the method that is about to be sent.
  async prepare(method, stop) {
    const isInNode = stop.scriptOf(0).isInternal;
    this.#skipsNode = method === 'stepInto' || (method !== 'resume' && isInNode);
    this.#runsFreely = method === 'resume';
    this.updateSkipped();
    await this.#setGuard(await this.#guardFor(method, stop));
  }

  preparePause() {
    this.#skipsNode = true;
    this.#runsFreely = false;
    this.updateSkipped();
  }

  updateSkipped() {
    const patterns = [OURS];
    if (this.#skipsNode) patterns.push(NODES);
    if (this.#runsFreely && this.#target.maySkipResolvers) patterns.push(RESOLVERS);
    if (patterns.join() === this.#skipped) return;
    this.#skipped = patterns.join();
    this.#target.inspector.tell('Debugger.setBlackboxPatterns', { patterns });
  }

  // Between the end of a call and its awaiter run the loader, other callbacks, and whatever else was ready.
  async #isOnTheWayToAwaiter(stop) {
    const { method, body, awaiters } = this.#step;
    const [top] = stop.frames;
    if (method === 'stepInto') return stop.firstFrame((script) => script.isOwn) < 0;
    // The step began at an `await`, which is over.
    if (method === 'stepOver' && keyOf(top.functionLocation) === body) return false;
    if (!stop.scriptOf(0).isOwn || !(await stop.placeOf(0)) || (await stop.hasOwnCaller(0))) return true;
    const node = nodeAt(stop.scriptOf(0), top.location);
    // This tells it from another call of the same function.
    const calledFrom = keyOf((await stop.asyncCallers())[0]);
    return !awaiters.some((awaiter) => awaiter.body === bodyAround(node) && awaiter.calledFrom === calledFrom);
  }

  #leaveUnseenCode(stop) {
    const step = this.#step;
    step.wasBroken = true;
    // The project's calls now wait, and V8 can lose its way back to them through a library's promises.
    if (step.method !== 'stepInto' && step.ownAwaiters.length && stop.firstFrame((script) => script.isOwn) < 0) {
      step.awaiters = step.ownAwaiters;
      return 'resume';
    }
    if (!stop.scriptOf(0).isInternal && ++step.hidden < MOST_HIDDEN_STEPS)
      return step.method === 'stepInto' ? 'stepInto' : 'stepOver';
    if (stop.frames.some((_, index) => index > 0 && !stop.scriptOf(index).isInternal)) return 'stepOut';
    return step.method === 'stepOut' ? 'resume' : 'stepInto';
  }

  // Where V8 would not end the step by itself, breakpoints throughout the function that it comes back to do.
  async #guardFor(method, stop) {
    const step = this.#step;
    const [top, caller] = stop.frames;
    if (step?.awaiters.length && (method === 'resume' || step.method === 'stepOut' || top.returnValue)) {
      return step.awaiters.flatMap((awaiter) => awaiter.starts);
    }
    if (method === 'resume' || !caller || stop.scriptOf(0).isInternal) return undefined;
    const script = await this.#target.scripts.load(top.location.scriptId);
    const node = /\bof\b|\bfinally\b/.test(script.code.text) && nodeAt(script, top.location);
    if (!node || !mayReturnUnseen(bodyAround(node))) return undefined;
    // V8 lists a limited number, and takes the start of a script for that of a function which begins there.
    return [caller.location, caller.functionLocation];
  }

  async #setGuard(starts = []) {
    const { inspector, scripts } = this.#target;
    const key = starts.map(keyOf).join();
    if (key === this.#guard.key) return;
    await this.#target.removeBreakpoints(this.#guard.ids);
    const lists = await Promise.all(
      starts.map((start) => inspector.tell('Debugger.getPossibleBreakpoints', { start, restrictToFunction: true })),
    );
    const possible = lists.flatMap((list) => list?.locations ?? []);
    const locations = new Map(possible.map((location) => [keyOf(location), location]));
    // By the script's hash, since V8 refuses a second breakpoint of the same kind in one place.
    const set = [...locations.values()].map(({ scriptId, lineNumber, columnNumber }) =>
      inspector.tell('Debugger.setBreakpointByUrl', {
        scriptHash: scripts.get(scriptId).hash,
        lineNumber,
        columnNumber,
      }),
    );
    this.#guard = { key, ids: (await Promise.all(set)).flatMap((answer) => answer?.breakpointId ?? []) };
  }
}

module.exports = { Stepping };
