// Converts between offsets in a text and its lines and columns, all counted from 0.
'use strict';

// V8 also ends a line at U+2028 and U+2029. Editors and the broker do not, and some compilers count only line feeds.
const BREAKS = { v8: /\r\n|[\r\n\u2028\u2029]/g, editor: /\r\n|[\r\n]/g, feeds: /\n/g };

// The index of the last item whose key is at most `value`, or -1.
function lastAtMost(items, value, key = (item) => item) {
  let low = 0;
  for (let high = items.length; low < high; ) {
    const middle = (low + high) >> 1;
    if (key(items[middle]) <= value) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

class Lines {
  constructor(text, breaks) {
    this.text = text;
    this.starts = [0];
    for (const found of text.matchAll(breaks)) this.starts.push(found.index + found[0].length);
  }

  get count() {
    return this.starts.length;
  }

  // Where the next line starts. The last one also holds the position just past the text.
  end(line) {
    return this.starts[line + 1] ?? this.text.length + 1;
  }

  offset(line, column) {
    return line < this.count ? Math.min(this.starts[line] + column, this.end(line) - 1) : this.text.length;
  }

  position(offset) {
    const line = lastAtMost(this.starts, offset);
    return { line, column: offset - this.starts[line] };
  }

  textOf(line) {
    return this.text.slice(this.starts[line] ?? this.text.length, this.end(line));
  }
}

// Each different way in which a tool may have counted this text's lines. Nearly every text has one.
function waysToCount(text) {
  const rules = /[\u2028\u2029]|\r(?!\n)/.test(text) ? Object.values(BREAKS) : [BREAKS.feeds];
  return rules.map((breaks) => new Lines(text, breaks));
}

module.exports = { BREAKS, Lines, lastAtMost, waysToCount };
