// Foretells, as an error is thrown, whether the program will catch it.
//
// V8 takes whatever a test runner or the module loader catches for caught. Waiting until they report it would be too
// late, since `finally` blocks run on the way. So the code of each caller is read, and the error followed through it.
'use strict';

const { bodyAround, descend, isFunction, isVariable, nearest, nodeAt } = require('./syntax.cjs');

// These hand an error on to whoever asked for the module.
const LOADERS =
  /\/node_modules\/(jest-runtime|vite-node|vite|vitest|tsx|ts-node|pirates)\/|^node:internal\/(modules|main)\//;
const ASYNC_HELPERS = /\/node_modules\/(tslib|@babel\/runtime|@swc\/helpers|regenerator-runtime)\//;
const LOWERS_ASYNC = /^_*(awaiter|async|async_?to_?generator\d*)$/i;
const PROMISE_LINKS = /^(await|async function|Promise\.\w+)$/;

// The outcomes. An error is LOST if it reaches a runner, the loader, or a promise that nobody looks at.
// It is HELD in a promise that goes where it cannot be followed.
const CAUGHT = 'caught';
const LOST = 'lost';
const HELD = 'held';
const UNKNOWN = 'unknown';
const RETURNED = 'returned';

const isCall = (node) => /^(Call|New|Import|TaggedTemplate)Expression$/.test(node.type);

// The last name in a callee: `then` of `a.then`, and `fee` of `(0, rates.fee)`.
function nameOf(callee) {
  if (callee?.type === 'SequenceExpression') return nameOf(callee.expressions.at(-1));
  if (callee?.type !== 'MemberExpression') return callee?.name ?? '';
  return callee.property.name === 'default' ? nameOf(callee.object) : (callee.property.name ?? '');
}

// What a caller is in the middle of. V8 gives an `import()`, and the rounds of a `for await`, their statement's place.
function callAt(node) {
  const found = nearest(
    node,
    (outer) => isCall(outer) || isFunction(outer) || /(Statement|Declaration)$/.test(outer.type),
  );
  if (!found || isCall(found)) return found;
  const loop = [found, found.parent].find((outer) => outer?.await);
  return loop ?? [...descend(found, isFunction)].find((inner) => inner.type === 'ImportExpression');
}

function isExecutor(body) {
  return body.parent?.type === 'NewExpression' && nameOf(body.parent.callee) === 'Promise' && isFunction(body);
}

// Also one that was compiled into a generator, for an older JavaScript.
function isAsync(body) {
  return body.async || (body.generator && isCall(body.parent) && LOWERS_ASYNC.test(nameOf(body.parent.callee)));
}

// Compiled further still, into a state machine, its `try` blocks are only numbers in a table.
function isStateMachine(body) {
  return (
    isFunction(body) && isCall(body.parent) && /^(__generator|_ts_generator|wrap|w)$/.test(nameOf(body.parent.callee))
  );
}

function handsOn({ param, body }) {
  const last = body.body.at(-1);
  if (
    !param?.name ||
    [...descend(body, isFunction)].some((node) => /^(Return|Break|Continue)Statement$/.test(node.type))
  )
    return false;
  if (last?.type === 'ThrowStatement') return last.argument.name === param.name;
  return nameOf(last?.expression?.callee) === 'done' && last.expression.arguments[0]?.name === param.name && LOST;
}

// What the `try` statements around the node, in its own function, do with an error. Undefined if it goes on.
function throughTries(node) {
  for (; node.parent && !isFunction(node); node = node.parent) {
    if (node.parent.type !== 'TryStatement' || node.parent.block !== node || !node.parent.handler) continue;
    const handed = handsOn(node.parent.handler);
    if (handed !== true) return handed || CAUGHT;
  }
  return undefined;
}

function throughVariable(name, from, seen) {
  const uses = [...descend(bodyAround(from))].filter(
    (node) => node.name === name && node.start >= from.end && isVariable(node),
  );
  const fates = uses.map((use) => {
    const fate = throughPromise(use, seen);
    return typeof fate === 'string' ? fate : (throughTries(fate) ?? fate);
  });
  if (fates.includes(CAUGHT)) return CAUGHT;
  return fates.includes(UNKNOWN) ? UNKNOWN : (fates.find((fate) => fate !== LOST) ?? UNKNOWN);
}

// What becomes of the rejected promise that the node gives: an outcome, RETURNED, or the `await` that throws its error.
function throughPromise(node, seen = new Set()) {
  if (seen.has(node)) return UNKNOWN;
  seen.add(node);
  const { parent } = node;
  switch (parent.type) {
    case 'AwaitExpression':
    case 'ForOfStatement':
      return parent;
    case 'YieldExpression':
      return isAsync(bodyAround(parent)) ? parent : UNKNOWN;
    case 'ReturnStatement':
    case 'ArrowFunctionExpression':
      return RETURNED;
    case 'ExpressionStatement':
      return LOST;
    case 'ArrayExpression':
    case 'ChainExpression':
    case 'ConditionalExpression':
    case 'LogicalExpression':
    case 'SequenceExpression':
      return throughPromise(parent, seen);
    case 'VariableDeclarator':
    case 'AssignmentExpression': {
      const { name } = parent.id ?? parent.left;
      return name ? throughVariable(name, parent, seen) : UNKNOWN;
    }
    case 'MemberExpression':
      return parent.parent.callee === parent ? throughMethod(parent.parent, seen) : UNKNOWN;
    case 'CallExpression': {
      const name = nameOf(parent.callee);
      if (parent.callee.object?.name === 'Promise' && /^(all|race|resolve)$/.test(name))
        return throughPromise(parent, seen);
      const matcher = parent.parent.property?.name;
      if (matcher === 'resolves') return LOST;
      return matcher === 'rejects' || /^(rejects|allSettled|throwsAsync)$/.test(name) ? CAUGHT : UNKNOWN;
    }
    default:
      return UNKNOWN;
  }
}

