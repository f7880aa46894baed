function total(orders: { price: number; quantity: number }[]): number {
  let subtotal = 0;
  for (const order of orders) {
    const cost: number = order.price * order.quantity;
    subtotal += cost; // the breakpoint
  }
  return subtotal;
}

function makeOrders(): { price: number; quantity: number }[] {
  return Array.from({ length: 20 }, (_, number) => ({ price: 7 + number, quantity: 3 }));
}

console.log(total(makeOrders()));
