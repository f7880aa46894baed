import assert from 'node:assert';
import { test } from 'node:test';

test('adds up', () => {
  const expected = 21;
  assert.strictEqual(8 + 3 + 10, expected); // @passing
});

test('takes the discount', () => {
  const actual: number = 20;
  assert.strictEqual(actual, 21); // @failing
});
