let calls = 0;

class Order {
  constructor() {
    this.count = -1; // @blank
    this.notes = {};
  }
}

function settings() {
  const offset = 0; // @unrelated
  const verbose = true;
  const proxy = undefined;
  return [offset, verbose, proxy];
}

function boxes(units, size) {
  return Math.floor(units / size); // @divide
}

function lookup(table, code) {
  return table.get(code); // @lookup
}

function quote(units) {
  const count = boxes(units, 12); // @count
  const rate = lookup(new Map([['EU', 4]]), 'eu');
  const days = 'abc'.length;
  const rush = days < 5; // @compare
  return { count, rate, rush };
}

function fill(target, amount) {
  calls += 1; // @global
  target.count = amount; // @fill
}

function spoil(row) {
  row[2500] = -777; // @spoil
}

function band(kilos) {
  if (kilos > 2) { // @branch
    return 'medium'; // @medium
  }
  return 'small';
}

function counter() {
  let total = 0;
  return function add(step) {
    total += step; // @closure
    return total;
  };
}

function price(units) {
  const result = quote(units);
  const order = new Order();
  const other = new Order();
  const alias = order;
  fill(alias, result.count);
  fill(other, 0); // @other
  const queue = [];
  queue.push(0); // @first
  queue.push(order.count); // @queued
  queue.push(0);
  settings();
  const boxed = queue[1]; // @boxed
  const { rate, rush } = result;
  const cells = new Array(5000).fill(1);
  spoil(cells);
  const cell = cells[2500];
  const size = band(31);
  const add = counter();
  add(2);
  const added = add(3);
  console.log(boxed, rate === undefined, rush, cell, size, added);
  return boxed;
}

function stamp(duration) {
  const began = Date.now(); // @clock
  const label = `at ${began}`;
  const doubled = duration * 2;
  return [label, doubled];
}

function square(n) {
  return n * n;
}

function spin(rounds) {
  let total = 0;
  for (let n = 0; n < rounds; n++) {
    total += square(n % 1000); // @spin
  }
  return total;
}

if (process.argv[2] === 'price') {
  price(7);
} else if (process.argv[2] === 'stamp') {
  stamp(Number(process.argv[3]));
} else if (process.argv[2] === 'spin') {
  console.log(spin(Number(process.argv[3])));
}

module.exports = { band, price };
