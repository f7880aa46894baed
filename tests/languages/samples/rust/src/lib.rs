pub struct Item {
    pub name: String,
    pub price: i32,
    pub quantity: i32,
}

pub fn basket() -> Vec<Item> {
    let item = |name: &str, price, quantity| Item { name: name.to_string(), price, quantity };
    vec![item("tea", 4, 2), item("jam", 3, 1), item("bun", 2, 5)]
}

fn price(item: &Item) -> i32 {
    item.price * item.quantity // @price
}

pub fn total(items: &[Item]) -> i32 {
    let mut subtotal = 0; // @first
    // @comment
    for item in items { // @loop
        let cost = price(item); // @call
        subtotal += cost; // @add
    }
    if subtotal < 0 {
        println!("negative"); // @never
    }
    subtotal // @return
}
