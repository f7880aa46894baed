// Adds the recorder's calls to a script. It is the JavaScript that V8 is about to compile, so a source map may stand
// between it and the source.
'use strict';

const acorn = require('acorn');
const { Edits } = require('./edits.cjs');
const { instrumentModule } = require('./functions.cjs');
const { Original } = require('./original.cjs');
const { Scopes } = require('./scopes.cjs');
const { isFunction, link, unwrap } = require('./tree.cjs');

function parse(code, format) {
  const as = (sourceType) =>
    acorn.parse(code, {
      ecmaVersion: 'latest',
      sourceType,
      preserveParens: true,
      allowReturnOutsideFunction: true,
      checkPrivateFields: false,
    });
  if (format?.startsWith('module')) return as('module');
  try {
    return as('script');
  } catch {
    return as('module');
  }
}

// Jest and Vitest give node:vm a script that is only a function around the module.
function wrapperIn(program) {
  const statements = program.body.filter((statement) => !statement.directive && statement.type !== 'EmptyStatement');
  if (statements.length !== 1 || statements[0].type !== 'ExpressionStatement') return undefined;
  let node = unwrap(statements[0].expression);
  if (node.type === 'ObjectExpression' && node.properties.length === 1) node = node.properties[0].value;
  return node && isFunction(node) && !node.expression ? node : undefined;
}

// tsx writes CommonJS as `__filename = "…"; (() => { … })()`.
function topOf(program) {
  const [first, second, ...others] = program.body.map((statement) => statement.expression);
  const wrapper = first?.left?.name === '__filename' && !others.length && second?.callee && unwrap(second.callee);
  return wrapper?.type === 'ArrowFunctionExpression' && !wrapper.expression ? wrapper : program;
}

// `read` gives a file's text.
function instrument(code, file, how, root, read) {
  const program = parse(code, how.format);
  const top = how.isScript ? wrapperIn(program) : topOf(program);
  // Any other script shares its variables with the context, and its last statement is its result.
  if (!top) throw new Error('node:vm runs it as a plain script');
  link(program);
  const original = new Original(code, file, how.columnOffset ?? 0, root, read);
  const unit = { code, original, scopes: new Scopes(top), edits: new Edits(), notes: [] };
  instrumentModule(unit, top);
  return unit.edits.applyTo(code);
}

module.exports = { instrument };
