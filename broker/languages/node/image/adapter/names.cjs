// Relates the names in a source to those in its compiled code.
//
// A compiler renames variables, adds its own, and turns an imported `fee` into something like `rates_1.fee`.
// Each is found by comparing the compiled code with what its source map says stood there.
'use strict';

const { declarationsIn, descend, isVariable, parse, treeOf } = require('./syntax.cjs');

const WORD = /[\p{ID_Start}$_][\p{ID_Continue}$]*/gu;
const WORD_HERE = new RegExp(`(${WORD.source})(?:\\s*\\??\\.\\s*(${WORD.source}))?`, 'uy');
const KEYWORDS =
  /^(import|export|const|let|var|function|class|enum|namespace|async|await|new|return|this|default|typeof)$/;
const known = new WeakMap();

class Names {
  #declared = [];
  #words;
  #visible;
  // The expression that stands for each imported or exported name.
  imports = new Map();

  constructor(script) {
    const tree = script.mapped && treeOf(script);
    if (!tree) return;
    const layout = script.mapped;
    const sources = new Set(layout.spans.map((span) => span.source));
    this.#words = new Set([...sources].flatMap((source) => source.text.match(WORD) ?? []));
    this.#declared = declarationsIn(tree).map(({ name, scope }) => {
      const { start, end } = scope;
      return {
        compiled: name.name,
        original: this.#originalOf(name, layout),
        start,
        end,
        isOfModule: layout.isWithin(start, end),
      };
    });
    this.#declared.sort((one, other) => one.end - one.start - (other.end - other.start));
    for (const node of descend(tree)) if (isVariable(node)) this.#noteImport(node, layout, script.code.text);
  }

  // Of a variable in scope at the offset, past `hiders` inner ones of the same name: its `name` in the source, which
  // a compiler's own lacks, and whether it is known to be the module's.
  original(compiled, offset, hiders) {
    const declared = this.#visibleAt(offset).filter((variable) => variable.compiled === compiled);
    const { original = compiled, isOfModule } = declared[hiders] ?? declared.at(-1) ?? {};
    return { name: !this.#words || this.#words.has(original) ? original : undefined, isOfModule };
  }

  // An expression in the source's names, as one that V8 can evaluate at the offset.
  translate(expression, offset) {
    const tree = this.#words && parse(expression);
    if (!tree) return expression;
    const own = new Set(declarationsIn(tree).map(({ name }) => name.name));
    const variables = [...descend(tree)].filter((node) => isVariable(node) && !own.has(node.name));
    // From the end, so that offsets stay true. A shorthand property is met twice.
    for (const node of new Map(
      variables.sort((one, other) => other.start - one.start).map((variable) => [variable.start, variable]),
    ).values()) {
      let compiled = this.#compiled(node.name, offset);
      if (compiled === node.name) continue;
      if (node.parent.shorthand) compiled = `${node.name}: ${compiled}`;
      else if (node.parent.type === 'CallExpression' && node.parent.callee === node) compiled = `(0, ${compiled})`;
      expression = expression.slice(0, node.start) + compiled + expression.slice(node.end);
    }
    return expression;
  }

  // The innermost first.
  #visibleAt(offset) {
    if (this.#visible?.offset !== offset) {
      this.#visible = { offset, declared: this.#declared.filter(({ start, end }) => start <= offset && offset <= end) };
    }
    return this.#visible.declared;
  }

  #compiled(name, offset) {
    const visible = this.#visibleAt(offset).filter((variable) => variable.original === name);
    const innermost = visible.filter(({ start, end }) => start === visible[0].start && end === visible[0].end);
    if (innermost.some((variable) => variable.compiled === name)) return name;
    return innermost[0]?.compiled ?? this.imports.get(name) ?? name;
  }

  #originalOf(identifier, layout) {
    const span = layout.spanAt(identifier.start);
    const [, word] = (span?.start === identifier.start && wordsAt(span)) || [];
    if (!word || KEYWORDS.test(word)) return identifier.name;
    // Compilers make `_item`, `item_1` or `item2` of it. A minifier, which keeps nothing, names it in the map.
    const stem = (name) => name.replace(/^_+|[_$]?\d+$/g, '');
    const isRenamed = stem(identifier.name) === stem(word) || (span.isNamed && !identifier.name.startsWith('_'));
    return isRenamed ? word : identifier.name;
  }

  #noteImport(holder, layout, code) {
    if (holder.name !== 'exports' && this.#words.has(holder.name)) return;
    const span = layout.spanAt(holder.start);
    // Only a call's `(0, ` may stand between the start of the span and the name.
    const [, word, next] = (span && /^(\(0, ?)?$/.test(code.slice(span.start, holder.start)) && wordsAt(span)) || [];
    if (!word || word === holder.name || KEYWORDS.test(word) || this.imports.has(word)) return;
    const { parent } = holder;
    const member = parent.type === 'MemberExpression' && parent.object === holder ? parent : undefined;
    const property = member && (member.computed ? member.property.value : member.property.name);
    // After `import * as rates`, the source has the same property as the compiled code.
    const isWhole = !member || (property === next && property !== word);
    if (!isWhole && property) this.imports.set(word, code.slice(member.start, member.end));
    else if (isWhole && /import/.test(holder.name) && parent.id !== holder) this.imports.set(word, holder.name);
  }
}

// The word at the span's place in the source, and the property that is read from it, if any.
function wordsAt({ source, at }) {
  WORD_HERE.lastIndex = at;
  return WORD_HERE.exec(source.text);
}

// The script must have been loaded.
function namesOf(script) {
  if (!known.has(script)) known.set(script, new Names(script));
  return known.get(script);
}

module.exports = { namesOf };
