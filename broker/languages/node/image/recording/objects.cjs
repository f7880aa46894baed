// Looks at the program's objects, and runs none of its code: no getter, no proxy's trap and no replaced built-in.
'use strict';

const { isProxy, isMap, isTypedArray, isWeakMap } = require('node:util').types;

const { getOwnPropertyDescriptor, getPrototypeOf, hasOwn } = Object;
const { isArray } = Array;
const unbound = (method) => Function.prototype.call.bind(method);
const getterOf = (prototype, name) => unbound(getOwnPropertyDescriptor(prototype, name).get);
const [MAP, WEAK_MAP] = [Map, WeakMap].map(({ prototype: { get, has } }) => ({ get: unbound(get), has: unbound(has) }));
const typedLength = getterOf(getPrototypeOf(Uint8Array.prototype), 'length');

// Stands for a value that only the program's code can give.
const UNKNOWN = Symbol('unknown');

// A collection whose methods stay as they are, whatever happens to its class.
function shielded(Collection) {
  const { get, set, has } = Collection.prototype;
  return Object.assign(new Collection(), { get, set, has });
}

const identities = shielded(WeakMap);
// The holder of every module's variables, and of globals.
const GLOBALS = 1;
let lastIdentity = GLOBALS;

const isObject = (value) => (typeof value === 'object' ? value !== null : typeof value === 'function');
const isList = (value) => isObject(value) && !isProxy(value) && isArray(value);
const newIdentity = () => ++lastIdentity;

function identityOf(value) {
  if (!isObject(value)) return 0;
  let identity = identities.get(value);
  if (identity === undefined) identities.set(value, (identity = newIdentity()));
  return identity;
}

function descriptorOf(object, key) {
  try {
    return getOwnPropertyDescriptor(object, key);
  } catch {
    return {}; // A module's export that is not yet initialised.
  }
}

const valueIn = (descriptor) => (hasOwn(descriptor, 'value') ? descriptor.value : UNKNOWN);

// What `object[key]` would give.
function stored(object, key) {
  if (!isObject(object) || isObject(key) || key === UNKNOWN) return UNKNOWN;
  for (let link = object; link !== null; link = getPrototypeOf(link)) {
    if (isProxy(link)) return UNKNOWN;
    const found = descriptorOf(link, key);
    if (found) return valueIn(found);
  }
  return undefined;
}

// What `map.get(key)` would give, if it has that key.
function entry(map, key) {
  const kind = isMap(map) ? MAP : isWeakMap(map) && WEAK_MAP;
  return kind && kind.has(map, key) ? kind.get(map, key) : UNKNOWN;
}

function lengthOf(object) {
  if (isList(object)) return object.length;
  return isTypedArray(object) ? typedLength(object) : -1;
}

module.exports = {
  GLOBALS,
  UNKNOWN,
  descriptorOf,
  entry,
  getterOf,
  identityOf,
  isList,
  isObject,
  lengthOf,
  newIdentity,
  shielded,
  stored,
  unbound,
  valueIn,
};
