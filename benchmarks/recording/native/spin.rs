fn square(number: u64) -> u64 {
    number * number
}

fn main() {
    let rounds: u64 = std::env::args().last().unwrap().parse().unwrap();
    let mut total = 0;
    for number in 0..rounds {
        total += square(number) % 7;
    }
    println!("{total}");
}
