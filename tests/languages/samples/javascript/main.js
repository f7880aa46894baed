'use strict';

const readline = require('node:readline');
const { Worker } = require('node:worker_threads');

class Item {
  constructor(name, price, quantity) {
    this.name = name;
    this.price = price;
    this.quantity = quantity;
  }
}

class Customer {
  constructor(name, address) {
    this.name = name;
    this.address = address;
  }

  get greeting() {
    console.log('getter ran');
    return `Dear ${this.name}`;
  }

  toString() {
    return this.greeting;
  }
}

function basket() {
  return [new Item('tea', 4, 2), new Item('jam', 3, 1), new Item('bun', 2, 5)];
}

function price(item) {
  return item.price * item.quantity; // @price
}

function total(items) {
  let subtotal = 0; // @first
  // Each in turn. // @comment
  for (const item of items) { // @loop
    const cost = price(item); // @call
    subtotal += cost; // @add
  }
  if (subtotal < 0) {
    console.log('negative'); // @never
  }
  return subtotal; // @return
}

function cart() {
  const discount = 1;
  const items = basket();
  const amount = total(items); // @checkout
  console.log(`total ${amount - discount}`); // @print
}

function values() {
  const text = 'héllo';
  const numbers = [1, 2, 3];
  const stock = new Map([['tea', 2]]);
  const order = { id: 7, customer: new Customer('Ada', { city: 'Paris' }), items: basket() };
  console.log('values'); // @values
  return [text, numbers, stock, order];
}

function secrets() {
  const settings = { password: 'hunter2-made-up', host: 'db.internal' };
  const url = 'redis://:made-up-pw@cache:6379';
  const api_key = 'made-up-key-0123456789';
  const token_count = 3;
  console.log('secrets'); // @secrets
  return [settings, url, api_key, token_count];
}

function big() {
  const million = Array.from({ length: 1_000_000 }, (_, index) => index);
  const huge = 'x'.repeat(50_000_000);
  const cycle = { next: {} };
  cycle.next = cycle;
  console.log('big'); // @big
  return [million, huge, cycle];
}

function many() {
  const vNN = NN; // @repeat 500
  console.log('many'); // @many
}

function descend(depth) {
  if (depth > 0) descend(depth - 1);
  else console.log('bottom'); // @bottom
}

// The main thread's stack is too small.
function deep() {
  new Worker(__filename, { argv: ['deeper'] });
}

function hot() {
  let sum = 0;
  for (let round = 0; round < 2000; round++) {
    sum += round; // @hot
  }
  return sum;
}

function spin() {
  let turns = 0;
  console.log('spinning');
  for (;;) turns += 1; // @spin
}

async function nap() {
  console.log('sleeping');
  await new Promise((resolve) => setTimeout(resolve, 3_600_000)); // @nap
}

function echo() {
  const lines = readline.createInterface({ input: process.stdin });
  lines.once('line', (line) => {
    console.log(`got ${line}`);
    process.exit(0);
  });
}

function exit() {
  console.log('to stdout');
  console.error('to stderr');
  process.exit(3);
}

function explode() {
  const attempts = 3;
  throw new RangeError(`out of tea after ${attempts}`); // @raise
}

function crash() {
  try {
    JSON.parse('{');
  } catch {
    console.log('caught');
  }
  explode();
}

const modes = { cart, values, secrets, big, many, deep, deeper: () => descend(10_000), hot, spin, sleep: nap, echo, exit, crash };
modes[process.argv[2]]();
