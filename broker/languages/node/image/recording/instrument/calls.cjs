// Instruments calls, and knows what the common built-ins do with their arguments.
'use strict';

const { instanceFields } = require('./classes.cjs');
const { CONSTANT } = require('./places.cjs');
const { calleeOf, keyOf, unwrap } = require('./tree.cjs');

const VARYING = [
  [/^(Date\.now|performance\.now|process\.(hrtime(\.bigint)?|uptime))$/, 'the clock'],
  [/^(Math\.random|(crypto\.)?(random(UUID|Bytes|Int)|getRandomValues))$/, 'chance'],
  [/^((fs|fsp|fs\.promises)\.)?mkdtemp(Sync)?$/, 'a temporary name'],
];
const COPIERS = /^(Array\.from|Object\.(values|assign|freeze)|structuredClone|Set|Map)$/;
const COPYING_METHODS = /^(slice|concat|filter|flat|values|toSorted|toReversed|sort|reverse|splice)$/;
const CHANGING_METHODS = /^(push|unshift|splice|sort|reverse|fill|copyWithin|add|delete|clear)$/;
const CHANGERS = /^Object\.(assign|defineProperty|defineProperties)$/;
// By name, how many arguments it takes.
const KEYED_METHODS = new Map([
  ['get', 1],
  ['at', 1],
  ['set', 2],
]);
const ASSERTS = /(^|\.)(assert|ok|strict)$/;

// Adds the sites that containers.cjs expects, if the method may be a container's. Returns the first.
function methodSites(body, node, method, { of, given, path }) {
  const isSpread = node.arguments.some(({ type }) => type === 'SpreadElement');
  const add = (kind, place, more) => body.site({ kind, place, path, of, method, ...more });
  if (KEYED_METHODS.get(method) === given.length && !isSpread) {
    for (const argument of node.arguments) body.edits.pass(argument, `${body.frame}.hold(`);
    return method === 'set' ? add('write', 'item', { source: given[1] }) : add('read', 'item');
  }
  if (method === 'push' && !isSpread)
    return given.map((source) => add('write', 'item', { source, count: given.length }))[0];
  if (method === 'pop' || method === 'shift') return [add('read', 'item'), add('write', 'whole')][0];
  if (!CHANGING_METHODS.test(method)) return undefined;
  return add('write', 'whole', { method: 'change', source: ['computed', ...given] });
}

function resultOf(called, name, method, receiver, given, node) {
  const varying = VARYING.find(([pattern]) => pattern.test(name))?.[1];
  if (varying) return ['varying', varying];
  if (name === 'Date' && !node.arguments.length) return ['varying', 'the clock'];
  if (name === 'Promise.resolve' && given.length) return ['either', given[0], called];
  const copied = COPIERS.test(name) ? given : COPYING_METHODS.test(method) ? [receiver, ...given] : [];
  if (copied.length) return ['either', called, ...copied.map((source) => ['items', source])];
  return method === 'find' || method === 'findLast' ? ['either', called, ['part', null, receiver]] : called;
}

// Returns the `source` of its result, and for a quoted `map.get(key)` the `code` that peeks at that.
function call(body, node, { isQuoted }) {
  const { edits, expressions, frame, original, places } = body;
  const callee = calleeOf(node);
  const name = original.pathOf(callee);
  if (name === '…' && callee.name === '__name') return { source: expressions.value(node.arguments[0]) };
  const isMethod = callee.type === 'MemberExpression' && !places.isVariable(callee);
  const method = isMethod ? keyOf(callee) : undefined;
  let receiver = { source: CONSTANT };
  if (isMethod) {
    receiver = expressions.path(callee.object);
    if (callee.computed) body.skip(callee.property);
  } else if (!places.isVariable(callee)) body.statements.uses(expressions.quoted(callee));
  if (unwrap(node.callee ?? node.tag) !== callee)
    for (const other of unwrap(node.callee ?? node.tag).expressions.slice(0, -1)) body.skip(other);

  const written = node.arguments ?? node.quasi.expressions;
  const given = [];
  let rest;
  for (const argument of written) {
    if (argument.type === 'SpreadElement') rest = expressions.quoted(argument.argument);
    else {
      const source = expressions.value(argument);
      if (rest) body.statements.uses(source);
      else given.push(source);
    }
  }
  const of = isMethod ? receiver.source : undefined;
  const site = body.site({
    kind: 'call',
    name,
    receiver: of,
    arguments: node.quasi ? [CONSTANT, ...given] : given,
    rest,
  });
  if (written.length === 1 && ASSERTS.test(name)) body.quotes[site] = original.callAt(node);
  const last = written.at(-1);
  if (!last || last.type === 'SpreadElement') body.bareCalls.add(method ?? name);
  else edits.pass(last, `${frame}.calling(${site},`);
  const source = node.quasi ? ['call', site] : resultOf(['call', site], name, method, receiver.source, given, node);
  if (node.type !== 'CallExpression') return { source: (expressions.settle(receiver), source) };

  const path = isMethod && original.pathOf(callee.object);
  const key = isQuoted && method === 'get' && written.length === 1 && places.repeatable(last);
  if (key && receiver.code) {
    const read = body.site({ kind: 'read', place: 'item', path, of });
    const code = `${frame}.peekEntry(${read},${receiver.code},${key})`;
    return { source: ['either', ['read', read], source], code, logs: true };
  }
  const facts = { of, given: rest ? [...given, rest] : given, path };
  const first = !isQuoted && receiver.code && method ? methodSites(body, node, method, facts) : undefined;
  if (first !== undefined) {
    edits.pass(node, `${frame}.method(${first},${receiver.code},`);
    return { source: body.sites[first].kind === 'read' ? ['either', ['read', first], source] : source };
  }
  expressions.settle(receiver);
  if (!isQuoted && CHANGERS.test(name) && given.length && original.pathOf(written[0]) !== '…') {
    const place = { path: original.pathOf(written[0]), place: 'whole', of: given[0] };
    const changed = body.site({ kind: 'write', ...place, source: ['computed', ...given.slice(1)], method: 'assign' });
    edits.pass(node, `${frame}.method(${changed},0,`);
  } else if (!isQuoted && callee.type === 'Super') {
    edits.pass(node, `${frame}.variable(${body.site({ kind: 'write', path: 'this', source })},`);
    edits.pass(node, `${frame}.first(`, `,${instanceFields(body)}`);
  }
  return { source };
}

module.exports = { call };
