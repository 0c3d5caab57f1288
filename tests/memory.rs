//! Peak memory. This is a file of its own, with one test, because it replaces the global allocator.

#[path = "common/measuring.rs"]
mod measuring;

use sparse_runtime::prelude::*;

#[sparse_kernel]
fn product(a: &Csr<f64>, b: &Csr<f64>) -> Csr<f64> {
    |i, j| sum(|k| a[[i, k]] * b[[k, j]])
}

#[sparse_kernel]
fn gram(a: &Csr<f64>, b: &Csr<f64>) -> Csr<f64> {
    |i, j| sum(|k| a[[k, i]] * b[[k, j]])
}

fn bytes(a: &Csr<f64>) -> usize {
    size_of_val(a.positions(1)) + size_of_val(a.coordinates(1)) + size_of_val(a.values())
}

#[test]
fn a_product_stays_within_three_times_its_operands_and_result() {
    let load = |size: usize, length: usize, column: &dyn Fn(usize, usize) -> usize| {
        Csr::from_entries([size; 2], (0..size * length).map(|k| ([k / length, column(k / length, k)], 1.))).unwrap()
    };
    // Dense blocks have a hundred products for each result, and scattered entries about one.
    let blocks = load(1000, 100, &|i, k| i / 100 * 100 + k % 100);
    let scattered =
        [3000, 3900, 4400, 5500].map(|size| load(size, 16, &|_, k| (k.wrapping_mul(0x9E37_79B9) >> 7) % size));
    for threads in [1, 2, 5] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        for (a, kernel) in scattered.iter().chain([&blocks]).flat_map(|a| [(a, product as fn(_, _) -> _), (a, gram)]) {
            let (held, result) = measuring::peak_during(|| pool.install(|| kernel(a, a)));
            let peak = held + 2 * bytes(a);
            let needed = 2 * bytes(a) + bytes(&result);
            assert!(peak <= 3 * needed, "{peak} bytes for {needed}, with {} entries on {threads} threads", a.nnz());
        }
    }
}
