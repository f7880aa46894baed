// What a function is called in the source, and what part it has in a test file.
'use strict';

const { stem } = require('./original.cjs');
const { calleeOf, isFunction, keyOf } = require('./tree.cjs');

const ANONYMOUS = '<anonymous>';
const SUITES = /^([fx]?describe|suite|context)$/;
const TESTS = /^([fx]?it|test|specify|(before|after)(Each|All)?)$/;

function helperName(call) {
  if (call.type !== 'CallExpression') return undefined;
  const callee = calleeOf(call);
  return callee.name ?? callee.property?.name;
}

// Past brackets, and esbuild's wrapper that keeps a name.
function outermost(node) {
  while (node.parent.type === 'ParenthesizedExpression' || helperName(node.parent) === '__name') node = node.parent;
  return node;
}

// Babel turns an async function into a generator that it passes to a helper.
function isBabelsAsync(fn) {
  return fn.generator && /^_asyncToGenerator\d*$/.test(helperName(fn.parent));
}

function withoutOwners(path) {
  return path.replace(/^(module\.exports|exports|this|…)(\.|$)/, '').replace('.prototype.', '.');
}

function memberName(member, own, original) {
  let key = keyOf(member) ?? `[${original.pathOf(member.key)}]`;
  const holder = member.parent;
  if (member.type !== 'Property') {
    const owner = nameOf(holder.parent, original);
    if (member.kind === 'constructor') return owner;
    return owner === ANONYMOUS ? key : `${owner}.${key}`;
  }
  // Babel lists a class's methods as `_createClass(Cart, [{ key: 'add', value: function … }])`.
  const list = holder.parent.parent;
  if (!/^_createClass\d*$/.test(list && helperName(list))) return own ?? key;
  key = holder.properties[0].value.value ?? own;
  return `${original.pathOf(list.arguments[0])}.${key}`;
}

// Also of a class.
function nameOf(node, original) {
  const own = node.id
    ? (original.nameOf(node.id) ?? (stem(node.id.name).replace(/^callee$/, '') || undefined))
    : undefined;
  const whole = outermost(node);
  const { parent } = whole;
  if (isBabelsAsync(node)) {
    let outer = parent;
    while (outer.parent && !isFunction(outer)) outer = outer.parent;
    if (outer.id) return stem(outer.id.name);
    return outer.parent?.callee ? nameOf(outer.parent, original) : nameOf(parent, original);
  }
  if (parent.value === whole && parent.key) return memberName(parent, own, original);
  if (parent.right === whole && /^Assignment/.test(parent.type)) {
    const path = withoutOwners(original.pathOf(parent.left));
    if (path && !path.includes('…') && (!own || path.endsWith(`.${own}`))) return path;
    if (!path && !own && parent.parent.init === parent) return nameOf(parent, original);
  }
  if (own) return own;
  if (roleOf(node, original) === 'test') return testName(parent, original);
  if (parent.init === whole && parent.id.type === 'Identifier') return original.nameOf(parent.id) ?? ANONYMOUS;
  return parent.type === 'ExportDefaultDeclaration' ? 'default' : ANONYMOUS;
}

function calleeWords(call, original) {
  let callee = calleeOf(call);
  // As in `describe.each(table)(…)`.
  while (callee.type === 'CallExpression' || callee.type === 'TaggedTemplateExpression') callee = calleeOf(callee);
  return original.pathOf(callee).split('.');
}

// Such as `it adds up`, or `beforeEach`.
function testName(call, original) {
  const [first] = call.arguments;
  const title = first.type === 'TemplateLiteral' ? first.quasis.map(({ value }) => value.cooked).join('…') : first.value;
  const [word] = calleeWords(call, original);
  return typeof title === 'string' ? `${word} ${title}`.replace(/\s+/g, ' ').trim() : word;
}

// 'suite' for the body of a `describe`, which runs while tests are collected, and 'test' for a test or its set-up.
function roleOf(fn, original) {
  const whole = outermost(fn);
  if (whole.parent.type !== 'CallExpression' || whole.parent.callee === whole) return undefined;
  const words = calleeWords(whole.parent, original);
  if (SUITES.test(words[0]) || words[1] === 'describe') return words[0] === 'context' && words[1] ? undefined : 'suite';
  return TESTS.test(words[0]) ? 'test' : undefined;
}

module.exports = { isBabelsAsync, nameOf, roleOf };
