//! Peak memory. This is a file of its own, with one test, because it replaces the global allocator.

use sparse_runtime::prelude::*;
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static HELD: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

/// It has no `realloc`, so a buffer that grows counts as held twice, which is the worst case.
struct Measuring;

// SAFETY: every request goes to `System` unchanged, and the counters never allocate.
unsafe impl GlobalAlloc for Measuring {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        PEAK.fetch_max(HELD.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        // SAFETY: the caller's promises are the ones that `System` asks for.
        unsafe { System.alloc(layout) }
    }
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        HELD.fetch_sub(layout.size(), Relaxed);
        // SAFETY: `block` came from `System` with this layout.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Measuring = Measuring;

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
            let before = HELD.load(Relaxed);
            PEAK.store(before, Relaxed);
            let result = pool.install(|| kernel(a, a));
            let (peak, own) = (PEAK.load(Relaxed) - before + 2 * bytes(a), 2 * bytes(a) + bytes(&result));
            assert!(peak <= 3 * own, "{peak} bytes for {own}, with {} entries on {threads} threads", a.nnz());
        }
    }
}
