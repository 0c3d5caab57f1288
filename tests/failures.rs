//! Kernels that fail, panic or are called in awkward places. A test that hangs has failed.

use rayon::prelude::*;
use sparse_runtime::prelude::*;
use sparse_runtime::support::Overrides;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};

const SIZE: usize = 120;

fn banded() -> Csr<i64> {
    Csr::from_entries([SIZE; 2], (0..SIZE * 12).map(|k| ([k / 12, (k / 12 + k % 12 * 3) % SIZE], k as i64 + 1)))
        .unwrap()
}

/// Runs `work` in pools of several sizes, with every loop split into many chunks.
fn in_small_chunks(work: impl Fn() + Sync) {
    for threads in [1, 2, 5] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| Overrides { chunk: Some(40), ..Overrides::default() }.during(&work));
    }
}

#[sparse_runtime::sparse_kernel]
fn mapped(a: &Csr<i64>, f: &(dyn Fn(i64) -> Option<i64> + Sync)) -> Dcsr<i64> {
    |i, j| a.get([i, j]).map(|x| apply(f, x)).filter(|&x| x % 2 == 0)
}

#[sparse_runtime::sparse_kernel]
fn mapped_product(y: &mut Csr<i64>, a: &Csr<i64>, f: &(dyn Fn(i64) -> Option<i64> + Sync)) {
    |i, j| y[[i, j]] = sum(|k| Some(apply(f, a.get([i, k])?) * a.get([k, j])?))
}

#[sparse_runtime::sparse_kernel]
fn mapped_columns(a: &Csr<i64>, f: &(dyn Fn(i64) -> Option<i64> + Sync)) -> Vec<i64> {
    |j| sum(|i| a.get([i, j]).map(|x| apply(f, x))).unwrap_or(0)
}

fn apply(f: &dyn Fn(i64) -> Option<i64>, x: i64) -> i64 {
    f(x).expect("this call is meant to panic")
}

#[track_caller]
fn assert_valid<L: sparse_runtime::Levels<Shape = [usize; 2]>>(x: &Tensor<i64, L>) {
    assert_eq!(*x, Tensor::from_entries(x.shape(), x).unwrap());
}

#[test]
fn one_chunk_that_fails_fails_the_kernel_and_leaves_the_target_as_it_was() {
    #[sparse_kernel]
    fn divide(y: &mut Csr<i64>, a: &Csr<i64>, by: &[i64]) -> Result<(), Error> {
        |i, j| y[[i, j]] = a[[i, j]] / by[i]
    }
    in_small_chunks(|| {
        for row in [0, SIZE / 2, SIZE - 1] {
            let mut y = banded();
            let by = Vec::from_iter((0..SIZE).map(|i| i64::from(i != row)));
            assert!(matches!(divide(&mut y, &banded(), &by), Err(Error::DivisionByZero { .. })));
            assert_eq!(y, banded());
        }
    });
}

#[test]
fn a_call_that_panics_unwinds() {
    let a = banded();
    let f = |x| (x != 700).then_some(x);
    in_small_chunks(|| {
        let mut y = banded();
        assert!(catch_unwind(|| mapped(&a, &f)).is_err());
        assert!(catch_unwind(|| mapped_columns(&a, &f)).is_err());
        assert!(catch_unwind(AssertUnwindSafe(|| mapped_product(&mut y, &a, &f))).is_err());
        assert_eq!(y, banded());
    });
}

#[test]
fn a_call_may_use_rayon_and_other_kernels() {
    let a = banded();
    let nested = |x: i64| {
        Some(if x % 400 == 0 {
            x.min(mapped(&a, &Some).nnz() as i64 * 10)
        } else {
            (0..x).into_par_iter().count() as i64
        })
    };
    in_small_chunks(|| assert_eq!(mapped(&a, &nested), mapped(&a, &Some)));
}

#[test]
fn a_call_that_answers_differently_each_time_still_gives_a_valid_tensor() {
    let a = banded();
    let calls = AtomicUsize::new(0);
    let fickle = |_| Some((calls.fetch_add(1, Ordering::Relaxed) % 3) as i64);
    in_small_chunks(|| {
        let x = mapped(&a, &fickle);
        let mut y = banded();
        mapped_product(&mut y, &a, &fickle);
        assert!(x.nnz() > 0 && y.nnz() > a.nnz());
        assert_valid(&x);
        assert_valid(&y);
    });
}

#[test]
fn kernels_run_inside_parallel_iterators() {
    let a = banded();
    let split = Overrides { chunk: Some(40), ..Overrides::default() };
    let expected = mapped(&a, &Some);
    in_small_chunks(|| assert!((0..24).into_par_iter().all(|_| split.during(|| mapped(&a, &Some)) == expected)));
}

#[test]
fn a_result_too_large_for_memory_is_an_error() {
    #[sparse_kernel]
    fn dense(a: &Dcsr<f64, u64>) -> Result<Array2<f64>, Error> {
        |i, j| a[[i, j]]
    }
    #[sparse_kernel]
    fn by_rows(a: &Dcsr<f64, u64>) -> Result<Csr<f64, u64>, Error> {
        |i, j| a[[i, j]]
    }
    #[sparse_kernel]
    fn narrow(a: &Dcsr<f64, u64>) -> Result<Dcsr<f64, u32>, Error> {
        |i, j| a[[i, j]]
    }
    let a = Dcsr::from_entries([1 << 50, 2], [([9, 1], 1.)]).unwrap();
    for error in [dense(&a).unwrap_err(), by_rows(&a).unwrap_err(), narrow(&a).unwrap_err()] {
        assert!(matches!(error, Error::TooLarge { .. }), "{error}");
    }
}
