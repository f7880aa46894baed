// Instruments statements: an event for each, and for what it declares, returns or catches.
'use strict';

const { PREFIX } = require('../../scripts/insertions.cjs');
const { unpacked } = require('./assignments.cjs');
const { CONSTANT } = require('./places.cjs');
const { targetsIn, unwrap } = require('./tree.cjs');

class Statements {
  #body;
  // The site of the statement that is being instrumented.
  #line;
  #within;
  #places = new Set();

  constructor(body) {
    this.#body = body;
  }

  list(statements) {
    for (const statement of statements) if (!statement.directive) this.#statement(statement);
  }

  // For the body of an arrow function that is an expression.
  result(node) {
    const { edits, frame } = this.#body;
    const line = this.begin(node);
    const source = this.uses(this.#body.expressions.value(node));
    edits.pass(node, `${line}return ${frame}.result(${this.#body.site({ kind: 'return', source })},`);
  }

  // Notes that the statement uses a source, and returns that.
  uses(source) {
    if (source !== CONSTANT) this.#line?.source.push(source);
    return source;
  }

  // For statements that stand inside an expression, as a class's static blocks do.
  apart(work) {
    const line = this.#line;
    const result = work();
    this.#line = line;
    return result;
  }

  // Makes the site of a statement. Returns the code for its event.
  begin(node, ending = ';') {
    const { frame, original } = this.#body;
    const place = original.placeOfStatement(node);
    // A bundle's module has the statements of many files.
    if (place?.file !== this.#body.sites[0].file) return '';
    // A compiler may make several statements of one.
    const where = `${place.line}:${place.column}`;
    if (this.#places.has(where)) return '';
    this.#places.add(where);
    this.#line = { kind: 'line', line: place.line };
    const site = this.#body.site(Object.assign(this.#line, { source: ['computed'], within: this.#within }));
    return `${frame}.line(${site})${ending}`;
  }

  #value(node) {
    return this.uses(this.#body.expressions.value(node));
  }

  // For a statement that the one at `line` decides on.
  #nested(node, line, before = '') {
    const outer = this.#within;
    this.#within = line ?? outer;
    this.#statement(node);
    this.#within = outer;
    this.#body.edits.wrap(node, `{${before}`, '}');
  }

  #statement(whole) {
    const { edits, expressions } = this.#body;
    let node = whole;
    while (node.type === 'LabeledStatement') node = node.body;
    if (node.type.startsWith('Export') && node.declaration) node = node.declaration;
    const [line, peeks] = expressions.collect(() => this.#instrument(node));
    const before = line + peeks.map((peek) => `${peek};`).join('');
    if (before) edits.wrap(whole, before);
  }

  // Returns the code to put before it.
  #instrument(node) {
    const body = this.#body;
    switch (node.type) {
      case 'BlockStatement':
        this.list(node.body);
        return '';
      case 'ClassDeclaration':
        body.expressions.value(node);
        return '';
      case 'TryStatement':
        return this.#try(node);
      case 'WhileStatement':
      case 'DoWhileStatement':
      case 'ForStatement':
        return this.#loop(node);
      case 'FunctionDeclaration':
      case 'ImportDeclaration':
      case 'ExportNamedDeclaration':
      case 'ExportAllDeclaration':
      case 'EmptyStatement':
        body.skip(node);
        return '';
    }
    // Without an event, the semicolon keeps an inserted bracket from continuing the statement before.
    const event = this.#isCounter(node) ? ';' : this.begin(node) || ';';
    const line = event === ';' ? undefined : this.#line.line;
    switch (node.type) {
      case 'ExpressionStatement':
        this.#value(node.expression);
        break;
      case 'VariableDeclaration':
        this.#declaration(node);
        break;
      case 'ReturnStatement':
        this.#return(node, line);
        break;
      case 'ThrowStatement':
        this.#value(node.argument);
        break;
      case 'IfStatement':
        this.#value(node.test);
        for (const branch of [node.consequent, node.alternate]) if (branch) this.#nested(branch, line);
        break;
      case 'SwitchStatement':
        this.#switch(node, line);
        break;
      case 'ForInStatement':
      case 'ForOfStatement':
        return event + this.#iteration(node, line);
      default:
        if (node.type.endsWith('Statement')) body.skip(node);
        else this.#value(node); // after `export default`
    }
    return event;
  }

  #isCounter({ expression }) {
    return expression?.type === 'UpdateExpression' && this.#body.code.startsWith('cov_', expression.start);
  }

