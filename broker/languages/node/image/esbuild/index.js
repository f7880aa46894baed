// The image's tsx finds this in esbuild's place. It gives esbuild's own results, sooner.
//
// tsx's cache is among the temporary files, and is not yet written when a program first stops. And for its first
// synchronous call esbuild starts a worker thread, which takes as long as a dozen calls that each start a process.
'use strict';

const { createHash, randomUUID } = require('node:crypto');
const fs = require('node:fs');

const FOLDER = `${__dirname}/../../../esbuild`;
const CACHE = process.env.HOME && !process.env.TSX_DISABLE_CACHE && `${process.env.HOME}/.cache/runs/esbuild`;
const MOST_PROCESSES = 10;
const { version } = require(`${FOLDER}/package.json`);
let compiled = 0;
let threadless;

// esbuild reads this variable once, as it loads.
function loadThreadless() {
  const before = process.env.ESBUILD_WORKER_THREADS;
  process.env.ESBUILD_WORKER_THREADS = '0';
  try {
    return require(FOLDER);
  } finally {
    if (before === undefined) delete process.env.ESBUILD_WORKER_THREADS;
    else process.env.ESBUILD_WORKER_THREADS = before;
    delete require.cache[require.resolve(FOLDER)];
  }
}

// A transform reads no file, so its result depends on nothing else. Errors are avoided, since each costs a pause.
function fileFor(code, options) {
  const key = createHash('sha256').update(JSON.stringify([version, options, code]));
  return CACHE && `${CACHE}/${key.digest('hex')}`;
}

function recall(file) {
  try {
    return file && fs.existsSync(file) && JSON.parse(fs.readFileSync(file, 'utf8'));
  } catch {
    return undefined;
  }
}

function keep(file, result) {
  if (!file) return;
  try {
    const draft = `${file}.${randomUUID()}`;
    fs.mkdirSync(CACHE, { recursive: true });
    fs.writeFileSync(draft, JSON.stringify(result));
    fs.renameSync(draft, file);
  } catch {
    // It is compiled again next time.
  }
}

function transformSync(code, options) {
  const file = fileFor(code, options);
  let result = recall(file);
  if (result) return result;
  const esbuild = ++compiled > MOST_PROCESSES ? require(FOLDER) : (threadless ??= loadThreadless());
  result = esbuild.transformSync(code, options);
  keep(file, result);
  return result;
}

async function transform(code, options) {
  const file = fileFor(code, options);
  let result = recall(file);
  if (result) return result;
  result = await require(FOLDER).transform(code, options);
  keep(file, result);
  return result;
}

module.exports = { transform, transformSync, version };
