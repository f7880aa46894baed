// Describes the program's values, from inside the program, without running any of its code.
//
// V8's own description of an error runs its getters, and a string is sent whole however long it is. So the text of
// `makeDescriber` is evaluated in the program, in a context of its own whose built-ins nobody has changed.
// It can use nothing else of this file, and must suit the Node of an attached program.
'use strict';

// `descriptorOf` must be the main context's: Node aborts if one of its lazy properties is first read from another.
function makeDescriber(types, descriptorOf) {
  const LONGEST_STRING = 3900;
  const INLINE_CHILDREN = 20;
  const INLINE_VALUES = 400;
  const ESCAPES = { '\n': '\\n', '\r': '\\r', '\t': '\\t', '\\': '\\\\', "'": "\\'" };
  const FLAGS = {
    d: 'hasIndices',
    g: 'global',
    i: 'ignoreCase',
    m: 'multiline',
    s: 'dotAll',
    u: 'unicode',
    v: 'unicodeSets',
    y: 'sticky',
  };
  const GETTER = Symbol('getter');
  const HOLE = Symbol('hole');
  const seenErrors = new WeakSet();
  let objects = [undefined];
  let references = new Map();
  let inlineLeft = 0;

  const isObject = (value) => Object(value) === value;
  const sourceOf = (fn) => Function.prototype.toString.call(fn);
  const builtIn = (prototype, name, object) => Object.getOwnPropertyDescriptor(prototype, name)?.get.call(object);

  // A stored property, GETTER, or HOLE. A variable that is not yet initialised throws, and counts as a hole.
  function own(object, key) {
    try {
      const found = descriptorOf(object, key);
      return !found ? HOLE : Object.keys(found).includes('value') ? found.value : GETTER;
    } catch {
      return HOLE;
    }
  }

  function chainOf(object) {
    const chain = [];
    for (; object && !types.isProxy(object); object = Object.getPrototypeOf(object)) chain.push(object);
    return chain;
  }

  const inherited = (object, key) =>
    chainOf(object)
      .map((link) => own(link, key))
      .find((value) => value !== HOLE);
  const isPlainFunction = (value) => typeof value === 'function' && !types.isProxy(value);
  const classesOf = (object) =>
    chainOf(object)
      .slice(1)
      .map((link) => own(link, 'constructor'))
      .filter(isPlainFunction);
  const isError = (object) =>
    types.isNativeError(object) || classesOf(object).some((ancestor) => own(ancestor, 'name') === 'Error');
  // Its getters are Node's own.
  const isNodes = (error) => classesOf(error).some((ancestor) => own(ancestor, 'name') === 'DOMException');

  function nameOf(fn) {
    const name = own(fn, 'name');
    return typeof name === 'string' ? name : (/^class +(?!extends )([\w$]+)/.exec(sourceOf(fn))?.[1] ?? '');
  }

  function className(object) {
    if (types.isProxy(object)) return 'Proxy';
    if (types.isArgumentsObject(object)) return 'Arguments';
    if (types.isModuleNamespaceObject(object)) return 'Module';
    for (const link of chainOf(object).slice(1)) {
      const maker = own(link, 'constructor');
      const name = isPlainFunction(maker) ? nameOf(maker) : own(link, Symbol.toStringTag);
      if (typeof name === 'string' && name) return name;
    }
    return 'Object';
  }

  function quoted(text) {
    const escape = (char) => ESCAPES[char] ?? `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
    const shown = text.slice(0, LONGEST_STRING).replace(/[\\'\0-\x1f\x7f\u2028\u2029\p{Surrogate}]/gu, escape);
    const isWhole = text.length <= LONGEST_STRING && shown.length <= LONGEST_STRING;
    return isWhole ? `'${shown}'` : `'${shown.slice(0, LONGEST_STRING)}…' (${text.length} chars)`;
  }

  function primitiveText(value) {
    if (value === HOLE) return '<empty>';
    if (value === GETTER) return '<getter>';
    if (typeof value === 'string') return quoted(value);
    return typeof value === 'bigint' ? `${value}n` : Object.is(value, -0) ? '-0' : String(value);
  }

  function functionText(fn) {
    const name = nameOf(fn);
    const source = sourceOf(fn).slice(0, 400);
    if (/^class\b/.test(source)) return `class ${name}`;
    const parameters = /^(?:async +)?([\w$]+) *=>|\(((?:[^()]|\([^()]*\))*)\)/.exec(source);
    return `ƒ ${name}(${(parameters?.[1] ?? parameters?.[2] ?? '…').replace(/\s+/g, ' ').trim()})`;
  }

  // Undefined where only a getter knows the message.
  function errorText(error) {
    const [name, message] = ['name', 'message'].map((key) => (isNodes(error) ? error[key] : inherited(error, key)));
    const title = typeof name === 'string' && name !== 'Error' ? name : className(error);
    if (message === GETTER) return undefined;
    return message && !isObject(message) ? `${title}: ${String(message).slice(0, LONGEST_STRING)}` : title;
  }

  // For an object that is best told in its own notation.
  function objectText(object, type) {
    const tagged = (base, text) => (type === base ? text : `${type}(${text})`);
    if (types.isProxy(object)) return undefined;
    if (typeof object === 'function') return functionText(object);
    if (types.isDate(object)) {
      const time = Date.prototype.getTime.call(object);
      return tagged('Date', Number.isNaN(time) ? 'Invalid Date' : new Date(time).toISOString());
    }
    if (types.isRegExp(object)) {
      const flags = Object.keys(FLAGS).filter((flag) => builtIn(RegExp.prototype, FLAGS[flag], object));
      return tagged('RegExp', `/${builtIn(RegExp.prototype, 'source', object)}/${flags.join('')}`);
    }
    const box = [Number, String, Boolean, BigInt, Symbol].find(({ name }) => types[`is${name}Object`](object));
    if (box) return `${type}(${primitiveText(box.prototype.valueOf.call(object))})`;
    const isOpaque = ['WeakMap', 'WeakSet', 'MapIterator', 'SetIterator', 'GeneratorObject'].some((kind) =>
      types[`is${kind}`](object),
    );
    if (isOpaque) return `${type}(…)`;
    return isError(object) ? (errorText(object)?.split('\n')[0] ?? `${type}: <getter>`) : undefined;
  }

  function fieldName(key) {
    if (typeof key === 'symbol') return String(key);
    return /^[\p{L}_$][\p{L}\d_$]*$/u.test(key) ? key : `[${JSON.stringify(key)}]`;
  }

  function fieldsOf(object) {
    if (types.isProxy(object) || types.isStringObject(object)) return [];
    // Reading an error's stack has V8 write it out, which calls getters.
    const unread = isError(object)
      ? ['stack']
      : typeof object === 'function'
        ? ['length', 'name', 'prototype', 'arguments', 'caller']
        : [];
    const fields = Reflect.ownKeys(object)
      .filter((key) => !unread.includes(key))
      .map((key) => [key, own(object, key)]);
    return fields.filter(([, value]) => value !== GETTER && value !== HOLE);
  }

  function slice(iterator, start, end) {
    const items = [];
    for (let index = 0, next; index < end && !(next = iterator.next()).done; index++)
      if (index >= start) items.push(next.value);
    return items;
  }

  // How many children it has, and a function that gives some of them as pairs of name and value.
  function contentsOf(object) {
    const numbered = (size, items) => ({
      size,
      isIndexed: true,
      page: (start, end) => items(start, end).map((item, index) => [`[${start + index}]`, item]),
    });
    const array = (list, size) =>
      numbered(size, (start, end) =>
        Array.from({ length: Math.min(end, size) - start }, (_, index) => own(list, start + index)),
      );
    if (!types.isProxy(object)) {
      if (Array.isArray(object) || types.isArgumentsObject(object)) return array(object, Number(own(object, 'length')));
      if (types.isTypedArray(object))
        return array(object, builtIn(Object.getPrototypeOf(Int8Array.prototype), 'length', object));
      if (types.isArrayBuffer(object) && builtIn(ArrayBuffer.prototype, 'byteLength', object))
        return contentsOf(new Uint8Array(object));
      if (types.isSet(object))
        return numbered(builtIn(Set.prototype, 'size', object), (...range) =>
          slice(Set.prototype.values.call(object), ...range),
        );
    }
    if (types.isMap(object)) {
      const entry = ([key, value], index) =>
        isObject(key) ? [`[entry ${index}]`, { key, value }] : [`[${primitiveText(key)}]`, value];
      const page = (start, end) =>
        slice(Map.prototype.entries.call(object), start, end).map((pair, index) => entry(pair, start + index));
      return { size: builtIn(Map.prototype, 'size', object), page };
    }
    const fields = fieldsOf(object);
    // V8 describes every field along with the private ones.
    const isSafe = () =>
      !fields.some(([, value]) => isObject(value) && isError(value) && errorText(value) === undefined);
    const hasPrivate = classesOf(object).some((ancestor) => /[\s;{.]#[\p{L}_$]/u.test(sourceOf(ancestor)));
    const hasHidden = types.isProxy(object) || types.isPromise(object) || (hasPrivate && isSafe());
    return {
      size: fields.length,
      hasHidden,
      page: (start, end) => fields.slice(start, end).map(([key, value]) => [fieldName(key), value]),
    };
  }

  // As a DAP variable. A small object comes with its `children`, which saves asking for them.
  function describe(name, value, depth = 2) {
    inlineLeft -= 1;
    if (!isObject(value)) {
      const type = value === null ? 'null' : value === HOLE || value === GETTER ? 'undefined' : typeof value;
      return { name, value: primitiveText(value), type, variablesReference: 0 };
    }
    const type = className(value);
    const text = objectText(value, type);
    const { size, isIndexed, hasHidden, page } = contentsOf(value);
    if (text !== undefined && !size) return { name, value: text, type, variablesReference: 0 };
    if (!references.has(value)) references.set(value, objects.push(value) - 1);
    const described = { name, value: text ?? '', type, variablesReference: references.get(value) };
    if (!hasHidden) described[isIndexed ? 'indexedVariables' : 'namedVariables'] = size;
    if (text === undefined && !hasHidden && depth > 0 && size <= Math.min(INLINE_CHILDREN, inlineLeft)) {
      described.children = page(0, size).map((child) => describe(...child, depth - 1));
    }
    return described;
  }

  function describeAll(pairs) {
    inlineLeft = INLINE_VALUES;
    return pairs.map((pair) => describe(...pair));
  }

  function meet(error) {
    const isNew = !seenErrors.has(error);
    if (isObject(error)) seenErrors.add(error);
    return isNew;
  }

  function brief(described) {
    const inner =
      described.children
        ?.map((child) => (described.indexedVariables ? '' : `${child.name}: `) + brief(child))
        .join(', ') ?? '…';
    return described.value || (described.indexedVariables === undefined ? `{${inner}}` : `[${inner}]`);
  }

  return {
    object: (reference) => objects[reference],

    // For each of V8's scope objects: its variables, and whether each holds a function.
    names: (...scopes) =>
      scopes.map((scope) => fieldsOf(scope).map(([name, value]) => [name, typeof value === 'function'])),

    // Each entry has a name, the index of its holder, and the key in that. With no key it is the holder itself.
    pick: (entries, ...holders) =>
      describeAll(
        entries.map(({ name, holder, key }) => [name, key === undefined ? holders[holder] : own(holders[holder], key)]),
      ),

    children(reference, start, count) {
      const { size, hasHidden, page } = contentsOf(objects[reference]);
      return { variables: describeAll(page(start, Math.max(start, start + count))), total: size, hasHidden };
    },

    // `a.key`, `a["key"]` and `a['key']` are the same, and a negative index counts from the end.
    child(reference, name) {
      const object = objects[reference];
      const { size, isIndexed, hasHidden, page } = contentsOf(object);
      const bare = (text) => text.replace(/^\[["']?|["']?\]$/g, '');
      let found;
      if (isIndexed && /^\[-?\d+\]$/.test(name)) {
        const index = Number(bare(name)) + (name.includes('-') ? size : 0);
        found = index >= 0 && index < size ? page(index, index + 1)[0] : undefined;
      } else if (isIndexed) {
        found = [[name, own(object, bare(name))]].find(([, value]) => value !== HOLE && value !== GETTER);
      } else {
        const all = page(0, size);
        found = all.find(([key]) => key === name) ?? all.find(([key]) => bare(key) === bare(name));
      }
      return { variables: describeAll(found ? [found] : []), hasHidden };
    },

    thrownText: (error) =>
      isObject(error) && isError(error) ? errorText(error) : brief(describeAll([['', error]])[0]),

    errorGetter(error) {
      const key = !isNodes(error) && ['message', 'name'].find((property) => inherited(error, property) === GETTER);
      return key && `${className(error)}.${key}`;
    },

    meetError(error) {
      return { text: this.thrownText(error), isNew: meet(error) };
    },

    // tap and tape keep what they compared in an object. A runner may report an error that has already stopped the program.
    meetAssertion([message, details]) {
      const fields = isObject(details) ? fieldsOf(details) : [];
      const compared = fields.filter(([key]) =>
        ['found', 'wanted', 'actual', 'expected', 'pattern', 'diff'].includes(key),
      );
      const lines = describeAll(compared).map((described, index) =>
        described.name === 'diff' ? compared[index][1] : `${described.name}: ${brief(described)}`,
      );
      const text = [
        `Assertion failed: ${isObject(message) ? '' : String(message ?? '')}`,
        ...lines.filter((line) => typeof line === 'string'),
      ];
      return {
        text: text.join('\n').trim(),
        isNew: meet(details) && !fields.some(([, value]) => seenErrors.has(value)),
      };
    },

    forget() {
      objects = [undefined];
      references = new Map();
    },
  };
}

module.exports = { makeDescriber };