  // An empty pattern is a declarator that declares nothing, so a value keeps its own place and a function its name.
  #declaration(node) {
    const { edits, expressions, original, places, frame } = this.#body;
    for (const declarator of node.declarations) {
      const { id, init } = declarator;
      this.#body.skip(id);
      if (!init && node.kind === 'var') continue;
      const isName = id.type === 'Identifier';
      const [source, peeks] = expressions.collect(() =>
        !init ? CONSTANT : this.uses(isName ? expressions.value(init) : unpacked(this.#body, init)),
      );
      if (node.kind.endsWith('using')) {
        const call = places.writeVariable(id, source);
        if (call) edits.pass(init, call.head, call.more);
        continue;
      }
      const path = isName && init ? original.pathOf(init) : undefined;
      const logged = targetsIn(id, source).flatMap((target) => places.written(target, path) ?? []);
      const running = (code) => `{}=${frame}.first(0,${code})`;
      edits.wrap(declarator, peeks.length ? `${running(peeks)},` : '', logged.length ? `,${running(logged)}` : '');
    }
  }

  #return(node, line) {
    const body = this.#body;
    if (node.argument) {
      const site = body.site({ kind: 'return', source: this.#value(node.argument), line });
      body.edits.pass(node.argument, `${body.frame}.result(${site},`);
    }
    if (body.node === body.scopes.top) body.edits.wrap(node, 'try{', `}finally{${body.frame}.exit()}`);
  }

  #switch(node, line) {
    this.#value(node.discriminant);
    for (const { test } of node.cases) if (test) this.#value(test);
    const outer = this.#within;
    this.#within = line ?? outer;
    for (const { consequent } of node.cases) this.list(consequent);
    this.#within = outer;
  }

  #loop(node) {
    const { edits } = this.#body;
    const event = this.begin(node.type === 'DoWhileStatement' ? node.test : node, '');
    const line = this.#line?.line;
    if (node.init?.type === 'VariableDeclaration') this.#declaration(node.init);
    else if (node.init) this.#value(node.init);
    for (const part of [node.test, node.update]) if (part) this.#value(part);
    // The part that begins each round.
    const head = node.update ?? node.test;
    if (event && head) edits.wrap(head, `${event},`);
    this.#nested(node.body, line, event && !head ? `${event};` : '');
    return event && (node.init || node.update) ? `${event};` : '';
  }

  #iteration(node, line) {
    const body = this.#body;
    const { edits, expressions, frame, places } = body;
    const site = line && body.sites.length - 1;
    const [whole, peeks] = expressions.collect(() => this.uses(expressions.quoted(node.right)));
    const pattern = node.left.declarations?.[0].id ?? node.left;
    body.skip(pattern);
    const source = node.type === 'ForOfStatement' ? ['part', null, whole] : ['computed', whole];
    const logged = targetsIn(pattern, source).flatMap((target) => places.written(target) ?? []);
    // Each round reads again what it iterates over, so that an item can be followed from there.
    const round = site ? `if(${frame}.round(${site})){${peeks}}` : `${frame}.resume();`;
    this.#nested(node.body, line, `${round}${logged};`);
    if (!node.await) return `${peeks};`;
    edits.wrap(node.body, '{try{', `}finally{${frame}.wait()}}`);
    if (unwrap(node.right).type !== 'CallExpression') return `${peeks};${frame}.wait();`;
    edits.pass(node.right, `${frame}.wait(`);
    return `${peeks};`;
  }

  #try({ block, handler, finalizer }) {
    const body = this.#body;
    const { edits, frame, places } = body;
    this.list(block.body);
    if (handler) {
      const { param } = handler;
      const event = this.begin(handler);
      const logged = param ? targetsIn(param, CONSTANT).flatMap((target) => places.written(target) ?? []) : [];
      if (param) body.skip(param);
      this.list(handler.body.body);
      const error = param ? param.name : `${PREFIX}e`;
      // An error that a pattern takes apart is seen by a clause of its own.
      if (!error) edits.wrap(block, '{try', `${body.catching('raise')}}`);
      const before = `${error ? `${frame}.raise(${error});` : ''}${logged.length ? event : ''}${logged};`;
      edits.wrap(handler.body, `{${before}`, '}');
    }
    if (finalizer) {
      edits.wrap(handler?.body ?? block, '{try', `${body.catching('pass')}}`);
      this.list(finalizer.body);
    }
    if (handler && !handler.param) edits.wrap(handler.body, `(${PREFIX}e)`);
    return '';
  }
}

module.exports = { Statements };
