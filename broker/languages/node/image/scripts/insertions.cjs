// The recorder only ever adds to a script, and never a line break. It puts each addition between two rare runs of
// white space, so the script as it was can be had from its text alone.
'use strict';

const { lastAtMost } = require('./lines.cjs');

const OPEN = '\v\f\v';
const CLOSE = '\f\f\v';
// It begins the name of each variable that the recorder adds.
const PREFIX = '$dbr';
// From a place at which V8 can stop: the code that begins or ends a call, and belongs to no statement.
const BOOKKEEPING = /(\$dbr\d*\.)?(enter\("\{|exit\(\)[};]|(unwind|pass|raise)\(\$dbr)|throw \$dbr/y;

function isBookkeeping(text, offset) {
  BOOKKEEPING.lastIndex = offset;
  return BOOKKEEPING.test(text);
}

class Insertions {
  // Each has its `start` and `end` in the text, and the offset in the original `at` which it stands.
  #found = [];
  original = '';

  constructor(text) {
    let end = 0;
    for (let start; (start = text.indexOf(OPEN, end)) >= 0;) {
      this.original += text.slice(end, start);
      end = text.indexOf(CLOSE, start + OPEN.length);
      end = end < 0 ? text.length : end + CLOSE.length;
      this.#found.push({ start, end, at: this.original.length });
    }
    this.original += text.slice(end);
  }

  static areIn(text) {
    return text.includes(OPEN) && text.includes(PREFIX);
  }

  toOriginal(offset) {
    const last = this.#found[lastAtMost(this.#found, offset, ({ start }) => start)];
    return last ? last.at + Math.max(offset - last.end, 0) : offset;
  }

  // The place before any insertion at that offset.
  fromOriginal(offset) {
    const last = this.#found[lastAtMost(this.#found, offset - 1, ({ at }) => at)];
    return last ? last.end + offset - last.at : offset;
  }
}

module.exports = { CLOSE, Insertions, OPEN, PREFIX, isBookkeeping };
