// Instruments expressions. Each method returns the source of the value, as docs/recorders.md defines it.
'use strict';

const { assignment, removal, update } = require('./assignments.cjs');
const { call } = require('./calls.cjs');
const { staticMembers } = require('./classes.cjs');
const { nameOf } = require('./naming.cjs');
const { CONSTANT } = require('./places.cjs');
const { keyOf, unwrap } = require('./tree.cjs');

const MOST_PARTS = 200;

const computed = (sources) => ['computed', ...sources.filter((source) => source !== CONSTANT)];

class Expressions {
  #body;
  // The code that is to run before the nearest expression or statement that can take it.
  peeks = [];

  constructor(body) {
    this.#body = body;
  }

  // For an expression that may be wrapped.
  value(node) {
    const [source, peeks] = this.collect(() => this.#wrapped(node));
    if (peeks.length) this.#body.edits.wrap(node, `(${peeks},`, ')');
    return source;
  }

  // Returns what `work` does, and the peeks that it needs.
  collect(work) {
    const outer = this.peeks;
    const peeks = (this.peeks = []);
    const result = work();
    this.peeks = outer;
    return [result, peeks];
  }

  // For an expression that V8 may quote in an error.
  quoted(node) {
    return this.settle(this.path(node));
  }

  settle({ source, code, logs }) {
    if (logs) this.peeks.push(code);
    return source;
  }

  // The `source` of a quoted expression. The `code` that gives its value, if there is any, has yet to be placed.
  path(given) {
    const { places } = this.#body;
    const node = unwrap(given);
    if (node.type === 'MemberExpression' && places.isVariable(node)) return { source: CONSTANT };
    switch (node.type) {
      case 'Identifier': {
        const { source, head, more } = places.readVariable(node);
        return head
          ? { source, code: `${head}${node.name}${more})`, logs: true }
          : { source, code: places.repeatable(node) };
      }
      case 'ThisExpression':
        return { source: ['variable', 'this'], code: 'this' };
      case 'MemberExpression': {
        const holder = this.path(node.object);
        const peeked = places.peek('read', node, holder);
        if (peeked) return peeked;
        if (node.computed) this.#unpeeked(node.property);
        return { source: ['part', keyOf(node) ?? null, this.settle(holder)] };
      }
      case 'ChainExpression':
        return this.path(node.expression);
      case 'CallExpression':
      case 'NewExpression':
      case 'TaggedTemplateExpression':
        return call(this.#body, node, { isQuoted: true });
      default:
        return { source: this.#compound(node, (part) => this.#unpeeked(part), true) };
    }
  }

  // For a quoted part that may not be evaluated at all.
  #unpeeked(node) {
    return this.collect(() => this.path(node).source)[0];
  }

  #wrapped(node) {
    const body = this.#body;
    const { edits, frame, places } = body;
    if (places.isVariable(node)) {
      const { source, head, more } = places.readVariable(node);
      if (head) edits.pass(node, head, more);
      return source;
    }
    switch (node.type) {
      case 'ThisExpression':
        return ['variable', 'this'];
      case 'ParenthesizedExpression':
        return this.#wrapped(node.expression);
      case 'MemberExpression': {
        if (node.object.type === 'Super') return this.#skipped(node);
        const { site, isField } = places.member('read', node, this.holder(node));
        if (!isField) edits.pass(node.property, `${frame}.hold(`);
        edits.pass(node.object, `${frame}.hold(`);
        edits.pass(node, `${frame}.${isField ? 'field' : 'item'}(${site},`);
        return ['read', site];
      }
      case 'ChainExpression':
        return this.quoted(node);
      case 'CallExpression':
      case 'NewExpression':
      case 'TaggedTemplateExpression':
        return call(body, node, { isQuoted: false }).source;
      default:
        return this.#compound(node, (part) => this.value(part), false);
    }
  }

  // Instruments the object and the key of a member. Returns the object's source.
  holder(member) {
    const source = this.value(member.object);
    if (member.computed) this.#body.statements.uses(this.value(member.property));
    return source;
  }

  // `visit` is for the parts that V8 quotes along with the whole.
  #compound(node, visit, isQuoted) {
    const body = this.#body;
    switch (node.type) {
      case 'BinaryExpression':
        return computed([node.left, node.right].filter(({ type }) => type !== 'PrivateIdentifier').map(visit));
      case 'TemplateLiteral':
        return computed(node.expressions.map(visit));
      case 'LogicalExpression':
        return ['either', isQuoted ? this.quoted(node.left) : visit(node.left), visit(node.right)];
      case 'ConditionalExpression': {
        const test = computed([this.value(node.test)]);
        return ['either', this.value(node.consequent), this.value(node.alternate), test];
      }
      case 'SequenceExpression': {
        const sources = node.expressions.map(visit);
        for (const source of sources.slice(0, -1)) body.statements.uses(source);
        return sources.at(-1);
      }
      case 'UnaryExpression':
        return node.operator === 'delete' ? removal(body, node) : computed([visit(node.argument)]);
      case 'AssignmentExpression':
        return assignment(body, node);
      case 'UpdateExpression':
        return update(body, node);
      case 'ArrayExpression':
        return this.#array(node, visit);
      case 'ObjectExpression':
        return this.#object(node);
      case 'AwaitExpression':
      case 'YieldExpression':
        return this.#suspension(node, isQuoted);
      case 'ClassDeclaration':
      case 'ClassExpression':
        staticMembers(body, node, nameOf(node, body.original));
        return CONSTANT;
      case 'ImportExpression':
        return computed([this.value(node.source)]);
      default:
        return this.#skipped(node);
    }
  }

