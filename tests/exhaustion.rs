//! Memory that runs out. This is a file of its own because it replaces the global allocator.

use sparse_runtime::io::{self, Format, Readable, Writable};
use sparse_runtime::prelude::*;
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Smaller blocks are always granted. Messages and the decompressor's state are among them.
const LARGE: usize = 100_000;
/// Enough for an array of one index for each entry to be large.
const COUNT: usize = 30_000;

/// How many more large blocks are granted.
static GRANTED: AtomicUsize = AtomicUsize::new(usize::MAX);

/// It has no `realloc`, so a buffer that shrinks asks for a block too.
struct Failing;

// SAFETY: a request is either refused with null, which `GlobalAlloc` allows, or goes to `System` unchanged.
unsafe impl GlobalAlloc for Failing {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size() >= LARGE && GRANTED.try_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_err() {
            return std::ptr::null_mut();
        }
        // SAFETY: the caller's promises are the ones that `System` asks for.
        unsafe { System.alloc(layout) }
    }
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: `block` came from `System` with this layout.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Failing = Failing;

/// Lets memory run out at each of the large allocations of `work` in turn.
#[track_caller]
fn assert_survives<R: PartialEq>(work: impl Fn() -> Result<R, Error>) {
    let expected = work().unwrap();
    for granted in 0.. {
        GRANTED.store(granted, Relaxed);
        let outcome = work();
        let has_spare = GRANTED.swap(usize::MAX, Relaxed) > 0;
        match outcome {
            Ok(found) => assert!(found == expected && granted > 0, "with {granted} blocks"),
            Err(error) => assert!(matches!(error, Error::TooLarge { .. }) && !has_spare, "{error}"),
        }
        if has_spare {
            return;
        }
    }
}

#[track_caller]
fn assert_read_survives<R: Readable + PartialEq>(format: Format, value: &impl Writable) {
    let mut file = Vec::new();
    io::write_to(&mut file, format, value).unwrap();
    assert_survives(|| io::read_from::<R>(&file[..], format));
}

/// One long row, out of order and with a duplicate.
fn shuffled() -> impl Iterator<Item = ([usize; 2], f64)> + Clone {
    (0..=COUNT).map(|k| ([0, k * 7919 % COUNT], k as f64))
}

fn constructors_and_conversions() {
    let a = Csr::<f64>::from_entries([2, COUNT], shuffled()).unwrap();
    let backwards = Vec::from_iter((0..COUNT).rev());
    assert_survives(|| a.select(1, &backwards));
    assert_survives(|| a.select(0, &[0, 1, 0]));
    assert_survives(|| Coo::<f64>::from_entries([2, COUNT], shuffled()));
    assert_survives(|| a.try_convert::<(Dense<1>, Compressed<0>), u64>());
    assert_survives(|| a.try_convert::<(Dense<1>, Loose<0>, Block<1, 2>), u32>());
}

fn readers() {
    let lines = String::from_iter(shuffled().map(|([i, j], x)| format!("{} {} {x}\n", i + 1, j + 1)));
    let comment = format!("#{}\n", " ".repeat(300_000));
    let text = format!("{comment}{comment}{lines}");
    assert_survives(|| io::read_from::<Csr<f64>>(text.as_bytes(), Format::Tns));

    let a = Csr::<f64>::from_entries([2, COUNT], shuffled()).unwrap();
    assert_read_survives::<Dcsc<f64>>(Format::MtxGz, &a);
    assert_read_survives::<Csc<f64>>(Format::Npz, &a);
    let cube = Coo3::<f64>::from_entries([1, 1, COUNT], a.iter().map(|([i, j], x)| ([0, i, j], x))).unwrap();
    assert_read_survives::<Coo3<f64>>(Format::Npz, &cube);
    assert_read_survives::<Array2<f64>>(Format::Mtx, &a.to_dense());
    assert_read_survives::<Array2<f64>>(Format::Npy, &a.to_dense());
}

/// Has this program run again with 1 GiB of address space, in which the stack of no other thread fits.
#[cfg(target_os = "linux")]
fn start_limited() {
    let mut child = std::process::Command::new("sh");
    child.args(["-c", r#"ulimit -v 1048576 && exec "$0" --test-threads=1"#]).arg(std::env::current_exe().unwrap());
    let output = child.env("SPARSE_LIMITED", "1").env("RUST_MIN_STACK", "2000000000").output().unwrap();
    assert!(output.status.success() && output.stdout.windows(8).any(|words| words == b"1 passed"), "{output:?}");
}

fn under_a_limit_on_the_address_space() {
    assert!(std::thread::Builder::new().spawn(|| ()).is_err());
    let lines = String::from_iter((0..200_000).map(|k| format!("{} {} 1\n", 1 + k % 7, 1 + k * 7919 % 100_000)));
    let a: Csr<i32> = io::read_from(lines.as_bytes(), Format::Tns).unwrap();
    assert_eq!(a.values().iter().sum::<i32>(), 200_000);
    // Zeros that are never written take address space, but no memory.
    assert!(matches!(a.select(1, &vec![0; 50_000_000]), Err(Error::TooLarge { .. })));
}

/// It is one test, since the allocator counts for every thread.
#[test]
fn running_out_of_memory_is_an_error() {
    if std::env::var_os("SPARSE_LIMITED").is_some() {
        return under_a_limit_on_the_address_space();
    }
    constructors_and_conversions();
    readers();
    #[cfg(target_os = "linux")]
    start_limited();
}
