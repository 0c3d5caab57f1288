//! A global allocator that knows how much is held.
#![allow(dead_code, reason = "not every program asks both questions")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static HELD: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

/// A buffer that grows counts as held twice, which is the worst case.
struct Measuring;

// SAFETY: every request goes to `System` unchanged, and the counters never allocate.
unsafe impl GlobalAlloc for Measuring {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        PEAK.fetch_max(HELD.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        // SAFETY: the caller's promises are the ones that `System` asks for.
        unsafe { System.alloc(layout) }
    }
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let both = HELD.fetch_add(size, Relaxed) + size;
        if size > layout.size() {
            PEAK.fetch_max(both, Relaxed);
        }
        HELD.fetch_sub(layout.size(), Relaxed);
        // SAFETY: `block` came from `System` with this layout, and the caller vouches for the size.
        unsafe { System.realloc(block, layout, size) }
    }
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        HELD.fetch_sub(layout.size(), Relaxed);
        // SAFETY: `block` came from `System` with this layout.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Measuring = Measuring;

pub fn held() -> usize {
    HELD.load(Relaxed)
}

/// The most bytes that `work` held at once, and what it gave.
pub fn peak_during<R>(work: impl FnOnce() -> R) -> (usize, R) {
    let before = held();
    PEAK.store(before, Relaxed);
    let result = work();
    (PEAK.load(Relaxed) - before, result)
}
