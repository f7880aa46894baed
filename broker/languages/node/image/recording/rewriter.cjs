// Gives the code to run in a script's place. What it makes does not depend on what is recorded, and is kept for later runs.
'use strict';

const { createHash, randomUUID } = require('node:crypto');
const { existsSync, mkdirSync, readFileSync, renameSync, statSync, writeFileSync } = require('node:fs');
const { stripTypeScriptTypes } = require('node:module');
const { OPEN } = require('../scripts/insertions.cjs');
const { requirePrivately } = require('./private-realm.cjs');

const CACHE = process.env.HOME && `${process.env.HOME}/.cache/runs/recorder`;
const { Selection } = requirePrivately('selection.cjs');
const { reportFailures } = requirePrivately('reporters.cjs');
const { parse, stringify } = JSON;
// The image's build writes this file, which has a digest of the recorder's code.
const VERSION = read(`${__dirname}/version`);

const digest = (text = '') => createHash('sha256').update(text).digest('hex');

function read(file) {
  return statSync(file, { throwIfNoEntry: false })?.isFile() ? readFileSync(file, 'utf8') : undefined;
}

function recall(file) {
  if (!existsSync(file)) return undefined;
  const text = readFileSync(file, 'utf8');
  const end = text.indexOf('\n');
  const inputs = parse(text.slice(0, end));
  return inputs.every(([input, sum]) => digest(read(input)) === sum) ? text.slice(end + 1) : undefined;
}

function keep(file, inputs, code) {
  try {
    const draft = `${file}.${randomUUID()}`;
    mkdirSync(CACHE, { recursive: true });
    writeFileSync(draft, `${stringify(inputs)}\n${code}`);
    renameSync(draft, file);
  } catch {
    // It is instrumented again next time.
  }
}

// Node warns of this function, though not when it strips types by itself.
function withoutTypes(code) {
  const { emitWarning } = process;
  const transforms = process.features.typescript === 'transform';
  process.emitWarning = () => {};
  try {
    return stripTypeScriptTypes(code, transforms ? { mode: 'transform', sourceMap: true } : {});
  } finally {
    process.emitWarning = emitWarning;
  }
}

class Rewriter {
  #note;

  constructor(options, note) {
    this.selection = new Selection(options);
    this.root = options.root;
    this.#note = note;
  }

  // `how` has Node's `format` for it, or else whether it `isScript` of node:vm, with that one's `columnOffset`.
  rewrite(code, file, how) {
    if (typeof code !== 'string' || !file?.startsWith('/') || code.includes(OPEN)) return code;
    if (!this.selection.covers(file, code)) return reportFailures(code, file);
    try {
      return this.#instrumented(code, file, how);
    } catch (error) {
      this.#note(file, `it is not recorded: ${error.message}`);
      return code;
    }
  }

  #instrumented(code, file, how) {
    const kept = CACHE && VERSION && `${CACHE}/${digest(stringify([VERSION, this.root, file, how]) + code)}`;
    let result = kept && recall(kept);
    if (result) return result;
    const inputs = [];
    const readInput = (input) => {
      const text = read(input);
      inputs.push([input, digest(text)]);
      return text;
    };
    const plain = how.format?.endsWith('typescript') ? withoutTypes(code) : code;
    result = requirePrivately('instrument/index.cjs').instrument(plain, file, how, this.root, readInput);
    if (kept) keep(kept, inputs, result);
    return result;
  }
}

module.exports = { Rewriter };