  #skipped(node) {
    this.#body.skip(node);
    return CONSTANT;
  }

  #array(node, visit) {
    const known = {};
    const others = [];
    node.elements.forEach((element, index) => {
      if (element?.type === 'SpreadElement') return void others.push(['items', this.quoted(element.argument)]);
      const source = element && visit(element);
      if (source && index < MOST_PARTS) known[others.length ? `*${index}` : index] = source;
    });
    return ['new', known, ...others];
  }

  #object(node) {
    const { edits, places } = this.#body;
    const known = Object.create(null);
    const others = [];
    node.properties.forEach((property, index) => {
      if (property.type === 'SpreadElement') return void others.push(['items', this.value(property.argument)]);
      if (property.computed) this.value(property.key);
      let source;
      if (property.shorthand) {
        const read = places.readVariable(property.value);
        const { name } = property.value;
        if (read.head && name !== '__proto__') edits.wrap(property, '', `:${read.head}${name}${read.more})`);
        ({ source } = read);
      } else source = this.value(property.value);
      if (index < MOST_PARTS) known[keyOf(property) ?? `*${index}`] = source;
    });
    return ['new', known, ...others];
  }

  // Where it is quoted, the frame resumes at its next event.
  #suspension(node, isQuoted) {
    const body = this.#body;
    const { edits, frame } = body;
    const waits = node.type === 'AwaitExpression' || body.yieldsToWait;
    const source = !node.argument ? CONSTANT : node.delegate ? this.quoted(node.argument) : this.value(node.argument);
    if (node.delegate) this.peeks.push(`${frame}.delegate()`);
    else {
      const head = waits ? `${frame}.wait(` : `${frame}.yield(${body.site({ kind: 'yield', source })},`;
      if (node.argument) edits.pass(node.argument, head);
      else edits.wrap(node, '', ` ${head}void 0)`);
    }
    if (!isQuoted) edits.pass(node, `${frame}.${node.delegate ? 'regain' : 'resume'}(`);
    if (waits) return ['awaited', source];
    body.statements.uses(source);
    return CONSTANT;
  }
}

module.exports = { Expressions };
