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

#[test]
fn calls_hold_what_they_need() {
    a_step_from_one_vertex_holds_as_much_in_any_graph();
}
