#![allow(dead_code, unused_variables, unused_assignments)]

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use shop::{basket, total, Item};

struct Address { city: String }
struct Customer { name: String, address: Address }
struct Order { id: u32, customer: Box<Customer>, items: Vec<Item> }
struct Node { next: Option<Rc<RefCell<Node>>> }

impl std::fmt::Debug for Customer {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        println!("getter ran");
        out.write_str(&self.name)
    }
}

fn checkout() {
    let discount = 1;
    let items = basket();
    let amount = total(&items); // @checkout
    println!("total {}", amount - discount); // @print
}

fn values() {
    let text = String::from("héllo");
    let numbers = vec![1, 2, 3];
    let stock = HashMap::from([("tea", 2)]);
    let customer = Customer { name: "Ada".into(), address: Address { city: "Paris".into() } };
    let order = Order { id: 7, customer: Box::new(customer), items: basket() };
    println!("values"); // @values
}

fn secrets() {
    let settings = HashMap::from([("password", "hunter2-made-up"), ("host", "db.internal")]);
    let url = "redis://:made-up-pw@cache:6379";
    let api_key = String::from("made-up-key-0123456789");
    let token_count = 3;
    println!("secrets"); // @secrets
}

fn big() {
    let million: Vec<u32> = (0..1_000_000).collect();
    let huge = "x".repeat(50_000_000);
    let cycle = Rc::new(RefCell::new(Node { next: None }));
    cycle.borrow_mut().next = Some(cycle.clone());
    println!("big"); // @big
}

fn many() {
    let vNN = NN; // @repeat 500
    println!("many"); // @many
}

fn descend(depth: u32) {
    if depth > 0 {
        descend(depth - 1);
    } else {
        println!("bottom"); // @bottom
    }
}

fn hot() {
    let mut sum = 0;
    for round in 0..2000 {
        sum += round; // @hot
    }
}

fn spin() {
    let mut turns: u64 = 0;
    println!("spinning");
    loop {
        turns += 1; // @spin
    }
}

fn nap() {
    println!("sleeping");
    std::thread::sleep(Duration::from_secs(3600)); // @nap
}

fn echo() {
    let mut line = String::new();
    std::io::stdin().read_line(&mut line).unwrap();
    print!("got {line}");
}

fn explode() {
    let attempts = 3;
    panic!("out of tea after {attempts} attempts"); // @raise
}

fn main() {
    match std::env::args().nth(1).as_deref().unwrap_or("cart") {
        "values" => values(),
        "secrets" => secrets(),
        "big" => big(),
        "many" => many(),
        "deep" => descend(10_000),
        "hot" => hot(),
        "spin" => spin(),
        "sleep" => nap(),
        "echo" => echo(),
        "crash" => {
            let _ = std::panic::catch_unwind(|| panic!("caught"));
            explode();
        }
        "exit" => {
            println!("to stdout");
            eprintln!("to stderr");
            std::process::exit(3);
        }
        _ => checkout(),
    }
}
