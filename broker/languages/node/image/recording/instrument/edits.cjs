// The insertions into one script. What is wrapped later goes around what was wrapped before.
'use strict';

const { CLOSE, OPEN } = require('../../scripts/insertions.cjs');

class Edits {
  #at = new Map();

  wrap({ start, end }, before, after = '') {
    if (start === end) return void (this.#place(start).closing += before + after);
    if (before) this.#place(start).opening = before + this.#place(start).opening;
    if (after) this.#place(end).closing += after;
  }

  // Makes an expression the last argument of a call that begins with `head`, or the last before `more`.
  pass(node, head, more = '') {
    const isList = node.type === 'SequenceExpression';
    this.wrap(node, isList ? `${head}(` : head, `${isList ? ')' : ''}${more})`);
  }

  applyTo(code) {
    let result = '';
    let done = 0;
    for (const offset of [...this.#at.keys()].sort((one, other) => one - other)) {
      const { closing, opening } = this.#at.get(offset);
      result += code.slice(done, offset) + OPEN + closing + opening + CLOSE;
      done = offset;
    }
    return result + code.slice(done);
  }

  #place(offset) {
    if (!this.#at.has(offset)) this.#at.set(offset, { closing: '', opening: '' });
    return this.#at.get(offset);
  }
}

// As a literal that has no line break of any kind.
function literal(value) {
  return JSON.stringify(value).replace(/[\u2028\u2029]/g, (char) => `\\u${char.charCodeAt(0).toString(16)}`);
}

module.exports = { Edits, literal };
