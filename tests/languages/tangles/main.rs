fn factorial(n: i32) -> i32 {
    if n <= 1 {
        return 1;
    }
    let rest = factorial(n - 1);
    n * rest
}

fn twice(n: i32) -> i32 {
    n * 2
}

fn refuse(n: i32) {
    panic!("no {n}");
}

fn grow(list: &mut Vec<i32>) {
    list.push(4);
}

fn tangle() {
    let product = factorial(4);
    let mut doubled: Vec<i32> = (1..4).map(twice).collect();
    grow(&mut doubled);
    let caught = std::panic::catch_unwind(|| refuse(7)).is_err();
    println!("{product} {} {caught}", doubled.len());
}

fn main() {
    tangle();
}
