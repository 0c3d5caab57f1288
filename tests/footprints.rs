//! What single calls hold at once. This is a file of its own, with one test, because it replaces the global allocator.

#[path = "common/measuring.rs"]
mod measuring;

use measuring::peak_during;
use sparse_runtime::prelude::*;

/// Each vertex leads to the next two.
fn ring(size: usize) -> Csr<f64> {
    Csr::from_entries([size; 2], (0..2 * size).map(|k| ([k / 2, (k / 2 + 1 + k % 2) % size], 1.))).unwrap()
}

fn a_step_from_one_vertex_holds_as_much_in_any_graph() {
    #[sparse_kernel]
    fn step(a: &Csr<f64>, frontier: &SparseVec<bool>, seen: &[bool]) -> SparseVec<bool> {
        |j| !seen[j] && any(|i| frontier[i] && a.get([i, j]).is_some())
    }
    let [small, large] = [10_000, 100_000].map(|size| {
        let a = ring(size);
        let seen = vec![false; size];
        let frontier = SparseVec::from_entries([size], [([7], true)]).unwrap();
        let (held, next) = peak_during(|| step(&a, &frontier, &seen));
        assert_eq!(Vec::from_iter(&next), [([8], true), ([9], true)]);
        held
    });
    assert_eq!(small, large);
}

fn a_result_with_blocks_is_not_held_twice_over() {
    #[sparse_kernel]
    fn doubled(a: &Csr<f64>) -> Bsr<f64, 3, 4> {
        |i, j| 2.0 * a[[i, j]]
    }
    // The last row of blocks overhangs.
    const ROWS: usize = 20_000;
    let entries = (0..12 * ROWS).map(|k| ([k / 12, k / 36 * 4 + k % 12], k as f64));
    let a = Csr::from_entries([ROWS, 2 * ROWS], entries.clone()).unwrap();
    let expected = Bsr::from_entries(a.shape(), entries.map(|(at, value)| (at, 2. * value))).unwrap();
    for threads in [1, 3] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let (held, result) = peak_during(|| pool.install(|| doubled(&a)));
        assert!(result == expected);
        assert!(held < 3 * size_of_val(result.values()), "{held} bytes on {threads} threads");
    }
}

#[test]
fn calls_hold_what_they_need() {
    a_step_from_one_vertex_holds_as_much_in_any_graph();
    a_result_with_blocks_is_not_held_twice_over();
}
