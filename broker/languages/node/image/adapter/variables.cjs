// The variables of a stop's frames, and expressions in them.
'use strict';

const { PREFIX } = require('../scripts/insertions.cjs');
const { namesOf } = require('./names.cjs');

// What a module's wrapper passes in.
const WRAPPER_NAMES = new Set(['exports', 'require', 'module', '__filename', '__dirname', 'jest']);
const SHOWN_INTERNALS = new Set(['[[PromiseState]]', '[[PromiseResult]]', '[[Target]]']);
// The describer's references lie below this one, and those of scopes from it on.
const FIRST_SCOPE = 1_000_000_000;
const KINDS = ['locals', 'globals'];
// V8 ends an expression just after the broker has stopped waiting, which then says why.
const GRACE_MILLISECONDS = 100;

class Variables {
  #target;
  #stop;
  #listed = new Map();

  constructor(target, stop) {
    this.#target = target;
    this.#stop = stop;
  }

  scopes(frame) {
    return KINDS.map((kind, index) => ({
      name: kind,
      presentationHint: kind,
      variablesReference: FIRST_SCOPE + 2 * frame + index,
    }));
  }

  // A page of them with their total, or the one of that name.
  async children({ variablesReference: reference, start = 0, count = 100, name }) {
    if (reference >= FIRST_SCOPE) {
      const frame = (reference - FIRST_SCOPE) >> 1;
      if (!this.#listed.has(frame)) this.#listed.set(frame, this.#list(frame));
      const { locals, globals } = await this.#listed.get(frame);
      const entries = KINDS[reference % 2] === 'locals' ? locals : await this.#withImports(frame, globals);
      const page =
        name === undefined ? entries.slice(start, start + count) : entries.filter((entry) => entry.name === name);
      return {
        variables: await this.#describe(await Promise.all(page.map((entry) => this.#refreshed(frame, entry)))),
        total: entries.length,
      };
    }
    const { reader } = this.#stop;
    const found = await (name === undefined
      ? reader.call('children', reference, start, count)
      : reader.call('child', reference, name));
    if (!found.hasHidden) return found;
    const hidden = await this.#hiddenIn(reference);
    const first = Math.max(start - found.total, 0);
    const page =
      name === undefined
        ? hidden.slice(first, first + count - found.variables.length)
        : hidden.filter((entry) => entry.name === name);
    return { variables: [...found.variables, ...(await this.#describe(page))], total: found.total + hidden.length };
  }

  async evaluate(frame, expression, seconds) {
    const stop = this.#stop;
    const script = await this.#target.scripts.load(stop.scriptOf(frame).id);
    // Braces alone would be taken for a block.
    const whole = /^\s*\{[^;]*\}\s*$/.test(expression) ? `(${expression})` : expression;
    const translated = namesOf(script).translate(whole, script.offsetOf(stop.frames[frame].location));
    stop.hasRunCode = true;
    const timeout = seconds * 1000 + GRACE_MILLISECONDS;
    const { result, exceptionDetails } = await this.#target.withTime(() =>
      stop.evaluate(frame, translated, { timeout }),
    );
    if (exceptionDetails)
      throw new Error((await stop.reader.call('thrownText', result)) ?? result.description.split('\n')[0]);
    return (await this.#describe([{ name: 'result', holder: result }]))[0];
  }

  // An entry has a name, and a RemoteObject that is its value or, with a `key`, holds it.
  async #describe(entries) {
    if (!entries.length) return [];
    const holders = [...new Set(entries.map((entry) => entry.holder))];
    const picks = entries.map(({ name, holder, key }) => ({ name, key, holder: holders.indexOf(holder) }));
    return this.#stop.reader.call('pick', picks, ...holders);
  }

  // What only V8 can see: private fields, a promise's state, and a proxy's target.
  async #hiddenIn(reference) {
    const { objectId } = await this.#stop.reader.object(reference);
    const found = await this.#target.inspector.send('Runtime.getProperties', { objectId, ownProperties: true });
    const internal = (found.internalProperties ?? []).filter(({ name }) => SHOWN_INTERNALS.has(name));
    const stored = (found.privateProperties ?? []).filter(({ value }) => value);
    return [...stored, ...internal].map(({ name, value }) => ({
      name: name.replace(/^\[\[|\]\]$/g, ''),
      holder: value,
    }));
  }

  // In an object, so that V8 does not describe the value. Undefined if reading it fails or would change something.
  async #peek(frame, expression) {
    const { result, exceptionDetails } = await this.#stop.evaluate(frame, `({ value: ${expression} })`, {
      throwOnSideEffect: true,
    });
    return exceptionDetails ? undefined : { holder: result, key: 'value' };
  }

  async #refreshed(frame, entry) {
    return this.#stop.hasRunCode && entry.expression
      ? { ...entry, ...(await this.#peek(frame, entry.expression)) }
      : entry;
  }

  // A closure's variables count as locals. The module's are globals, and locals too at its top level.
  async #list(index) {
    const frame = this.#stop.frames[index];
    const script = await this.#target.scripts.load(frame.location.scriptId);
    const names = namesOf(script);
    const scopes = frame.scopeChain.filter(({ type }) => !['global', 'script', 'with'].includes(type));
    const listed = await this.#stop.reader.call('names', ...scopes.map((scope) => scope.object));
    const isTopLevel = !scopes.some((scope) => scope.type === 'local' && !isOfModule(scope, script));
    const found = { locals: [], globals: [] };
    const offset = script.offsetOf(frame.location);
    const [keysMet, namesMet] = [new Map(), new Map()];
    scopes.forEach((scope, position) => {
      for (const [key, isFunction] of listed[position]) {
        const inner = countUp(keysMet, key);
        const original = names.original(key, offset, inner);
        const { name } = original;
        // V8 does not say where an outer function's block lies.
        const isGlobal = isOfModule(scope, script) || (scope.type === 'block' && original.isOfModule);
        if (
          !name ||
          name.startsWith('.') ||
          key.startsWith(PREFIX) ||
          (isGlobal && (isFunction || WRAPPER_NAMES.has(name)))
        )
          continue;
        const entry = { name, holder: scope.object, key, expression: inner ? undefined : key };
        if (isGlobal) found.globals.push(entry);
        if (isGlobal && !isTopLevel) continue;
        // A name gets brackets for each variable that shadows it.
        const hiders = countUp(namesMet, name);
        found.locals.push(hiders ? { ...entry, name: '('.repeat(hiders) + name + ')'.repeat(hiders) } : entry);
      }
    });
    if (!isTopLevel && hasReceiver(frame)) found.locals.push({ name: 'this', holder: frame.this });
    if (frame.returnValue) found.locals.push({ name: 'Return value', holder: frame.returnValue });
    return found;
  }

  // The module's variables, and those that it imports, which a compiler has turned into properties.
  async #withImports(frame, entries) {
    const { imports } = namesOf(this.#stop.scriptOf(frame));
    const wanted = [...imports].filter(([name]) => !entries.some((entry) => entry.name === name));
    const peeked = await Promise.all(
      wanted.map(async ([name, expression]) => ({ name, ...(await this.#peek(frame, expression)) })),
    );
    const read = peeked.filter((entry) => entry.holder);
    const listed = read.length ? await this.#stop.reader.call('names', ...read.map((entry) => entry.holder)) : [];
    return [...entries, ...read.filter((_, index) => !listed[index][0][1])];
  }
}

// Node, Jest, Vitest and tsx each wrap a module in a function, which has all of the module's code within it.
function isOfModule({ type, startLocation, endLocation }, script) {
  if (type === 'module') return true;
  if (!startLocation) return false;
  const [start, end] = [startLocation, endLocation].map((location) => script.offsetOf(location));
  if (script.mapped?.isWithin(start, end)) return true;
  return start <= script.prefix && script.code.text.length - end <= '}});\n'.length;
}

// Returns how often the key had been counted before.
function countUp(counts, key) {
  const before = counts.get(key) ?? 0;
  counts.set(key, before + 1);
  return before;
}

function hasReceiver({ this: self }) {
  return self.type !== 'undefined' && !['global', 'Window'].includes(self.className);
}

module.exports = { Variables };