function throughMethod(call, seen) {
  const name = nameOf(call.callee);
  if (!/^(then|catch|finally)$/.test(name)) return UNKNOWN;
  const handler = { then: call.arguments[1], catch: call.arguments[0] }[name];
  if (!handler) return throughPromise(call, seen);
  return handler.name === 'done' ? LOST : CAUGHT;
}

// The frames of a pause, and then those that were on the stack when each async caller was left.
// `isLinked` says that a frame's promise, and no error, is what comes back to it.
function callersOf({ callFrames, asyncStackTrace }, scripts, followsTimers) {
  const callers = [];
  function add(frames, isLinked) {
    for (const frame of frames) {
      const location = frame.location ?? frame;
      const script = scripts.get(location.scriptId);
      if (script.url === 'node:internal/process/task_queues') return;
      callers.push({ script, location, name: frame.functionName, isLinked: isLinked && frame === frames[0] });
    }
  }
  add(callFrames, false);
  for (let earlier = asyncStackTrace; earlier; earlier = earlier.parent) {
    if (!followsTimers && !PROMISE_LINKS.test(earlier.description)) break;
    add(earlier.callFrames, true);
  }
  return callers;
}

// For a call of an executor's `reject`: the callers from its `new Promise` on. Undefined for any other pause.
async function fromPromise(pause, scripts) {
  const [top] = pause.callFrames;
  const script = await scripts.load(top.location.scriptId);
  const node = nodeAt(script, top.location);
  const call = node && nearest(node, (outer) => isCall(outer) || /Statement$/.test(outer.type));
  if (!call?.callee || call.type === 'NewExpression') return undefined;
  const name = nameOf(call.callee);
  if (name === 'reject' && call.callee.object?.name === 'Promise') return callersOf(pause, scripts, false);
  const executor = nearest(call, (outer) => isExecutor(outer) && outer.params[1]?.name === name);
  if (!executor) return /reject/i.test(name) ? [] : undefined;
  const callers = callersOf(pause, scripts, true);
  const index = callers.findIndex(
    (caller) => caller.script === script && script.offsetOf(caller.location) === executor.parent.start,
  );
  return index < 0 ? [] : callers.slice(index);
}

// With `within`, it looks no further than the frames that pass that test.
async function foretell(pause, scripts, within = () => true) {
  const rejected = pause.reason === 'promiseRejection' ? await fromPromise(pause, scripts) : undefined;
  let isPromise = Boolean(rejected);
  let isLoading = false;
  // A loader hands on a module's errors, but catches some of its own.
  let isFromModule = false;
  const callers = rejected ?? callersOf(pause, scripts, false);
  // A runner's code that the project has called, as by `test(…)`, catches errors as any library's does.
  const firstOwn = callers.findIndex((caller) => caller.script.isOwn);
  for (const [index, { script, location, name, isLinked }] of callers.entries()) {
    if (!within(script)) return UNKNOWN;
    isPromise ||= isLinked;
    if (script.isRunner && index > firstOwn && !/throws|rejects/i.test(name)) return LOST;
    if (LOADERS.test(script.url) && isFromModule) {
      isLoading = true;
      continue;
    }
    if (isLoading && script.isInternal) continue;
    isFromModule ||= !script.isInternal && !LOADERS.test(script.url);
    if (ASYNC_HELPERS.test(script.url)) continue;
    await scripts.load(script.id);
    if (isPromise && script.mapped && !script.mapped.spanAt(script.offsetOf(location))) continue;
    let node = nodeAt(script, location);
    if (!node) return UNKNOWN;
    const call = callAt(node);
    if (isLoading) isPromise = call?.type === 'ImportExpression' || /import/i.test(nameOf(call?.callee));
    isLoading = false;
    if (isPromise) {
      node = !call ? UNKNOWN : call.await ? call : throughPromise(call);
      if (node === RETURNED) continue;
      if (node === UNKNOWN) return HELD;
      if (typeof node === 'string') return node === LOST && !script.isOwn ? UNKNOWN : node;
    }
    const fate = throughTries(node);
    const body = bodyAround(node);
    if (fate || isStateMachine(body)) return fate ?? UNKNOWN;
    isPromise = Boolean(isAsync(body) || isExecutor(body));
    isLoading = !body.parent && script.isModule;
  }
  return isLoading ? LOST : UNKNOWN;
}

// Whether the function that made the call at this location will go on once that call's promise has settled.
function isAwaiting(script, location) {
  const node = nodeAt(script, location);
  if (!node) return false;
  const body = bodyAround(node);
  const call = isAsync(body) || body.sourceType === 'module' ? callAt(node) : undefined;
  return Boolean(call) && (call.await || ![LOST, RETURNED].includes(throughPromise(call)));
}

module.exports = { CAUGHT, HELD, LOST, isAwaiting, foretell };
