// What the source has for each node of a script: its file, its line and its names.
'use strict';

const acorn = require('acorn');
const { lastAtMost } = require('../../scripts/lines.cjs');
const { Script } = require('../../scripts/script.cjs');
const { calleeOf, keyOf, unwrap } = require('./tree.cjs');

const WORD = /[\p{ID_Start}$_][\p{ID_Continue}$]*/gu;
const WORD_HERE = new RegExp(WORD.source, 'uy');
const MAP_COMMENT = '//# sourceMappingURL=';
const DECLARATION = /^(const|let|var|using|await|export|import)\b/;
const BEFORE_NAME = /\b(const|let|var|default) $/;
const LONGEST_KEY = 40;

// Compilers make `_item`, `item_1` or `item2` of a name.
const stem = (name) => name.replace(/^_+|[_$]?\d+$/g, '');

function loadScript(code, file, columnOffset, root, read) {
  const comment = code.lastIndexOf(MAP_COMMENT);
  const sourceMapURL = comment < 0 ? undefined : /^\S*/.exec(code.slice(comment + MAP_COMMENT.length))[0];
  const task = new Script({ url: file, sourceMapURL, startLine: 0, startColumn: columnOffset }, root).load();
  let step = task.next();
  while (!step.done) step = task.next(step.value[0] === 'read' ? read(step.value[1]) : { scriptSource: code });
  return step.value;
}

class Original {
  #code;
  #layout;
  // Those of the source, if the script was compiled from one.
  #words;

  constructor(code, file, columnOffset, root, read) {
    const { layout, mapped } = loadScript(code, file, columnOffset, root, read);
    if (!layout) throw new Error('it runs as compiled code with no source map');
    this.#code = code;
    this.#layout = layout;
    const sources = mapped && [...new Set(mapped.spans.map((span) => span.source))];
    this.#words = sources && new Set(sources.flatMap((source) => source.text.match(WORD) ?? []));
  }

  get isCompiled() {
    return Boolean(this.#words);
  }

  // Undefined for code that a compiler has added.
  placeOf(node) {
    const layout = this.#layout;
    if (layout.isCopy) return layout.placeOf(node.start);
    const span = this.#firstSpan(node);
    return span && layout.placeOf(span.start);
  }

  // Undefined also for a statement that a compiler has made of something else, such as a parameter's default.
  placeOfStatement(node) {
    const span = this.isCompiled && this.#firstSpan(node);
    const beginsWith = (words) => words.test(span.source.text.slice(span.at, span.at + 10));
    // The source has an arrow function.
    if (span && node.type === 'ReturnStatement' && !beginsWith(/^return/))
      return node.argument ? this.placeOf(node.argument) : undefined;
    if (span && node.type === 'VariableDeclaration' && !this.#isInDeclaration(span)) return undefined;
    return this.placeOf(node);
  }

  // A variable's name. Undefined for one of the compiler's own.
  nameOf(identifier) {
    if (!this.#words) return identifier.name;
    const declared = identifier.binding?.id ?? identifier;
    const { name } = declared;
    const word = this.#wordAt(declared);
    if (word && stem(word) === stem(name) && !/^(this|super|default|arguments|class)$/.test(word)) {
      // `flow_1` and `_flow` stand for an import from './flow', whatever the source calls that.
      if (word === name || !this.#isImport(identifier)) return word;
    }
    if (name === 'exports' && !identifier.binding && this.#wordAt(identifier) !== name) return undefined;
    return this.#words.has(name) ? name : undefined;
  }

  // If a member stands for an imported or exported variable, as `flow_1.price` does, that one's name.
  importedName(member) {
    const object = unwrap(member.object);
    const key = keyOf(member);
    if (object.type !== 'Identifier' || key === undefined || this.nameOf(object)) return undefined;
    if (object.name !== 'exports' && !this.#isImport(object)) return undefined;
    if (key !== 'default') return key;
    return this.#wordAt(member) ?? stem(object.name);
  }

  // Whether the source's declaration of a module's variable begins with `export`.
  isExported({ id, declaration }) {
    if (declaration.parent.type === 'ExportNamedDeclaration') return true;
    const span = this.#words && this.#layout.spanAt(id.start);
    return Boolean(span) && span.source.lines.textOf(span.source.lines.position(span.at).line).startsWith('export ');
  }

  // An expression as the source writes it, with `…` for what is not a path.
  pathOf(given) {
    const node = unwrap(given);
    switch (node.type) {
      case 'Identifier':
        return this.nameOf(node) ?? node.binding?.path ?? (stem(node.name) === 'this' ? 'this' : '…');
      case 'ThisExpression':
        return 'this';
      case 'Super':
        return 'super';
      case 'Literal':
        return node.raw.length > LONGEST_KEY ? '…' : node.raw;
      case 'ChainExpression':
        return this.pathOf(node.expression);
      case 'AssignmentExpression':
        return this.pathOf(this.pathOf(node.left) === '…' ? node.right : node.left);
      case 'CallExpression':
        return `${this.pathOf(calleeOf(node))}(${node.arguments.length ? '…' : ''})`;
      case 'MemberExpression': {
        const step = node.computed ? `[${this.pathOf(node.property)}]` : `.${keyOf(node)}`;
        return this.importedName(node) ?? this.pathOf(node.object) + step;
      }
      default:
        return '…';
    }
  }

  // The source's text of a call, as far as its first line has it.
  callAt({ start }) {
    const span = this.#layout.spanAt(start);
    if (!span) return undefined;
    const { lines, text } = span.source;
    const from = this.#layout.isCopy ? span.at + start - span.start : span.at;
    const line = text.slice(from, lines.end(lines.position(from).line)).trimEnd();
    let depth = 0;
    try {
      for (const { type, end } of acorn.tokenizer(line, { ecmaVersion: 'latest' })) {
        if (type.label === '(') depth += 1;
        else if (type.label === ')' && --depth === 0) return line.slice(0, end);
      }
    } catch {
      // A token goes on in the next line.
    }
    return line;
  }

  #firstSpan({ start, end }) {
    const { spans } = this.#layout;
    const index = lastAtMost(spans, start, (span) => span.start);
    const around = spans[index];
    // A statement's span may begin with its indentation.
    if (around && start < around.end && !this.#code.slice(around.start, start).trim()) return around;
    return spans[index + 1]?.start < end ? spans[index + 1] : undefined;
  }

  // A declaration's span begins at its keyword or at its first name.
  #isInDeclaration({ source: { text }, at }) {
    return DECLARATION.test(text.slice(at, at + 10)) || BEFORE_NAME.test(text.slice(Math.max(at - 8, 0), at));
  }

  #isImport({ name, binding }) {
    if (/^(__vi(te_ssr)?_import_\d+__|import_\w+)$/.test(name)) return true;
    const value = binding?.id.parent.init;
    return Boolean(value) && /^[\w.]*\(?require\(/.test(this.#code.slice(value.start, value.start + 60));
  }

  #wordAt({ start }) {
    const span = this.#layout.spanAt(start);
    // Only a call's `(0, ` may stand between the start of the span and the name.
    if (!span || start - span.start > 4 || !/^(\(0, ?)?$/.test(this.#code.slice(span.start, start))) return undefined;
    WORD_HERE.lastIndex = span.at;
    return WORD_HERE.exec(span.source.text)?.[0];
  }
}

module.exports = { Original, stem };
