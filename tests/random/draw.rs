//! A seeded source of choices.

pub struct Draw(pub u64);

impl Draw {
    /// SplitMix64, after Steele, Lea and Flood.
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        ((mixed ^ mixed >> 31) % bound as u64) as usize
    }

    pub fn chance(&mut self, percent: usize) -> bool {
        self.below(100) < percent
    }

    pub fn pick<X: Clone>(&mut self, from: &[X]) -> X {
        from[self.below(from.len())].clone()
    }

    pub fn shuffled<X>(&mut self, mut items: Vec<X>) -> Vec<X> {
        for last in 1..items.len() {
            items.swap(last, self.below(last + 1));
        }
        items
    }
}

/// The seeds to try: `SPARSE_SEED` is the first, and the variable `count` overrides how many.
pub fn seeds(count: &str, usual: u64) -> std::ops::Range<u64> {
    let setting = |name| std::env::var(name).ok().map(|text| text.parse().expect("a seed or a count is a number"));
    let first = setting("SPARSE_SEED").unwrap_or(0);
    first..first + setting(count).unwrap_or(usual)
}
