const assert = require('node:assert');
const { beforeEach, test } = require('node:test');
const { band, price } = require('./flow');

const LOADED = band(1);
let given;

function units() {
  return 7;
}

beforeEach(() => {
  given = units();
});

test('price', () => {
  const got = price(given);
  assert.strictEqual(got, 1); // @assert
});
