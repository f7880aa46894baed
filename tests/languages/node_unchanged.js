// Prints what a recorder might disturb. A recorded run must print the same as a plain one.
const assert = process.getBuiltinModule('assert');
const fs = process.getBuiltinModule('fs');

function show(work) {
  try {
    console.log(work());
  } catch (error) {
    console.log(error.name, JSON.stringify(error.message), /\((.*)\)|at (.*)/.exec(error.stack.split('\n    ')[1])?.[0]);
  }
}

function messages() {
  const box = { inner: { n: 1 }, list: [1], none: undefined };
  const key = 'n';
  const make = () => box;
  show(() => box.inner.missing(box.inner.n));
  show(() => box.inner[key](1));
  show(() => make().inner.n());
  show(() => new box.inner.n());
  show(() => box.none.deep);
  show(() => (box.none.deep = 1));
  show(() => box.inner.push(1));
  show(() => box.inner.get(key));
  show(() => [...box.inner]);
  show(() => Math.max(...box.none));
  show(() => { const { a } = box.none; return a; });
  show(() => { const [a] = box.inner; return a; });
  show(() => { for (const a of box.inner) return a; });
  show(() => { const early = late; const late = 1; return early; });
  show(() => assert.ok(box.inner.n === 2));
  show(() => assert(box.list.includes(box.inner.n + 1)));
}

function untouched() {
  const seen = [];
  const traps = new Proxy({}, { get: (_, name) => (...given) => (seen.push(name), Reflect[name](...given)) });
  const watched = new Proxy({ run() {}, list: [] }, traps);
  const lazy = { get value() { seen.push('getter'); return [1]; }, toString() { seen.push('text'); return 'k'; } };
  const child = Object.create(watched);
  const all = { watched, lazy, child, inList: [new Proxy([], traps)] };
  all.watched.run();
  all.watched.list.push(1);
  all.lazy.value.push(2);
  all[lazy] = 1;
  all[lazy] += 1;
  child.run();
  return seen.join();
}

function mocked() {
  const targets = [[JSON, 'stringify'], [JSON, 'parse'], [Date, 'now'], [fs, 'writeSync'], [fs, 'openSync'],
    [Map.prototype, 'get'], [WeakMap.prototype, 'get'], [Array.prototype, 'push'], [Array.prototype, 'map'], [Object, 'keys']];
  const kept = targets.map(([holder, name]) => holder[name]);
  let count = 0;
  for (const [holder, name] of targets) holder[name] = () => count++;
  (function fresh(given) {
    for (let round = 0; round < 6000; round++) given.last = { round };
  })({});
  targets.forEach(([holder, name], index) => (holder[name] = kept[index]));
  return count;
}

class Base {
  static #made = 0;
  #items = [];
  handler = () => this.#items.length
  static { Base.#made++ }
  constructor(first = () => 1) { this.#items.push(first()); Base.#made += 1 }
  get size() { return this.#items.length }
  has(other) { return #items in other }
}
class Derived extends Base {
  constructor(...rest) { const early = () => 2; super(early, ...rest); this.n = super.size }
}

function syntax() {
  let a = 1, b = 2, c
  ;[a, b] = [b, a]
  const list = [1, 2, 3], cache = {}, named = function () {}, { made = () => {} } = cache
  ;[list[0], list[a]] = [list[a], list[0]]
  ;(cache.rows ??= []).push(a++ / --b)
  c = class {}
  outer: for (let i = 0; ; i++) for (const j in list) if (j > i) continue outer; else if (i > 1) break outer
  do a++; while (a < 9) a--
  switch (a) { case 8: b = 5; default: b++ }
  try { try { throw { code: 4 } } finally { b++ } } catch ({ code }) { b += code }
  try { null.x } catch { b++ } finally { b++ }
  delete cache.gone
  const tag = (parts, ...values) => parts.raw.join() + values
  const pair = () => ({ a, b })
  return [a, b, c.name, named.name, made.name, list, cache, tag`x${a}y`, pair(), cache?.rows?.[0], cache.no?.(a).b, typeof nowhere, (a, b)]
}

function* inner() { const got = yield 1; yield; return got }
function* outer() { try { return yield* inner() } finally { yield 'last' } }
async function* ticks() { yield 1; yield await 2 }
async function order() {
  const seen = [];
  Promise.resolve().then(() => seen.push('a')).then(() => seen.push('b')).then(() => seen.push('c'));
  for await (const tick of ticks()) seen.push(tick);
  try { await Promise.reject(new Error('no')) } catch (error) { seen.push(error.message) }
  return (await seen).join();
}

messages();
show(untouched);
show(mocked);
show(syntax);
show(() => [...outer()]);
show(() => [new Derived().n, new Base().handler(), new Base().has({})]);
show(() => `${inner}` + Derived.toString() + Function.prototype.toString);
show(() => new Function(`return (${(n) => n * 2})(4)`)());
show(function deep() { const down = () => down() + 1; try { down() } catch (error) { return error instanceof RangeError } });
order().then((seen) => console.log(seen, 'done'));
