// Helpers for acorn's trees.
'use strict';

const isFunction = ({ type }) =>
  type === 'FunctionExpression' || type === 'ArrowFunctionExpression' || type === 'FunctionDeclaration';

// Gives each node its `parent` and `children`.
function link(node) {
  const children = [];
  for (const key in node) {
    const value = node[key];
    if (value === null || typeof value !== 'object') continue;
    if (Array.isArray(value)) for (const item of value) item && children.push(item);
    else if (value.type) children.push(value);
  }
  node.children = children;
  for (const child of children) {
    if (!child.children) link(child);
    child.parent = node;
  }
}

function unwrap(node) {
  while (node.type === 'ParenthesizedExpression') node = node.expression;
  return node;
}

// Without the `(0, …)` that a compiler puts around an imported function.
function calleeOf(call) {
  const callee = unwrap(call.callee ?? call.tag);
  return callee.type === 'SequenceExpression' ? unwrap(callee.expressions.at(-1)) : callee;
}

// Of a member or a property. Undefined if it is known only at run time.
function keyOf(node) {
  const key = node.property ?? node.key;
  if (key.type === 'Literal') return key.regex ? undefined : String(key.value);
  if (node.computed) return undefined;
  return key.type === 'PrivateIdentifier' ? `#${key.name}` : key.name;
}

// What a pattern assigns to, each with the source of its value, given the source of the whole.
function targetsIn(pattern, source) {
  const node = unwrap(pattern);
  switch (node.type) {
    case 'ObjectPattern':
      return node.properties.flatMap((property) =>
        property.value
          ? targetsIn(property.value, ['part', keyOf(property) ?? null, source])
          : targetsIn(property, source),
      );
    case 'ArrayPattern':
      return node.elements.flatMap((element, index) =>
        element ? targetsIn(element, element.type === 'RestElement' ? source : ['part', String(index), source]) : [],
      );
    case 'RestElement':
      return targetsIn(node.argument, ['items', source]);
    case 'AssignmentPattern':
      return targetsIn(node.left, source);
    default:
      return [{ node, source }];
  }
}

// TypeScript and esbuild turn the body of an async function into a generator, which this returns.
function loweredBody(fn) {
  const only = fn.expression ? fn.body : fn.body.body.length === 1 && fn.body.body[0].argument;
  if (only?.type !== 'CallExpression') return undefined;
  const callee = calleeOf(only);
  const body = only.arguments.at(-1);
  return /^__(awaiter|async)$/.test(callee.name ?? callee.property?.name) && body?.generator ? body : undefined;
}

module.exports = { calleeOf, isFunction, keyOf, link, loweredBody, targetsIn, unwrap };
