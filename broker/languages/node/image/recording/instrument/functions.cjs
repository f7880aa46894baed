// Instruments a function or a module: gives it a frame, and has it describe its sites to the recorder.
'use strict';

const { PREFIX } = require('../../scripts/insertions.cjs');
const { instanceFields } = require('./classes.cjs');
const { literal } = require('./edits.cjs');
const { Expressions } = require('./expressions.cjs');
const { isBabelsAsync, nameOf, roleOf } = require('./naming.cjs');
const { Places } = require('./places.cjs');
const { Statements } = require('./statements.cjs');
const { isFunction, loweredBody, targetsIn } = require('./tree.cjs');

// Node shows the line that last threw an uncaught error, unless that line has these words.
const RETHROW = `throw ${PREFIX}e/*node-do-not-add-exception-line*/`;

class Body {
  sites = [];
  // The names of what it calls with no arguments.
  bareCalls = new Set();
  // By site, the text of each call that may be of Node's `assert`.
  quotes = {};

  // `outer` is the body whose frame is in scope around it.
  constructor(unit, node, outer) {
    Object.assign(this, unit, { unit, node, outer });
    this.depth = outer ? outer.depth + 1 : 0;
    this.frame = `${PREFIX}${this.depth}`;
    this.places = new Places(this);
    this.expressions = new Expressions(this);
    this.statements = new Statements(this);
  }

  site(described) {
    return this.sites.push(described) - 1;
  }

  // A clause that shows an error to that method of the frame, and throws it on.
  catching(method) {
    return `catch(${PREFIX}e){${this.frame}.${method}(${PREFIX}e);${RETHROW}}`;
  }

  // Instruments only the functions in a node.
  skip(node) {
    findFunctions(this.unit, node, this);
  }

  entering(facts, values) {
    const { bareCalls, quotes, sites } = this;
    const description = JSON.stringify({ ...facts, bareCalls: [...bareCalls], quotes, sites });
    return `${this.frame}=${PREFIX}.enter(${literal(description)},[${values}]);`;
  }
}

function findFunctions(unit, node, outer) {
  if (isFunction(node)) instrumentFunction(unit, node, outer);
  else for (const child of node.children) findFunctions(unit, child, outer);
}

// The part of a block after its directives, such as 'use strict'.
function rangeOf(block, statements) {
  const start = statements.findLast((statement) => statement.directive)?.end ?? block.start + 1;
  return { start, end: block.end - 1 };
}

// It has no `this` until it has called `super`.
function isDerivedConstructor({ parent }) {
  return parent.kind === 'constructor' && Boolean(parent.parent.parent.superClass);
}

// Adds their sites, and returns their expressions.
function parameters(body, fn) {
  const values = [];
  if (fn.type !== 'ArrowFunctionExpression' && !isDerivedConstructor(fn)) {
    body.site({ kind: 'argument', path: 'this', position: 'receiver', new: fn.parent.kind === 'constructor' });
    values.push('this');
  }
  fn.params.forEach((parameter, position) => {
    const rest = parameter.type === 'RestElement';
    for (const { node, source } of targetsIn(rest ? parameter.argument : parameter, ['computed'])) {
      const place = body.places.ofVariable(node);
      if (!place) continue;
      body.site({ kind: 'argument', ...place, position, rest, source });
      values.push(node.name);
    }
  });
  return values;
}

function instrumentFunction(unit, fn, outer) {
  const { original, edits, scopes } = unit;
  for (const parameter of fn.params) findFunctions(unit, parameter, outer);
  const running = loweredBody(fn) ?? fn;
  // A compiler's helper has no place, or only that of the code before it.
  const place = original.placeOf(running.body) && original.placeOf(fn);
  const obstacle = scopes.obstacles.get(fn);
  if (!place || obstacle || isCompilers(fn, original)) {
    if (place && obstacle) unit.notes.push(`${nameOf(fn, original)} is not recorded, since ${obstacle}`);
    return findFunctions(unit, running.body, outer);
  }
  const body = new Body(unit, fn, outer);
  const { frame } = body;
  body.yieldsToWait = running !== fn || isBabelsAsync(fn);
  body.site({ kind: 'function', name: nameOf(fn, original), file: place.file, line: place.line });
  const values = parameters(body, fn);
  const fields = isDerivedConstructor(fn) ? [] : instanceFields(body);
  let range = running.body;
  if (running.expression) body.statements.result(running.body);
  else {
    body.statements.list(running.body.body);
    range = rangeOf(running.body, running.body.body);
  }
  const facts = { role: roleOf(fn, original), isGenerator: fn.generator && !body.yieldsToWait };
  const [open, close] = running.expression ? ['{', '}'] : [';', ''];
  const ending = `}${body.catching('unwind')}finally{${frame}.exit()}${close}`;
  edits.wrap(range, `${open}const ${body.entering(facts, values)}try{${fields};`, ending);
}

// Such a function only leads to the source's: a class's wrapper, an export's getter, or a stand-in that calls `apply`.
function isCompilers(fn, original) {
  if (!original.isCompiled) return false;
  const last = fn.expression ? fn.body : fn.body.body.at(-1)?.argument;
  const first = fn.expression ? undefined : fn.body.body[0];
  if (first?.type === 'FunctionDeclaration' && /^_createClass/.test(last?.callee?.name)) return true;
  if (last?.callee?.property?.name === 'apply' && last.callee.object.type === 'Identifier')
    return !original.nameOf(last.callee.object) && last.arguments[1]?.name === 'arguments';
  const call = fn.parent.type === 'Property' ? fn.parent.parent.parent : undefined;
  const target = call?.type === 'CallExpression' ? call.arguments[0] : undefined;
  return target?.type === 'Identifier' && /exports?_*$/.test(target.name) && !original.nameOf(target);
}

function instrumentModule(unit, top) {
  const { original, edits } = unit;
  const statements = top.type === 'Program' ? top.body : top.body.body;
  const real = statements.filter((statement) => !statement.directive);
  const place = real.length && original.placeOf({ start: real[0].start, end: real.at(-1).end });
  if (!place) return;
  if (unit.scopes.obstacles.get(top)?.includes('`with`')) throw new Error('it has a `with` statement');
  const body = new Body(unit, top, undefined);
  body.site({ kind: 'function', name: '<module>', file: place.file, line: 1 });
  body.statements.list(statements);
  const notes = unit.notes.map((note) => `${PREFIX}.note(${literal(place.file)},${literal(note)});`).join('');
  const range = { start: real[0].start, end: real.at(-1).end };
  edits.wrap(range, `;${notes}var ${body.entering({ role: 'module' }, [])}`, `;${body.frame}.exit();`);
}

module.exports = { instrumentModule };
