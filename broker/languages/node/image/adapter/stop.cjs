// One pause of a thread: its frames, and where each is in the source.
'use strict';

const path = require('node:path');
const { BREAKS, Lines } = require('../scripts/lines.cjs');
const { toFile } = require('../scripts/source-map.cjs');
const { isAwaiting } = require('./catching.cjs');
const { namesOf } = require('./names.cjs');
const { bodyAround, nearest, nodeAt } = require('./syntax.cjs');

const MOST_ASYNC_FRAMES = 50;
// It has no variables.
const SUSPENDED = -1;
const PRINTED_FRAME = /^(?:(?:async )?(.*?) \()?((?:file:\/\/)?\/.*?):(\d+):(\d+)\)?$/;

// The class in whose body a function of the project's is written.
function classAround(script, location) {
  const node = script.isOwn && script.code.text.includes('class') && nodeAt(script, location);
  const member = node && bodyAround(node).parent;
  if (!/^(Method|Property)Definition$/.test(member?.type)) return undefined;
  const written = member.parent.parent;
  const name = (written.id ?? written.parent.id)?.name;
  return name && (namesOf(script).original(name, written.start, 0).name ?? name);
}

function classOfReceiver(self) {
  const name =
    self?.type === 'function' ? /^(?:class|function) +([\w$]+)/.exec(self.description)?.[1] : self?.className;
  return /^(global|Object|Module|Window|extends)$/.test(name) ? undefined : name;
}

function functionName(frame, script) {
  // V8 puts the name of Jest's wrapper before those that it infers.
  const name = frame.functionName.replace(/^Object\.<anonymous>\.?/, '');
  if (!name || name.includes('.')) return name || '<anonymous>';
  const owner = classAround(script, frame.location ?? frame) ?? classOfReceiver(frame.this);
  return owner && owner !== name ? `${owner}.${name}` : name;
}

// V8 places a return at the end of what is returned. That may be a line of another function, or of a branch not taken.
function startOfReturn(script, { location, functionLocation }) {
  const [end, head] = [location, functionLocation].map((place) => script.offsetOf(place));
  const isOfFrame = ({ start, body }) => start <= head && head < body.start;
  const returns = (node) => node.type === 'ReturnStatement' || node.expression === true;
  const found = nearest(
    nodeAt(script, script.locationOf(end - 1)),
    (node) => node.end === end && returns(node) && isOfFrame(bodyAround(node)),
  );
  return found && script.locationOf((found.body ?? found).start);
}

class Stop {
  #target;
  #waits;
  // How many frames on top the caller is not shown.
  hiddenFrames = 0;
  // Once an expression has run, V8's copies of the scopes may be out of date.
  hasRunCode = false;
  // Where the breakpoint that was hit is shown.
  breakpointAt;

  constructor(target, pause) {
    this.#target = target;
    this.pause = pause;
    this.frames = pause.callFrames.filter(({ location }) => !this.scriptAt(location).isRecorder);
    this.isAtError = pause.reason === 'exception' || pause.reason === 'promiseRejection';
    this.reader = target.reader;
  }

  get isIdle() {
    return this.firstFrame((script) => !script.isInternal) < 0;
  }

  scriptOf(index) {
    return this.scriptAt(this.frames[index].location);
  }

  scriptAt({ scriptId }) {
    return this.#target.scripts.get(scriptId);
  }

  firstFrame(test) {
    return this.frames.findIndex((_, index) => test(this.scriptOf(index)));
  }

