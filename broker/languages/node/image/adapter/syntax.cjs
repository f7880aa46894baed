// The syntax tree of a script as V8 runs it, which is always plain JavaScript.
'use strict';

const trees = new WeakMap();

function childrenOf(node) {
  const children = [];
  for (const [key, value] of Object.entries(node)) {
    if (key === 'parent' || !value || typeof value !== 'object') continue;
    for (const child of Array.isArray(value) ? value : [value])
      if (typeof child?.type === 'string') children.push(child);
  }
  return children;
}

// The node and all within it, but for what lies in a node that `isClosed` picks.
function* descend(root, isClosed = () => false) {
  for (const pending = [root]; pending.length; ) {
    const node = pending.pop();
    yield node;
    if (node !== root && isClosed(node)) continue;
    for (const child of childrenOf(node)) {
      child.parent = node;
      pending.push(child);
    }
  }
}

// Undefined for a text that does not parse.
function parse(text, isModule) {
  const leniently = { allowReturnOutsideFunction: true, allowSuperOutsideMethod: true, checkPrivateFields: false };
  try {
    return require('acorn').parse(text, {
      ecmaVersion: 'latest',
      sourceType: isModule ? 'module' : 'script',
      ...leniently,
    });
  } catch {
    return undefined;
  }
}

// The script must have been loaded.
function treeOf(script) {
  if (!trees.has(script)) trees.set(script, parse(script.code.text, script.isModule));
  return trees.get(script);
}

// The innermost node at a location. It, and each node around it, knows its `parent`.
function nodeAt(script, location) {
  const offset = script.offsetOf(location);
  let node = treeOf(script);
  // A statement that makes a function can have that function's position.
  const holds = (child) =>
    child.start <= offset && offset < child.end && !(isFunction(child) && child.start === offset);
  for (let child; node && (child = childrenOf(node).find(holds)); node = child) child.parent = node;
  return node;
}

function isFunction(node) {
  return /^(Arrow)?Function/.test(node.type);
}

// The node itself, or the nearest around it, that passes the test.
function nearest(node, test) {
  while (node && !test(node)) node = node.parent;
  return node;
}

// The function that the node is in, or else the whole program.
function bodyAround(node) {
  return nearest(node, (outer) => isFunction(outer) || !outer.parent);
}

// Whether an identifier stands for a variable, and is not a property's name or a label.
function isVariable(node) {
  const { parent } = node;
  if (node.type !== 'Identifier' || parent.label === node || parent.type === 'MetaProperty') return false;
  return parent.computed || parent.value === node || (parent.property !== node && parent.key !== node);
}

// The identifiers that a pattern binds.
function boundBy(pattern) {
  if (!pattern || pattern.type === 'Identifier') return pattern ? [pattern] : [];
  const parts = pattern.elements ?? pattern.properties ?? [pattern.value ?? pattern.left ?? pattern.argument];
  return parts.flatMap(boundBy);
}

// Each identifier that the tree declares, with the node throughout which it can be used.
function declarationsIn(tree) {
  const isBlock = (node) => /^(Block|For|Switch)\w*Statement$|^(StaticBlock|Program)$/.test(node.type);
  const found = [];
  const declare = (patterns, scope) => found.push(...patterns.flatMap(boundBy).map((name) => ({ name, scope })));
  for (const node of descend(tree)) {
    if (node.type === 'VariableDeclarator')
      declare([node.id], node.parent.kind === 'var' ? bodyAround(node) : nearest(node, isBlock));
    else if (node.type === 'CatchClause') declare([node.param], node);
    else if (/^Import\w*Specifier$/.test(node.type)) declare([node.local], tree);
    else if (/^(Function|Class)Declaration$/.test(node.type)) declare([node.id], nearest(node, isBlock));
    else if (/^(Function|Class)Expression$/.test(node.type)) declare([node.id], node);
    if (isFunction(node)) declare(node.params, node);
  }
  return found;
}

module.exports = { bodyAround, declarationsIn, descend, isFunction, isVariable, nearest, nodeAt, parse, treeOf };
