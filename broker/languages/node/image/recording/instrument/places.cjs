// The sites for reading and writing variables, fields and items.
//
// V8 quotes some expressions in its errors, as in "a.b.c is not a function". Nothing may be inserted into those, so
// their places are peeked at: the recorder looks them up by itself, just before or after the program does.
'use strict';

const { keyOf, unwrap } = require('./tree.cjs');

const CONSTANT = ['computed'];
// Variables that name code, and not data.
const CODE = new Set(['function', 'class']);

class Places {
  #body;

  constructor(body) {
    this.#body = body;
  }

  // Undefined for a compiler's variable. The node may be a member that stands for an import.
  ofVariable(node) {
    const { original, scopes } = this.#body;
    const exported = (path, name) => ({ path, place: 'field', key: `export ${name}` });
    if (node.type === 'MemberExpression') return exported(original.importedName(node), keyOf(node));
    const { binding } = node;
    const path = original.nameOf(node);
    if (!path) return undefined;
    if (!binding) return { path, place: 'field', key: `global ${path}` };
    if (binding.kind === 'import') return exported(path, binding.declaration.imported?.name ?? 'default');
    const isOfModule = binding.owner === scopes.top;
    if (isOfModule && original.isExported(binding)) return exported(path, path);
    if (!binding.isShared) return { path };
    const file = isOfModule ? original.placeOf(binding.id)?.file : '';
    return { path, place: 'field', key: `${file} ${binding.id.start} ${path}` };
  }

  isVariable(node) {
    return node.type === 'Identifier' || (node.type === 'MemberExpression' && this.#body.original.importedName(node));
  }

  // The argument that names the frame which holds a shared variable.
  #ownerOf({ binding }) {
    if (!binding?.isShared || binding.owner === this.#body.scopes.top) return '';
    let body = this.#body;
    while (body && body.node !== binding.owner) body = body.outer;
    return body ? `,${body.frame}` : '';
  }

  // The `source` of a variable's value. If reading it is an event, the call that logs it has that `head` and `more`.
  readVariable(node) {
    const body = this.#body;
    const { binding } = node;
    if (node.type === 'Identifier' && (!binding || CODE.has(binding.kind))) return { source: CONSTANT };
    const place = this.ofVariable(node);
    if (!place) return { source: (binding.user === body && binding.source) || CONSTANT };
    if (!place.place) return { source: ['variable', place.path] };
    const site = body.site({ kind: 'read', ...place });
    return { source: ['read', site], head: `${body.frame}.variable(${site},`, more: this.#ownerOf(node) };
  }

  // The `head` and `more` of the call that logs it. What a compiler's variable is given is only remembered.
  writeVariable(node, source, { step, path } = {}) {
    const body = this.#body;
    const place = this.ofVariable(node);
    if (!place) return void (node.binding && Object.assign(node.binding, { user: body, source, path }));
    const site = body.site({ kind: 'write', ...place, source, step });
    return { head: `${body.frame}.variable(${site},`, more: this.#ownerOf(node) };
  }

  // `of` is the source of the holder.
  member(kind, node, of, more) {
    const { original } = this.#body;
    const key = keyOf(node);
    const isField = key !== undefined && (!node.computed || typeof node.property.value === 'string');
    const place = isField
      ? { path: original.pathOf(node), place: 'field', key }
      : { path: original.pathOf(node.object), place: 'item' };
    return { site: this.#body.site({ kind, ...place, of, ...more }), isField };
  }

  // Code that gives the same value as a node, at no risk and with no effect.
  repeatable(given) {
    const node = unwrap(given);
    if (node.type === 'ThisExpression') return 'this';
    if (node.type === 'Identifier') return node.binding && node.name;
    if (node.type !== 'Literal' || node.regex || /[\n\r\u2028\u2029]/.test(node.raw)) return undefined;
    return node.raw;
  }

  // `holder` has the `source` of a member's object, and the `code` that peeks at it. So has the result.
  peek(kind, node, holder, more) {
    const { frame, scopes } = this.#body;
    const key = keyOf(node);
    if (node.property.type === 'PrivateIdentifier') {
      if (holder.code !== 'this' || scopes.privateAccessors.has(key) || node.optional) return undefined;
      const { site } = this.member(kind, node, holder.source, more);
      return { source: ['read', site], code: `${frame}.field(${site},this.${key},this)`, logs: true };
    }
    const index = node.computed ? this.repeatable(node.property) : '0';
    if (!holder.code || !index) return undefined;
    const { site } = this.member(kind, node, holder.source, more);
    return { source: ['read', site], code: `${frame}.peek(${site},${holder.code},${index})`, logs: true };
  }

  // Code that logs a write to a pattern's target, once that has happened.
  written({ node, source }, path) {
    if (node.type === 'Identifier') {
      const call = this.writeVariable(node, source, { path });
      return call && node.binding ? `${call.head}${node.name}${call.more})` : undefined;
    }
    return this.peek('write', node, this.#unlogged(node.object), { source })?.code;
  }

  #unlogged(given) {
    const node = unwrap(given);
    if (node.type === 'MemberExpression')
      return this.peek('read', node, this.#unlogged(node.object)) ?? { source: CONSTANT };
    return { source: CONSTANT, code: this.repeatable(node) };
  }
}

module.exports = { CONSTANT, Places };