  // Undefined in Node's own code, and in what a compiler added.
  async placeOf(index) {
    const frame = this.frames[index];
    const place = await this.#place(frame.location, frame.functionLocation);
    if (!place || index > 0) return place;
    const shownAt = this.breakpointAt ?? (frame.returnValue && startOfReturn(this.scriptOf(0), frame));
    return (shownAt && (await this.#place(shownAt, frame.functionLocation))) || place;
  }

  // Whether the project's code is on the stack beneath that frame.
  async hasOwnCaller(index) {
    while (++index < this.frames.length) {
      if (this.scriptOf(index).isOwn && (await this.placeOf(index))) return true;
    }
    return false;
  }

  // How many frames on top have no place.
  async unseenFrames() {
    let count = 0;
    while (count < this.frames.length && !(await this.placeOf(count))) count += 1;
    return count;
  }

  // Whether it is in what the recorder has put around a function's statements.
  async isAtBookkeeping() {
    const { location } = this.frames[0];
    return this.scriptOf(0).isOwn && (await this.#target.scripts.load(location.scriptId)).isBookkeeping(location);
  }

  async isAtDebuggerStatement() {
    if (this.scriptOf(0).isInternal) return false;
    const script = await this.#target.scripts.load(this.scriptOf(0).id);
    const offset = script.offsetOf(this.frames[0].location);
    return /^debugger(?![\w$])/.test(script.code.text.slice(offset, offset + 9));
  }

  evaluate(index, expression, options) {
    const asked = { callFrameId: this.frames[index].callFrameId, expression, objectGroup: 'stop', silent: true };
    return this.#target.inspector.send('Debugger.evaluateOnCallFrame', { ...asked, ...options });
  }

  // A page of DAP's frames. The project's async callers follow the true ones: those that wait, and
  // those that have returned since.
  async stack(start, count) {
    const suspended = await this.asyncCallers();
    const stackFrames = [];
    const totalFrames = this.frames.length + suspended.length;
    for (let index = start; index < Math.min(start + count, totalFrames); index++) {
      const frame = this.frames[index] ?? suspended[index - this.frames.length];
      const location = frame.location ?? frame;
      const place = await (frame.location ? this.placeOf(index) : this.#place(location));
      const { file, line, column } = place ?? this.#rawPlace(location);
      const where = { source: { path: file }, line, column };
      const script = this.#target.scripts.get(location.scriptId);
      const name = functionName(frame, script);
      if (frame.location) stackFrames.push({ id: index, name, ...where });
      else
        stackFrames.push({
          id: SUSPENDED,
          name: `${isAwaiting(script, frame) ? 'async' : 'earlier'} ${name}`,
          ...where,
        });
    }
    return { stackFrames, totalFrames };
  }

  // One frame for each `await` that is pending in the project's code.
  waits() {
    return (this.#waits ??= this.#readWaits());
  }

  // What lies beyond a test runner only registered the test, or ran an earlier one.
  async asyncCallers() {
    const callers = [];
    if (this.isIdle || this.firstFrame((script) => script.isRunner) >= 0) return callers;
    for (let earlier = this.pause.asyncStackTrace; earlier; earlier = earlier.parent) {
      for (const frame of earlier.callFrames) {
        const script = this.#target.scripts.get(frame.scriptId);
        if (script.isRunner || callers.length === MOST_ASYNC_FRAMES) return callers;
        if (script.isOwn && (await this.#place(frame))) callers.push(frame);
      }
    }
    return callers;
  }

  async #readWaits() {
    const printed = (await this.#target.askPreload('waits()')) ?? [];
    const waits = [];
    for (const [, name, url, line, column] of printed.map((text) => PRINTED_FRAME.exec(text)).filter(Boolean)) {
      const text = (await this.#target.scripts.read(toFile(url))) ?? '';
      const offset = /[\u2028\u2029]/.test(text) && new Lines(text, BREAKS.v8).offset(line - 1, column - 1);
      const shown = offset ? new Lines(text, BREAKS.editor).position(offset).line + 1 : Number(line);
      const plain = name?.replace(/^(Object|Module)\.| \[as .*\]$/g, '') ?? '<anonymous>';
      waits.push({ id: SUSPENDED, name: plain, source: { path: toFile(url) }, line: shown });
    }
    return waits;
  }

  async #place(location, functionLocation) {
    const { scripts } = this.#target;
    if (scripts.get(location.scriptId).isInternal) return undefined;
    const script = await scripts.load(location.scriptId);
    if (!script.layout) return this.#rawPlace(location);
    const offset = script.offsetOf(location);
    // A whole function within one span was added by the compiler, after the code that the span is about.
    const span = script.mapped && functionLocation && script.mapped.spanAt(offset);
    if (span && script.offsetOf(functionLocation) > span.start) return undefined;
    return script.layout.placeOf(offset);
  }

  // Under a name that is no file's, so that its lines are not taken for the source's.
  #rawPlace({ scriptId, lineNumber, columnNumber }) {
    const script = this.#target.scripts.get(scriptId);
    if (script.isOwn && !script.layout)
      this.#target.note(
        `${path.basename(script.file)} runs as compiled code with no source map, so its lines are not known`,
      );
    const file =
      script.file && !script.isInternal ? `<compiled ${path.basename(script.file)}>` : script.url || '<eval>';
    return { file, line: lineNumber + 1, column: columnNumber + 1 };
  }
}

module.exports = { Stop };
