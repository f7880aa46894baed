// Begins to record this thread. program/preload.cjs calls it, if the run is recorded.
'use strict';

const { runInContext } = require('node:vm');
const { hookLoaders } = require('./loaders.cjs');
const { requirePrivately } = require('./private-realm.cjs');
const { prepareRealm } = require('./realms.cjs');
const { Recorder } = require('./recorder.cjs');
const { Rewriter } = require('./rewriter.cjs');

function start(options) {
  const { readCode } = requirePrivately('codes.cjs');
  const note = (file, problem) => recorder.note(file, problem);
  const rewriter = new Rewriter(options, note);
  const recorder = new Recorder(options, (description) => {
    catchUp?.();
    return readCode(description, rewriter.selection);
  });
  prepareRealm(globalThis, recorder);
  const catchUp = hookLoaders(
    options,
    (code, file, how) => (recorder.log.isOpen ? rewriter.rewrite(code, file, how) : code),
    (context) => prepareRealm(runInContext('this', context), recorder),
    note,
  );
}

module.exports = { start };
