// Stops the clocks of all of a run's processes while one is paused. native/clock.c reads what this writes.
// One process may hold the time limit of another, as a test runner does for its workers.
'use strict';

const fs = require('node:fs');

class Clock {
  #fd;
  // The nanoseconds spent paused, or while the clock stands, its time negated.
  #state = new BigInt64Array(1);
  #paused = new Set();

  // With no file, as for an attached program, it does nothing. A standby may have the file mapped already.
  constructor(file) {
    this.#fd = file && fs.openSync(file, fs.constants.O_CREAT | fs.constants.O_WRONLY);
    this.#write();
  }

  pause(target) {
    this.#paused.add(target);
    this.#setStanding(true);
  }

  // A step or an expression may wait for a timer, so for those the clock runs even while others are paused.
  resume(target, needsTime) {
    this.#paused.delete(target);
    this.#setStanding(this.#paused.size > 0 && !needsTime);
  }

  #setStanding(stands) {
    if (stands === this.#state[0] < 0n) return;
    // Either way: the time less what was spent, or the time less where the clock stood.
    this.#state[0] += stands ? -process.hrtime.bigint() : process.hrtime.bigint();
    this.#write();
  }

  #write() {
    if (this.#fd) fs.writeSync(this.#fd, this.#state, 0, 8, 0);
  }
}

module.exports = { Clock };
