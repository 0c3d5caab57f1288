//! What the other threads give a product with a vector, by its size, when calls follow each other and after a pause.

mod common;

use common::{inputs, kernels, seconds};
use sparse_runtime::prelude::*;
use std::time::Duration;

#[sparse_kernel(serial)]
fn alone(a: &Csr<f64>, x: &[f64]) -> Vec<f64> {
    |i| sum(|j| a[[i, j]] * x[j])
}

/// In microseconds. The best time would hide how long threads mostly take to come.
fn median<R>(pause: Duration, work: impl Fn() -> R) -> f64 {
    let mut times = [(); 101].map(|()| {
        let paused = std::time::Instant::now();
        while paused.elapsed() < pause {}
        seconds(&work)
    });
    times.sort_by(f64::total_cmp);
    1e6 * times[times.len() / 2]
}

fn main() {
    println!("| entries | one thread, µs | speed-up in a row | speed-up after 1 ms |\n| ---: | ---: | ---: | ---: |");
    for rows in (10..=17).map(|power| 1 << power) {
        let a = inputs::matrix([rows; 2], 16, 1);
        let x = vec![0.5; rows];
        let one = median(Duration::ZERO, || alone(&a, &x));
        let [hot, cold] = [0, 1].map(|pause| one / median(Duration::from_millis(pause), || kernels::spmv(&a, &x)));
        println!("| {} | {one:.0} | {hot:.2} | {cold:.2} |", a.nnz());
    }
}
