//! What the benchmarks share: inputs, kernels, plain loops, and a way to time two things against each other.
#![allow(dead_code, reason = "no benchmark uses all of it")]

pub mod inputs;
pub mod kernels;
pub mod plain;
pub mod scipy;

use std::hint::black_box;
use std::time::{Duration, Instant};

/// Whether the command line asks for this row: it does if it names nothing, or a part of the row's name.
pub fn is_wanted(name: &str) -> bool {
    let wanted = Vec::from_iter(std::env::args().skip(1).filter(|argument| !argument.starts_with('-')));
    wanted.is_empty() || wanted.iter().any(|wanted| name.contains(wanted))
}

/// The best time of each in seconds, from alternating runs, so that both meet the same noise.
pub fn best_times<X, Y>(first: impl Fn() -> X, second: impl Fn() -> Y) -> [f64; 2] {
    let start = Instant::now();
    let mut best = [f64::INFINITY; 2];
    let mut runs = 0;
    while runs < 3 || start.elapsed() < Duration::from_millis(600) {
        best[0] = best[0].min(seconds(&first));
        best[1] = best[1].min(seconds(&second));
        runs += 1;
    }
    best
}

/// Freeing the result is not timed.
pub fn seconds<R>(work: impl FnOnce() -> R) -> f64 {
    let start = Instant::now();
    let _result = black_box(work());
    start.elapsed().as_secs_f64()
}

/// A table of how much faster kernels are than other code.
pub struct Races(Vec<(f64, String)>);

impl Races {
    pub fn against(other: &str) -> Self {
        println!("\n| case | ours, ms | {other}, ms | speed-up |\n| --- | ---: | ---: | ---: |");
        Self(Vec::new())
    }

    /// Checks that the two agree, and prints their row.
    pub fn run<Ours, Other: PartialEq<Ours>>(
        &mut self,
        name: &str,
        ours: impl Fn() -> Ours,
        other: impl Fn() -> Other,
    ) {
        self.run_checked(name, ours, other, |ours, other| other == ours);
    }

    pub fn run_checked<Ours, Other>(
        &mut self,
        name: &str,
        ours: impl Fn() -> Ours,
        other: impl Fn() -> Other,
        agree: impl Fn(&Ours, &Other) -> bool,
    ) {
        if is_wanted(name) {
            assert!(agree(&ours(), &other()), "the results of {name} differ");
            let [ours, other] = best_times(ours, other);
            println!("| {name} | {:.3} | {:.3} | {:.2} |", ours * 1e3, other * 1e3, other / ours);
            self.0.push((other / ours, name.to_owned()));
        }
    }

    pub fn summarise(self) {
        let mean = (self.0.iter().map(|row| row.0.ln()).sum::<f64>() / self.0.len() as f64).exp();
        if let Some((least, name)) = self.0.iter().min_by(|x, y| x.0.total_cmp(&y.0)) {
            println!("\n{} cases: geometric mean {mean:.2}, least {least:.2} ({name})", self.0.len());
        }
    }
}
