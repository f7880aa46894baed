// Finds which declaration each name refers to, and which variables closures share.
'use strict';

const { isFunction, loweredBody, targetsIn } = require('./tree.cjs');

const BLOCKS = /^(BlockStatement|StaticBlock|For(In|Of)?Statement|SwitchStatement|CatchClause|ClassExpression)$/;

function isReference(node) {
  const { parent } = node;
  if (parent.property === node || (parent.key === node && parent.value !== node)) return parent.computed;
  return parent.label !== node && parent.type !== 'MetaProperty';
}

class Scopes {
  #references = [];
  // Functions that cannot run inside a `try`, or whose names cannot be known, each with the reason.
  obstacles = new Map();
  privateAccessors = new Set();

  // Gives each name that is declared in the script its `binding`. `top` is the node of the module.
  constructor(top) {
    this.top = top;
    const scope = { names: new Map(), owner: top };
    scope.hoisting = scope;
    for (const child of top.children) this.#visit(child, scope);
    for (const [node, from] of this.#references) {
      for (let scope = from; scope && !node.binding; scope = scope.outer) node.binding = scope.names.get(node.name);
      if (node.binding && node.binding.owner !== from.owner) node.binding.isShared = true;
    }
  }

  #declare(pattern, scope, kind, declaration) {
    for (const { node } of targetsIn(pattern)) {
      const earlier = scope.names.get(node.name);
      if (!earlier) scope.names.set(node.name, { id: node, kind, declaration, owner: scope.owner });
      else if (kind === 'function' || earlier.kind === 'function')
        this.obstacles.set(scope.owner, `it declares ${node.name} twice`);
    }
  }

  #enterFunction(node, outer) {
    if (node.type === 'FunctionDeclaration' && node.id) this.#declare(node.id, outer, 'function', node);
    const owner = node.isLowered ? outer.owner : node;
    const lowered = loweredBody(node);
    if (lowered) lowered.isLowered = true;
    const named = { names: new Map(), outer, owner };
    if (node.type === 'FunctionExpression' && node.id) this.#declare(node.id, named, 'function', node);
    const scope = { names: new Map(), outer: named, owner };
    scope.hoisting = scope;
    for (const parameter of node.params) this.#declare(parameter, scope, 'parameter', node);
    return scope;
  }

  #visit(node, outer) {
    let scope = outer;
    if (isFunction(node)) scope = this.#enterFunction(node, outer);
    else if (BLOCKS.test(node.type) && !isFunction(node.parent)) {
      scope = { names: new Map(), outer, owner: outer.owner, hoisting: outer.hoisting };
      if (node.type === 'StaticBlock') scope.hoisting = scope;
    }
    switch (node.type) {
      case 'Identifier':
        if (isReference(node)) this.#references.push([node, scope]);
        break;
      case 'VariableDeclaration':
        for (const { id } of node.declarations)
          this.#declare(id, node.kind === 'var' ? scope.hoisting : scope, node.kind, node);
        break;
      case 'ClassDeclaration':
      case 'ClassExpression':
        if (node.id) this.#declare(node.id, scope, 'class', node);
        break;
      case 'CatchClause':
        if (node.param) this.#declare(node.param, scope, 'let', node);
        break;
      case 'ImportDeclaration':
        for (const specifier of node.specifiers) this.#declare(specifier.local, scope, 'import', specifier);
        return;
      case 'WithStatement':
        this.obstacles.set(scope.owner, 'it has a `with` statement');
        break;
      case 'MethodDefinition':
        if (node.key.type === 'PrivateIdentifier') this.privateAccessors.add(`#${node.key.name}`);
        break;
    }
    for (const child of node.children) this.#visit(child, scope);
  }
}

module.exports = { Scopes };
