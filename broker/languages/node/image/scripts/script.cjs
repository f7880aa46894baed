// A script that V8 has compiled.
//
// The adapter and the program both use this folder, one with promises and one without. So its functions are
// generators: they yield `[method, parameters]` for the inspector, or `['read', file]`, and are given the answer.
'use strict';

const path = require('node:path');
const { Insertions, isBookkeeping } = require('./insertions.cjs');
const { Source, copiedLayout, mappedLayout } = require('./layout.cjs');
const { BREAKS, Lines } = require('./lines.cjs');
const { SourceMap, toFile } = require('./source-map.cjs');

const ADAPTER_FOLDER = path.dirname(__dirname);
const RUNNERS = new RegExp(
  '/node_modules/(jest-circus|jest-jasmine2|@vitest/runner|mocha|@tapjs/core|libtap|tap|tape|ava|uvu|qunit|jasmine-core|@hapi/lab)/' +
    '|^node:internal/test_runner/(test|harness)$',
);
// Before version 30, Jest puts this on a module's first line, and does not tell V8 or the map.
const JEST_WRAPPER = /^\(\{"Object\.<anonymous>":function\([^)]*\)\{/;

class Script {
  #parsed;
  #project;
  #map;
  // If the recorder has instrumented it: the lines of what V8 runs, and what was inserted.
  #running;
  #insertions;

  // `parsed` is the body of `Debugger.scriptParsed`.
  constructor(parsed, project) {
    this.#parsed = parsed;
    this.#project = project;
    this.id = parsed.scriptId;
    this.url = parsed.url;
    this.hash = parsed.hash;
    this.isModule = Boolean(parsed.isModule);
    this.file = /^(file:\/\/)?\//.test(this.url) ? toFile(this.url) : undefined;
    this.isLibrary = Boolean(this.file?.includes('/node_modules/'));
    // Node's own code, and the debugger's.
    this.isInternal = this.file
      ? !this.isLibrary && this.file.startsWith(`${ADAPTER_FOLDER}/`)
      : /^(node|debug-broker):/.test(this.url);
    this.isRecorder = Boolean(this.file?.startsWith(`${ADAPTER_FOLDER}/recording/`));
    this.isRunner = RUNNERS.test(this.url);
    this.isOwn = Boolean(this.file) && !this.isLibrary && !this.isInternal;
  }

  // Whether the script is that file, or was compiled from it.
  *holds(file) {
    return file === this.file || (this.isOwn && Boolean((yield* this.#sourceMap())?.files.has(file)));
  }

  // Sets `code`, the length of its wrapper's `prefix`, and the layouts that it has:
  // `copy` if it keeps its file's lines, and `mapped` by a source map.
  *load() {
    if (this.code) return this;
    const { scriptSource } = yield ['Debugger.getScriptSource', { scriptId: this.id }];
    if (Insertions.areIn(scriptSource)) {
      this.#insertions = new Insertions(scriptSource);
      this.#running = new Lines(scriptSource, BREAKS.v8);
    }
    const text = this.#insertions?.original ?? scriptSource;
    const code = new Lines(text, BREAKS.v8);
    let copy, mapped;
    const prefix = JEST_WRAPPER.exec(text)?.[0].length ?? Math.max(-this.#parsed.startColumn, 0);
    if (this.file) {
      const stored = yield ['read', this.file];
      const map = yield* this.#sourceMap();
      if (!map?.files.has(this.file)) copy = copiedLayout(code, prefix, new Source(this.file, stored ?? text));
      // A library is shown as it was published, unless a runner has compiled it again.
      if (map && !(copy && this.isLibrary)) mapped = yield* this.#layOut(map, text, prefix);
    }
    return this.code ? this : Object.assign(this, { code, prefix, copy, mapped, layout: mapped ?? copy });
  }

  offsetOf(location) {
    const offset = this.#runningOffset(location);
    return this.#insertions?.toOriginal(offset) ?? offset;
  }

  get isInstrumented() {
    return Boolean(this.#running);
  }

  // Whether the code there is the recorder's, and belongs to no statement.
  isBookkeeping(location) {
    return this.isInstrumented && isBookkeeping(this.#running.text, this.#runningOffset(location));
  }

  locationOf(offset) {
    const { line, column } = (this.#running ?? this.code).position(this.#insertions?.fromOriginal(offset) ?? offset);
    const columnNumber = Math.max(line === 0 ? column + this.#parsed.startColumn : column, 0);
    return { scriptId: this.id, lineNumber: line + this.#parsed.startLine, columnNumber };
  }

  #runningOffset({ lineNumber, columnNumber }) {
    const line = lineNumber - this.#parsed.startLine;
    const column = line === 0 ? columnNumber - this.#parsed.startColumn : columnNumber;
    return (this.#running ?? this.code).offset(line, column);
  }

  *#layOut(map, text, prefix) {
    const sources = new Map();
    for (const file of map.files) {
      const stored = yield ['read', file];
      if (stored !== undefined) sources.set(file, new Source(file, stored));
    }
    return sources.size ? mappedLayout(text, prefix, map.entries(), sources) : undefined;
  }

  *#sourceMap() {
    if (this.#map === undefined) this.#map = yield* this.#readMap(this.#parsed.sourceMapURL);
    return this.#map;
  }

  *#readMap(url) {
    if (!url) return null;
    try {
      const folder = path.dirname(this.file);
      if (url.startsWith('data:')) {
        const comma = url.indexOf(',');
        const data = url.slice(comma + 1);
        const isEncoded = url.slice(0, comma).endsWith(';base64');
        return new SourceMap(
          isEncoded ? Buffer.from(data, 'base64').toString() : decodeURIComponent(data),
          folder,
          this.#project,
        );
      }
      const file = toFile(url.startsWith('file:') ? url : decodeURI(url), folder);
      const json = yield ['read', file];
      return json === undefined ? null : new SourceMap(json, path.dirname(file), this.#project);
    } catch {
      return null; // A broken map is as good as none.
    }
  }
}

module.exports = { ADAPTER_FOLDER, Script };
