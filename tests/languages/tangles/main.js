function factorial(n) {
  if (n <= 1) {
    return 1;
  }
  const rest = factorial(n - 1);
  return n * rest;
}

function twice(n) {
  return n * 2;
}

function refuse(n) {
  throw new RangeError(`no ${n}`);
}

function grow(list) {
  list.push(4);
}

function tangle() {
  const product = factorial(4);
  const doubled = [1, 2, 3].map(twice);
  grow(doubled);
  let caught = false;
  try {
    refuse(7);
  } catch (error) {
    caught = true;
  }
  console.log(product, doubled.length, caught);
}

tangle();
