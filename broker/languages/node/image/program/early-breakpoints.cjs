// Sets breakpoints in a script between its compilation and its first statement.
//
// The adapter hears of a script only while the script is already running. A session in the program's own thread is
// told at once. Its breakpoints stop the program for the adapter, which releases them when it has set its own.
'use strict';

const { readFileSync } = require('node:fs');
const { Session } = require('node:inspector');
const Module = require('node:module');
const { locate, locateReporter } = require('../scripts/locations.cjs');
const { Script } = require('../scripts/script.cjs');
const tsJest = require('./ts-jest.cjs');

function read(file) {
  try {
    return readFileSync(file, 'utf8');
  } catch {
    return undefined;
  }
}

function setSourceMaps(isOn) {
  if (Module.getSourceMapsSupport?.().enabled !== isOn) Module.setSourceMapsSupport?.(isOn, { nodeModules: false });
}

// `wantedFile` is kept up to date by the adapter. `onOwnCode` is called before the project's first script runs.
function start(wantedFile, onOwnCode) {
  const session = new Session();
  const placed = new Map();
  let hasOwnCode = false;
  let hasMaps = false;
  let hasCatchers = false;
  let watchesErrors = false;

  // Within one thread, the answer comes before `post` returns.
  function send(method, parameters) {
    let outcome;
    session.post(method, parameters, (error, result) => (outcome = { error, result }));
    if (outcome.error) throw outcome.error;
    return outcome.result;
  }

  function run(task) {
    let step = task.next();
    while (!step.done) step = task.next(step.value[0] === 'read' ? read(step.value[1]) : send(...step.value));
    return step.value;
  }

  function* find(script, wanted) {
    const found = [wanted.stopsAtFailures && (yield* locateReporter(script))];
    for (const [file, lines] of Object.entries(wanted.lines)) {
      if (!(yield* script.holds(file))) continue;
      yield* script.load();
      for (const line of lines) found.push(yield* locate(script, file, line));
    }
    return new Map(found.filter(Boolean).map((point) => [script.offsetOf(point.location), point])).values();
  }

  function onScript({ params }) {
    if (!/^(file:|\/|node:internal\/test_runner\/)/.test(params.url)) return;
    const wanted = JSON.parse(read(wantedFile));
    const script = new Script(params, wanted.project);
    tsJest.onScript(script.file);
    if (script.isOwn && !hasMaps) {
      // With maps on, `assert` quotes no code that lacks one. So they stay on only where there may be some.
      hasMaps = Boolean(params.sourceMapURL) || read(`${wanted.project}/tsconfig.json`) !== undefined;
      setSourceMaps(hasMaps);
    }
    if (script.isOwn && !hasOwnCode) {
      hasOwnCode = true;
      onOwnCode();
    }
    // As adapter/failures.cjs does, which would be too late for this script.
    hasCatchers ||= script.isModule || script.isRunner;
    if (hasOwnCode && (hasCatchers || wanted.watchesAll) && !watchesErrors) {
      watchesErrors = true;
      if (wanted.stopsAtFailures) send('Debugger.setPauseOnExceptions', { state: 'all' });
    }
    for (const { location, reporter } of run(find(script, wanted))) {
      const { breakpointId } = send('Debugger.setBreakpoint', { location, condition: reporter?.condition });
      placed.set(script.id, [...(placed.get(script.id) ?? []), breakpointId]);
    }
  }

  function release(scriptId) {
    for (const breakpointId of placed.get(scriptId) ?? []) send('Debugger.removeBreakpoint', { breakpointId });
    placed.delete(scriptId);
  }

  // So that a printed stack names the lines of TypeScript. Node reads a script's map before it tells of the script.
  setSourceMaps(true);
  session.connect();
  send('Debugger.enable');
  send('Debugger.setSkipAllPauses', { skip: true });
  // V8 steps past a script only if every session agrees to.
  send('Debugger.setBlackboxPatterns', { patterns: ['.'] });
  session.on('Debugger.scriptParsed', (event) => {
    try {
      onScript(event);
    } catch {
      // Node would print a warning in the program's output. The adapter meets the same fault, and reports it.
    }
  });
  return { release };
}

module.exports = { start };
