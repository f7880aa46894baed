// Reads source maps, as ECMA-426 defines them.
'use strict';

const path = require('node:path');
const { fileURLToPath } = require('node:url');

const DIGITS = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/';
const DIGIT_VALUES = new Map([...DIGITS].map((digit, value) => [digit, value]));

// The file that a script's or a source's name stands for.
function toFile(name, folder = '/') {
  if (name.startsWith('file://')) return fileURLToPath(name);
  return path.resolve(folder, name);
}

function numbersIn(field) {
  const numbers = [];
  let number = 0;
  let shift = 0;
  for (const digit of field) {
    const value = DIGIT_VALUES.get(digit);
    number += (value & 31) << shift;
    shift += 5;
    if (value & 32) continue;
    numbers.push(number & 1 ? -(number >>> 1) : number >>> 1);
    number = shift = 0;
  }
  return numbers;
}

class SourceMap {
  // `folder` is the one that its sources are relative to. webpack's are relative to the `project`.
  constructor(json, folder, project) {
    const described = JSON.parse(json.replace(/^\)\]\}'.*/, ''));
    const sections = described.sections ?? [{ offset: { line: 0, column: 0 }, map: described }];
    this.sections = sections.map(({ offset, map }) => {
      const files = map.sources.map((source) => {
        const name = source ?? '';
        const bundled = /^webpack:\/\/[^/]*\/([^?]*)/.exec(name);
        if (bundled) return path.resolve(project, bundled[1]);
        return toFile(name, toFile(map.sourceRoot || '.', folder));
      });
      return { offset, files, mappings: map.mappings };
    });
    this.files = new Set(this.sections.flatMap((section) => section.files));
  }

  // In the order of the generated code. One with no `file` begins code that has no source.
  entries() {
    const entries = [];
    for (const { offset, files, mappings } of this.sections) {
      const source = { index: 0, line: 0, column: 0 };
      mappings.split(';').forEach((fields, row) => {
        let column = row === 0 ? offset.column : 0;
        for (const field of fields ? fields.split(',') : []) {
          const numbers = numbersIn(field);
          column += numbers[0] ?? 0;
          const entry = { line: row + offset.line, column };
          entries.push(entry);
          if (numbers.length < 4) continue;
          entry.file = files[(source.index += numbers[1])];
          entry.sourceLine = source.line += numbers[2];
          entry.sourceColumn = source.column += numbers[3];
          entry.isNamed = numbers.length > 4;
        }
      });
    }
    return entries.sort((one, other) => one.line - other.line || one.column - other.column);
  }
}

module.exports = { SourceMap, toFile };
