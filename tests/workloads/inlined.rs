//! Generics, traits and closures inside modules, most of them inlined.
use std::collections::BTreeMap;

mod shop {
    pub struct Prices<T>(pub Vec<T>);

    pub trait Arrange {
        fn arrange(&mut self);
    }

    impl<T: Ord + Copy + Into<u64>> Arrange for Prices<T> {
        #[inline(never)]
        fn arrange(&mut self) {
            self.0.sort_by_key(|&price| price.into() % 100);
        }
    }
}

fn main() {
    use shop::Arrange;
    let mut totals = BTreeMap::new();
    let mut seed = 1u64;
    for _ in 0..1500 {
        let mut prices = shop::Prices(Vec::new());
        for _ in 0..2000 {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1);
            prices.0.push((seed >> 40) as u32);
            *totals.entry((seed >> 40) % 500).or_insert(0u64) += 1;
        }
        prices.arrange();
    }
    std::process::exit((totals.len() != 500) as i32);
}
