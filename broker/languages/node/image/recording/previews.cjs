// One-line previews of values, written as the debugger writes them. None costs more for a larger value.
'use strict';

const types = { ...require('node:util').types };
const objects = require('./objects.cjs');

const { UNKNOWN, descriptorOf, getterOf, isList, isObject, lengthOf, shielded, stored, unbound, valueIn } = objects;
const { getPrototypeOf, is, keys } = Object;
const toText = String;
const slice = unbound(String.prototype.slice);
const codeAt = unbound(String.prototype.charCodeAt);
const match = unbound(RegExp.prototype.exec);
const toHex = unbound(Number.prototype.toString);
const [timeOf, dateText] = [Date.prototype.getTime, Date.prototype.toISOString].map(unbound);
const patternOf = getterOf(RegExp.prototype, 'source');
const [MAP, SET] = [Map, Set].map((Collection) => ({
  size: getterOf(Collection.prototype, 'size'),
  entries: unbound(Collection.prototype.entries),
  next: unbound(new Collection().entries().next),
}));

const ROOM = 160;
const LONGEST_MESSAGE = 600;
const DEPTH = 3;
// Listing an object's keys takes time for each, so one that has had more is not listed again.
const MOST_KEYS = 100;
const ESCAPES = { __proto__: null, '\n': '\\n', '\r': '\\r', '\t': '\\t', '\\': '\\\\', "'": "\\'" };
const WORD = /^[\w$]+$/;
const large = shielded(WeakMap);
const classNames = shielded(WeakMap);

function quoted(text) {
  const shown = text.length > ROOM ? `${slice(text, 0, ROOM)}…` : text;
  let result = "'";
  let start = 0;
  for (let index = 0; index < shown.length; index++) {
    const code = codeAt(shown, index);
    if (code >= 32 && code !== 39 && code !== 92) continue;
    result += slice(shown, start, index) + (ESCAPES[shown[index]] ?? `\\u${slice(toHex(0x10000 + code, 16), 1)}`);
    start = index + 1;
  }
  return `${result}${slice(shown, start)}'`;
}

function primitiveText(value) {
  if (typeof value === 'string') return quoted(value);
  if (typeof value === 'number') return is(value, -0) ? '-0' : `${value}`;
  if (value === UNKNOWN) return '<getter>';
  return typeof value === 'bigint' ? `${value}n` : toText(value);
}

function textAt(object, key) {
  const value = stored(object, key);
  return typeof value === 'string' ? value : '';
}

function className(object) {
  const prototype = getPrototypeOf(object);
  if (prototype === null) return 'Object';
  let name = classNames.get(prototype);
  if (name === undefined) classNames.set(prototype, (name = textAt(stored(prototype, 'constructor'), 'name')));
  return name || 'Object';
}

// As `Type: message`.
function errorText(error) {
  if (!isObject(error) || types.isProxy(error)) return preview(error);
  const message = textAt(error, 'message');
  if (!message && !types.isNativeError(error)) return preview(error);
  const name = textAt(error, 'name');
  const title = name && name !== 'Error' ? name : className(error);
  return message ? `${title}: ${slice(message, 0, LONGEST_MESSAGE)}` : title;
}

// As many of the `count` parts as there is room for.
function joined(count, room, partAt) {
  let text = '';
  for (let index = 0; index < count; index++) {
    if (index) text += ', ';
    const part = text.length < room ? partAt(index, room - text.length) : undefined;
    if (part === undefined || (index && text.length + part.length > room + ROOM / 4)) return `${text}…`;
    text += part;
  }
  return text;
}

function itemsText(list, length, room, depth) {
  return joined(length, room, (index, left) => {
    const found = descriptorOf(list, index);
    return found ? describe(valueIn(found), left, depth) : '<empty>';
  });
}

function entriesText(collection, kind, room, depth) {
  const entries = kind.entries(collection);
  return joined(kind.size(collection), room, (_, left) => {
    const pair = kind.next(entries).value;
    const key = describe(pair[0], left, depth);
    return kind === SET ? key : `${key} => ${describe(pair[1], left - key.length, depth)}`;
  });
}

function fieldsText(object, room, depth) {
  if (room <= 0 || large.has(object) || types.isModuleNamespaceObject(object)) return '…';
  const names = keys(object);
  if (names.length > MOST_KEYS) large.set(object, true);
  return joined(names.length, room, (index, left) => {
    const name = match(WORD, names[index]) ? names[index] : quoted(names[index]);
    return `${name}: ${describe(valueIn(descriptorOf(object, names[index]) ?? {}), left - name.length, depth)}`;
  });
}

function describe(value, given, depth) {
  if (!isObject(value)) return primitiveText(value);
  if (types.isProxy(value)) return 'Proxy {…}';
  if (typeof value === 'function') return `ƒ ${textAt(value, 'name')}()`;
  const room = depth > 0 ? given : 0;
  if (isList(value)) return `[${itemsText(value, value.length, room, depth - 1)}]`;
  const name = className(value);
  if (name === 'Object') return `{${fieldsText(value, room, depth - 1)}}`;
  if (types.isMap(value)) return `${name} {${entriesText(value, MAP, room, depth - 1)}}`;
  if (types.isSet(value)) return `${name} {${entriesText(value, SET, room, depth - 1)}}`;
  if (types.isTypedArray(value)) return `${name} [${itemsText(value, lengthOf(value), room, depth - 1)}]`;
  if (types.isNativeError(value)) return `${className(value)}(${quoted(textAt(value, 'message'))})`;
  if (types.isDate(value)) return is(timeOf(value), NaN) ? 'Invalid Date' : dateText(value);
  if (types.isRegExp(value)) return `/${slice(patternOf(value), 0, ROOM)}/`;
  return `${name} {${fieldsText(value, types.isBoxedPrimitive(value) ? 0 : room, depth - 1)}}`;
}

// `runs` is how often the site has run. Objects are shown in less detail as that grows.
function preview(value, runs = 0) {
  if (!isObject(value)) return primitiveText(value);
  if (runs < 50) return describe(value, ROOM, DEPTH);
  return describe(value, ROOM / 4, runs < 500 ? 1 : 0);
}

module.exports = { errorText, preview };
