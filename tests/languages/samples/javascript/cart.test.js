const assert = require('node:assert');
const { test } = require('node:test');

test('adds up', () => {
  const expected = 21;
  assert.strictEqual(8 + 3 + 10, expected); // @passing
});

test('takes the discount', () => {
  const actual = 20;
  assert.strictEqual(actual, 21); // @failing
});
