// Which part of which file each part of a script's code comes from.
//
// A layout is a sorted list of spans. The code from `start` up to `end` comes from offset `at` of `source`.
'use strict';

const { BREAKS, Lines, lastAtMost, waysToCount } = require('./lines.cjs');

const SAMPLED_ENTRIES = 5000;
const EXPORTED_FUNCTION = /^export\s+(default\s+)?(async\s+)?function\b/;

class Source {
  constructor(file, text) {
    this.file = file;
    this.text = text.replace(/^\uFEFF/, '');
    this.lines = new Lines(this.text, BREAKS.editor);
  }
}

class Layout {
  #byLine;

  // In a copy, an offset within a span moves the place in the source by as much.
  constructor(spans, isCopy) {
    this.spans = spans;
    this.isCopy = isCopy;
  }

  spanAt(offset) {
    const span = this.spans[lastAtMost(this.spans, offset, ({ start }) => start)];
    return span && offset < span.end ? span : undefined;
  }

  // Whether all of the source's code lies between the offsets.
  isWithin(start, end) {
    return start <= this.spans[0]?.start && end > this.spans.at(-1).start;
  }

  // Lines and columns count from 1 here. Code that a compiler added has no place.
  placeOf(offset) {
    const span = this.spanAt(offset);
    if (!span) return undefined;
    const at = this.isCopy ? Math.min(span.at + offset - span.start, span.last) : span.at;
    const { line, column } = span.source.lines.position(at);
    return { file: span.source.file, line: line + 1, column: column + 1 };
  }

  // For each line of the file that has code, the stretches of the script that hold it.
  stretchesOf(file) {
    if (!this.#byLine) {
      this.#byLine = new Map();
      for (const { start, end, source, at } of this.spans) {
        if (!this.#byLine.has(source.file)) this.#byLine.set(source.file, []);
        const stretches = (this.#byLine.get(source.file)[source.lines.position(at).line + 1] ??= []);
        if (stretches.at(-1)?.end === start) stretches.at(-1).end = end;
        else stretches.push({ start, end });
      }
    }
    return this.#byLine.get(file) ?? [];
  }
}

// For code that keeps the file's lines, after a wrapper of `prefix` characters. Otherwise there is none.
function copiedLayout(code, prefix, source) {
  const lines = new Lines(source.text, BREAKS.v8);
  const spans = [];
  const isSame = code.text.startsWith(source.text, prefix);
  for (let line = 0; line < Math.min(lines.count, code.count); line++) {
    const start = line === 0 ? prefix : code.starts[line];
    // Stripping types, for one, changes a line and leaves it where it was.
    const word = isSame || line === 0 ? undefined : /^\s*([\w$]+)/.exec(code.textOf(line))?.[1];
    if (word && !lines.textOf(line).includes(word)) return undefined;
    spans.push({ start, end: code.end(line), source, at: lines.starts[line], last: lines.end(line) - 1 });
  }
  const surplus = code.text.slice(code.starts[lines.count] ?? code.text.length);
  return /^\s*[\w$]/m.test(surplus) ? undefined : new Layout(spans, true);
}

// A map does not say how its maker counted lines. The right way is the one under which most characters agree.
function agreeingWays(entries, offsetIn, codeWays, source) {
  const pairs = codeWays.flatMap((code) => waysToCount(source.text).map((lines) => ({ code, lines, score: 0 })));
  if (pairs.length === 1) return pairs[0];
  const own = entries.filter((entry) => entry.file === source.file);
  for (let index = 0; index < own.length; index += Math.ceil(own.length / SAMPLED_ENTRIES)) {
    const entry = own[index];
    for (const pair of pairs) {
      const original = source.text[pair.lines.offset(entry.sourceLine, entry.sourceColumn)];
      if (original?.trim() && pair.code.text[offsetIn(pair.code, entry)] === original) pair.score += 1;
    }
  }
  return pairs.reduce((best, pair) => (pair.score > best.score ? pair : best));
}

// `sources` holds those of the map's files that exist.
function mappedLayout(text, prefix, entries, sources) {
  const offsetIn = (code, { line, column }) => code.offset(line, line === 0 ? column + prefix : column);
  const codeWays = waysToCount(text);
  const ways = new Map();
  for (const [file, source] of sources) ways.set(file, agreeingWays(entries, offsetIn, codeWays, source));
  const { code } = [...ways.values()].reduce((best, pair) => (pair.score > best.score ? pair : best));
  const spans = [];
  entries.forEach((entry, index) => {
    const source = sources.get(entry.file);
    if (!source || entry.line >= code.count) return;
    const next = entries[index + 1];
    const start = offsetIn(code, entry);
    const end = next?.line === entry.line ? offsetIn(code, next) : code.end(entry.line);
    const at = ways.get(entry.file).lines.offset(entry.sourceLine, entry.sourceColumn);
    // tsc moves a function's export to the top of the module, and maps that to the function's first line.
    const isHoisted =
      text.startsWith('exports.', code.starts[entry.line]) && EXPORTED_FUNCTION.test(source.text.slice(at, at + 40));
    if (start < end && !isHoisted) spans.push({ start, end, source, at, isNamed: entry.isNamed });
  });
  return new Layout(spans, false);
}

module.exports = { Source, copiedLayout, mappedLayout };
