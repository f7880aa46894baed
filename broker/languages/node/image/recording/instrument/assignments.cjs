// Instruments the expressions that write: assignments, `++`, `--` and `delete`.
'use strict';

const { CONSTANT } = require('./places.cjs');
const { isFunction, targetsIn, unwrap } = require('./tree.cjs');

const CHOOSING = new Set(['||=', '&&=', '??=']);

function combined(node, old, given) {
  return [CHOOSING.has(node.operator) ? 'either' : 'computed', old, given];
}

// Such as a counter of coverage, `cov_1a().s[3]++`.
function isCompilers({ original }, target) {
  let root = target;
  while (root.object ?? root.callee) root = root.object ?? root.callee;
  return root.type === 'Identifier' && root.name.startsWith('cov_') && !original.nameOf(root);
}

// `evaluate` instruments the right side, and returns its source.
function write(body, node, target, evaluate, step) {
  const { edits, expressions, frame, original, places, statements } = body;
  const readsFirst = node.operator !== '=';
  if (places.isVariable(target)) {
    const old = readsFirst && expressions.quoted(target);
    const source = old ? combined(node, old, evaluate()) : evaluate();
    const call = places.writeVariable(target, source, { step, path: node.right && original.pathOf(node.right) });
    if (call) edits.pass(node, call.head, call.more);
    return source;
  }
  if (target.type !== 'MemberExpression' || target.object.type === 'Super' || isCompilers(body, target)) {
    body.skip(target);
    return evaluate();
  }
  const of = statements.uses(expressions.holder(target));
  const isPrivate = target.property.type === 'PrivateIdentifier';
  const peeked =
    readsFirst && isPrivate && places.peek('read', target, { source: of, code: places.repeatable(target.object) });
  const old = readsFirst && !isPrivate ? places.member('read', target, of).site : undefined;
  const before = peeked ? expressions.settle(peeked) : old && ['read', old];
  const source = readsFirst ? combined(node, before || CONSTANT, evaluate()) : evaluate();
  const { site, isField } = places.member('write', target, of, { source, step });
  edits.pass(target.object, old && isField ? `${frame}.holdOld(${old},` : `${frame}.hold(`);
  if (!isField) edits.pass(target.property, old ? `${frame}.holdOldKey(${old},` : `${frame}.hold(`);
  edits.pass(node, `${frame}.${isField ? 'field' : 'item'}(${site},`);
  return source;
}

function assignment(body, node) {
  const { edits, expressions, frame, places } = body;
  const target = unwrap(node.left);
  // V8 names a function in stack traces after the text of what it is assigned to.
  const namesFunction = target.type === 'MemberExpression' && isFunction(unwrap(node.right));
  if (namesFunction && node.parent.type === 'ExpressionStatement') {
    body.skip(node);
    const logged = places.isVariable(target) ? undefined : places.written({ node: target, source: CONSTANT });
    if (logged) edits.wrap(node, '', `,${logged}`);
    return CONSTANT;
  }
  if (!target.type.endsWith('Pattern')) return write(body, node, target, () => expressions.value(node.right));
  body.skip(target);
  const source = unpacked(body, node.right);
  const logged = targetsIn(target, source).flatMap((assigned) => places.written(assigned) ?? []);
  if (logged.length) edits.pass(node, `${frame}.first(`, `,${logged}`);
  return source;
}

// V8 quotes what cannot be unpacked, which is never a literal.
function unpacked({ expressions }, node) {
  return /^(Array|Object)Expression$/.test(node.type) ? expressions.value(node) : expressions.quoted(node);
}

function update(body, node) {
  const step = node.prefix ? undefined : node.operator === '++' ? 1 : -1;
  return write(body, node, unwrap(node.argument), () => CONSTANT, step);
}

function removal(body, node) {
  const { edits, expressions, frame, original } = body;
  const target = unwrap(node.argument);
  if (target.type !== 'MemberExpression' || target.object.type === 'Super') {
    body.skip(target);
    return CONSTANT;
  }
  const of = body.statements.uses(expressions.holder(target));
  const site = body.site({ kind: 'write', path: original.pathOf(target.object), place: 'whole', of });
  edits.pass(target.object, `${frame}.hold(`);
  edits.pass(node, `${frame}.whole(${site},`);
  return CONSTANT;
}

module.exports = { assignment, removal, unpacked, update };
