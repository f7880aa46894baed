// One thread's breakpoints. Each is set in every script that holds its line.
'use strict';

const fs = require('node:fs');
const { basename } = require('node:path');
const { pathToFileURL } = require('node:url');
const { locate, locateReporter } = require('../scripts/locations.cjs');
const { namesOf } = require('./names.cjs');
const { isFunction, nearest, nodeAt } = require('./syntax.cjs');

const NO_MAP =
  'this file runs as compiled code with no source map, so its lines are not known; have its compiler write one';
const MUTED =
  'V8 now tests this condition, and while it is false an error that this very statement throws does not pause';

function realPath(file) {
  try {
    return fs.realpathSync(file);
  } catch {
    return file;
  }
}

// V8's first stop in a statement can lie past its first line, as after a bare `return (`. It stands for that line too.
function startOnLine(script, location, line) {
  const ends = (node) => isFunction(node) || /(Statement|Declaration)$/.test(node.type);
  const around = nearest(nodeAt(script, location), ends);
  const isOnLine = around && !isFunction(around) && script.layout.placeOf(around.start)?.line === line;
  return isOnLine ? script.locationOf(around.start) : undefined;
}

class Breakpoints {
  #target;
  #lastId = 0;
  // For each file: id, line, condition, and what the broker was told of it.
  #wanted = new Map();
  // For each script, by offset: what is set there in V8.
  #placed = new Map();
  #located = new Map();
  #byUrl = new Map();
  // Changes are made one at a time. This settles when all that are known have been made.
  settled = Promise.resolve();

  constructor(target) {
    this.#target = target;
  }

  onScript(script) {
    if (!script.file) return;
    this.#enqueue(() => this.#place(script)).catch((error) => {
      if (!this.#target.inspector.isClosed)
        this.#target.note(`breakpoints could not be set in ${script.file}: ${error.message}`);
    });
  }

  async set(path, requested) {
    const { run, scripts } = this.#target;
    const file = run.isLaunched ? realPath(path) : path;
    const before = this.#wanted.get(file)?.points ?? [];
    const points = requested.map(({ line, condition }) => {
      const told = before.find((point) => point.line === line)?.told ?? { id: ++this.#lastId, verified: false };
      return { line, condition, told };
    });
    this.#wanted.set(file, { path, points });
    // First, so that a script is either known below or gets the new lines as it is compiled.
    run.publish({ lines: { ...run.wanted.lines, [file]: points.map((point) => point.line) } });
    await this.#enqueue(async () => {
      if (!run.isLaunched || this.#target.isWorker) await this.#setByUrl(file, points);
      for (const script of scripts.files) {
        if (await scripts.perform(script.holds(file))) await this.#place(script);
      }
    });
    return points.map((point) => point.told);
  }

  // What a pause has hit: `points`, or a test runner's `reporter`.
  async hitBy({ callFrames: [top], hitBreakpoints = [] }) {
    await this.settled;
    const script = this.#target.scripts.get(top.location.scriptId);
    const placed = this.#placed.get(script.id)?.get(script.offsetOf(top.location));
    // All that the recorder has inserted at a statement's start has that statement's offset.
    if (script.isInstrumented && placed?.location.columnNumber !== top.location.columnNumber) return undefined;
    if (!placed?.condition || hitBreakpoints.includes(placed.id)) return placed;
    // V8 did not test it, if it stopped for an early breakpoint.
    const asked = { callFrameId: top.callFrameId, expression: `!!(${placed.condition}\n)`, silent: true };
    return (await this.#target.inspector.send('Debugger.evaluateOnCallFrame', asked)).result.value ? placed : undefined;
  }

  #enqueue(change) {
    const done = this.settled.then(change);
    this.settled = done.catch(() => {});
    return done;
  }

  #tell(point, news) {
    Object.assign(point.told, news);
    this.#target.event('breakpoint', { reason: 'changed', breakpoint: point.told });
  }

  // An attached program has no early breakpoints, nor has a worker with an environment of its own.
  // V8 sets these itself, in a file that is loaded later.
  async #setByUrl(file, points) {
    const { inspector } = this.#target;
    await this.#target.removeBreakpoints(this.#byUrl.get(file) ?? []);
    const url = pathToFileURL(file).href;
    const set = points.map(({ line }) => inspector.tell('Debugger.setBreakpointByUrl', { url, lineNumber: line - 1 }));
    this.#byUrl.set(
      file,
      (await Promise.all(set)).flatMap((answer) => answer?.breakpointId ?? []),
    );
  }

  async #locate(script, file, line) {
    const key = `${script.id}:${line}:${file}`;
    if (!this.#located.has(key)) this.#located.set(key, await this.#target.scripts.perform(locate(script, file, line)));
    return this.#located.get(key);
  }

  // By offset, what the script should have.
  async #plan(script) {
    const { run, scripts } = this.#target;
    const plan = new Map();
    const found = run.wanted.stopsAtFailures && (await scripts.perform(locateReporter(script)));
    if (found) plan.set(script.offsetOf(found.location), { ...found, points: [], condition: found.reporter.condition });
    for (const [file, { path, points }] of this.#wanted) {
      if (!points.length || !(await scripts.perform(script.holds(file)))) continue;
      this.#target.event('loadedSource', { reason: 'new', source: { path } });
      await scripts.load(script.id);
      if (!script.layout) this.#target.event('unwatched', { reason: 'some code ran with no source map' });
      for (const point of points) {
        if (!script.layout) this.#tell(point, { reason: 'failed', message: NO_MAP });
        const { location, line } = (await this.#locate(script, file, point.line)) ?? {};
        if (!location) continue;
        const offset = script.offsetOf(location);
        const start = line > point.line ? startOnLine(script, location, point.line) : undefined;
        const { points: others = [], shownAt = location } = plan.get(offset) ?? {};
        const condition =
          point.condition && !others.length ? namesOf(script).translate(point.condition, offset) : undefined;
        if (condition && run.wanted.stopsAtFailures) this.#target.note(`${basename(path)}:${point.line}: ${MUTED}`);
        plan.set(offset, { location, shownAt: start ?? shownAt, condition, points: [...others, point] });
        if (!point.told.verified) this.#tell(point, { verified: true, line: start ? point.line : line });
      }
    }
    return plan;
  }

  async #place(script) {
    const { inspector } = this.#target;
    const plan = await this.#plan(script);
    const before = this.#placed.get(script.id) ?? new Map();
    if (!plan.size && !before.size) return;
    const unwanted = [];
    for (const [offset, { id, condition }] of before) {
      const planned = plan.get(offset);
      if (planned && planned.condition === condition) planned.id = id;
      else unwanted.push(id);
    }
    await this.#target.removeBreakpoints(unwanted);
    const setting = [...plan.values()]
      .filter((planned) => !planned.id)
      .map(async (planned) => {
        const { location, condition } = planned;
        planned.id = (await inspector.send('Debugger.setBreakpoint', { location, condition })).breakpointId;
      });
    await Promise.all(setting);
    this.#placed.set(script.id, plan);
    await this.#target.askPreload(`release('${script.id}')`);
    await this.#setByUrl(script.file, []);
  }
}

module.exports = { Breakpoints };
