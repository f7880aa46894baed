// Keeps a breakpoint that never stops in the paused function, while others are removed.
//
// When a function loses its last breakpoint, V8 drops the copy of its code that holds them, and a step then makes
// another. A paused call can go on in the first copy: it misses the step, and runs past a `return null`.
'use strict';

const functionOf = ({ frames: [top] }) => JSON.stringify(top?.functionLocation);

class Anchor {
  #inspector;
  #held;

  constructor(inspector) {
    this.#inspector = inspector;
  }

  hold(stop) {
    if (this.#held?.in !== functionOf(stop)) {
      this.#release();
      this.#held = { in: functionOf(stop), id: this.#set(stop) };
    }
    return this.#held.id;
  }

  // Called last before the program goes on, with V8's method for that.
  async update(method, stop) {
    if (method === 'resume' || this.#held?.in !== functionOf(stop)) await this.#release();
  }

  async #release() {
    const { id } = this.#held ?? {};
    this.#held = undefined;
    const breakpointId = await id;
    if (breakpointId) this.#inspector.tell('Debugger.removeBreakpoint', { breakpointId });
  }

  async #set(stop) {
    if (!stop.frames.length) return undefined;
    const { location: start, functionLocation } = stop.frames[0];
    const found = await this.#inspector.tell('Debugger.getPossibleBreakpoints', { start, restrictToFunction: true });
    // A return is reached once in a call at most, and throws nothing that a false condition would silence.
    const { lineNumber, columnNumber } = found?.locations.findLast(({ type }) => type === 'return') ?? functionLocation;
    // By a pattern, since V8 refuses a second breakpoint of the same kind in one place.
    const urlRegex = `^${stop.scriptOf(0).url.replace(/\W/g, '\\$&')}$`;
    const wanted = { urlRegex, lineNumber, columnNumber, condition: 'false' };
    return (await this.#inspector.tell('Debugger.setBreakpointByUrl', wanted))?.breakpointId;
  }
}

module.exports = { Anchor };
