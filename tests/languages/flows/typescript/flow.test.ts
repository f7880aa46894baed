import assert from 'node:assert';
import { beforeEach, test } from 'node:test';
import { band, price } from './flow';

export const LOADED = band(1);
let given: number;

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
