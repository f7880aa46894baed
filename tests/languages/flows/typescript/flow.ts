let calls = 0;

class Order {
  count: number;
  notes: Record<string, string>;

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

function boxes(units: number, size: number) {
  return Math.floor(units / size); // @divide
}

function lookup(table: Map<string, number>, code: string) {
  return table.get(code); // @lookup
}

function quote(units: number) {
  const count = boxes(units, 12); // @count
  const rate = lookup(new Map([['EU', 4]]), 'eu');
  const days = 'abc'.length;
  const rush = days < 5; // @compare
  return { count, rate, rush };
}

function fill(target: Order, amount: number) {
  calls += 1; // @global
  target.count = amount; // @fill
}

function spoil(row: number[]) {
  row[2500] = -777; // @spoil
}

export function band(kilos: number) {
  if (kilos > 2) { // @branch
    return 'medium'; // @medium
  }
  return 'small';
}

function counter() {
  let total = 0;
  return function add(step: number) {
    total += step; // @closure
    return total;
  };
}

export function price(units: number) {
  const result = quote(units);
  const order = new Order();
  const other = new Order();
  const alias = order;
  fill(alias, result.count);
  fill(other, 0); // @other
  const queue: number[] = [];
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

function stamp(duration: number) {
  const began = Date.now(); // @clock
  const label = `at ${began}`;
  const doubled = duration * 2;
  return [label, doubled];
}

function square(n: number) {
  return n * n;
}

function spin(rounds: number) {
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
