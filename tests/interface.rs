//! Promises of the interface that neither a known answer nor a random kernel covers.

mod common;

use common::*;
use sparse_runtime::prelude::*;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const HUGE: usize = 1 << 40;

#[test]
fn the_prelude_has_arrays_of_rank_six() {
    #[sparse_kernel]
    fn copy(mut to: ArrayViewMut6<i32>, a: ArrayView6<i32>, b: &Array5<i32>) {
        |i, j, k, l, m, n| to[[i, j, k, l, m, n]] = a[[i, j, k, l, m, n]] + b[[j, k, l, m, n]]
    }
    let a = Array6::from_elem([2, 1, 1, 1, 1, 3], 4);
    let mut to = Array6::zeros([2, 1, 1, 1, 1, 3]);
    copy(to.view_mut(), a.view(), &Array5::ones([1, 1, 1, 1, 3]));
    assert_eq!(to, a + 1);
}

#[test]
fn a_target_takes_every_assignment() {
    macro_rules! updated {
        ($op:tt) => {{
            #[sparse_kernel]
            fn update(y: &mut [i32], a: &SparseVec<i32>, t: i32) {
                |i| y[i] $op a[i] + t
            }
            let mut y = [12, 12];
            update(&mut y, &SparseVec::from_dense(&array![3, 0]), 2);
            y
        }};
    }
    assert_eq!([updated!(=), updated!(+=), updated!(-=), updated!(*=)], [[5, 2], [17, 14], [7, 10], [60, 24]]);
    assert_eq!([updated!(/=), updated!(|=), updated!(&=)], [[2, 6], [13, 14], [4, 0]]);
}

#[test]
fn a_logarithm_is_the_same_in_every_lane_and_exact_if_strict() {
    #[sparse_kernel]
    fn quick(x: &[f64]) -> Vec<f64> {
        |i| x[i].ln_1p()
    }
    #[sparse_kernel(strict)]
    fn strict(x: &[f64]) -> Vec<f64> {
        |i| x[i].ln_1p()
    }
    let x = Vec::from_iter((1..2000).map(|k| f64::from(k) / 97.0));
    for ((&x, found), exact) in x.iter().zip(quick(&x)).zip(strict(&x)) {
        assert_eq!((quick(&[x])[0], exact), (found, x.ln_1p()));
        assert!(found.to_bits().abs_diff(exact.to_bits()) <= 1, "{x}");
    }
}

#[test]
fn methods_are_those_of_rust() {
    #[sparse_kernel(strict)]
    fn each(x: &[f64], which: usize) -> Vec<f64> {
        |i| match which {
            0 => x[i].clamp(0.5, 2.0),
            1 => x[i].exp_m1(),
            2 => x[i].ln(),
            3 => x[i].ln_1p(),
            4 => x[i].cos(),
            5 => x[i].tan(),
            6 => x[i].powf(1.5),
            _ => (x[i].is_finite() && !x[i].is_nan()) as u8 as f64,
        }
    }
    let plain: [fn(f64) -> f64; 8] =
        [|x| x.clamp(0.5, 2.0), f64::exp_m1, f64::ln, f64::ln_1p, f64::cos, f64::tan, |x| x.powf(1.5), |_| 1.0];
    for (which, method) in plain.into_iter().enumerate() {
        assert_eq!(each(&[0.25, 1.5, 3.0], which), [0.25, 1.5, 3.0].map(method), "method {which}");
    }
}

#[test]
fn short_floats_convert_and_accumulate_by_way_of_f32() {
    #[sparse_kernel]
    fn narrowed(x: &[f64]) -> Vec<f16> {
        |i| x[i] as f16
    }
    #[sparse_kernel(strict)]
    fn total(x: &[bf16]) -> bf16 {
        sum(|i| x[i])
    }
    // Just past a tie of `f16`, by less than `f32` keeps. One rounding would go up.
    assert_eq!(narrowed(&[1.0 + 2_f64.powi(-11) + 2_f64.powi(-40)]), [f16::ONE]);
    // A `bf16` stops counting at 256.
    assert_eq!(total(&[bf16::ONE; 1024]), bf16::from_f32(1024.));
}

#[test]
fn extremes_ignore_nan_and_have_a_value_for_nothing() {
    #[sparse_kernel]
    fn least(x: &[f64]) -> f64 {
        min(|i| x[i])
    }
    #[sparse_kernel]
    fn greatest(x: &[i8]) -> i8 {
        max(|i| x[i])
    }
    #[sparse_kernel]
    fn place(x: &[f64]) -> usize {
        argmax(|i| x[i])
    }
    assert_eq!((least(&[f64::NAN, 2.]), least(&[]), greatest(&[])), (2., f64::INFINITY, i8::MIN));
    assert_eq!([place(&[f64::NAN, 3., 3.]), place(&[f64::NAN; 2]), place(&[])], [1, 0, 0]);
}

#[test]
fn a_term_that_lacks_an_index_is_broadcast_along_it() {
    #[sparse_kernel]
    fn outer_sum(u: &SparseVec<i32>, v: &SparseVec<i32>) -> Result<Csr<i32>, Error> {
        |i, j| u[i] + v[j]
    }
    #[sparse_kernel]
    fn outer_product(u: &SparseVec<i32>, v: &SparseVec<i32>) -> Csr<i32> {
        |i, j| u[i] * v[j]
    }
    let u = SparseVec::from_dense(&array![0, 3]);
    assert!(matches!(outer_sum(&u, &u), Err(Error::Densifies { .. })));
    assert_stored(outer_product(&u, &u).iter(), [[1], [1]], [9]);
}

#[test]
fn large_inputs_use_the_current_pool_unless_serial() {
    fn in_pool(x: f64) -> usize {
        (x > 0.0 && std::thread::current().name() == Some("pooled")).into()
    }
    fn elsewhere(x: f64, caller: std::thread::ThreadId) -> usize {
        (x > 0.0 && std::thread::current().id() != caller).into()
    }
    // A worker's first call waits for a second worker's, so one thread alone would not finish in time.
    fn meet(x: f64, arrived: &AtomicUsize) -> usize {
        arrived.fetch_or(1 << rayon::current_thread_index().unwrap(), Relaxed);
        let start = std::time::Instant::now();
        while arrived.load(Relaxed) != 0b11 {
            assert!(start.elapsed().as_secs() < 60, "no second thread came");
            std::thread::yield_now();
        }
        in_pool(x)
    }
    #[sparse_kernel]
    fn shared(x: &[f64], arrived: &AtomicUsize) -> usize {
        sum(|i| meet(x[i], arrived))
    }
    #[sparse_kernel(serial)]
    fn alone(x: &[f64], caller: std::thread::ThreadId) -> usize {
        sum(|i| elsewhere(x[i], caller))
    }
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).thread_name(|_| "pooled".to_owned()).build().unwrap();
    let x = vec![1.0; 1 << 19];
    assert_eq!(pool.install(|| shared(&x, &AtomicUsize::new(0))), x.len());
    assert_eq!(pool.install(|| alone(&x, std::thread::current().id())), 0);
}

#[test]
fn any_and_all_stop_early_and_invariants_are_computed_once() {
    fn counted(x: i32, calls: &AtomicUsize) -> i32 {
        calls.fetch_add(1, Relaxed);
        x
    }
    #[sparse_kernel]
    fn has_one(x: &[i32], calls: &AtomicUsize) -> bool {
        any(|i| counted(x[i], calls) == 1) && !all(|i| counted(x[i], calls) == 0)
    }
    #[sparse_kernel]
    fn scaled(a: &Array2<i32>, x: &[i32], calls: &AtomicUsize) -> Array2<i32> {
        |i, j| a[[i, j]] * counted(x[i], calls)
    }
    let calls = AtomicUsize::new(0);
    assert!(has_one(&Vec::from_iter(0..1000), &calls));
    assert_eq!(calls.swap(0, Relaxed), 4);
    assert_eq!(scaled(&Array2::ones([2, 500]), &[3, 4], &calls).sum(), 3500);
    assert_eq!(calls.into_inner(), 2);
}

#[test]
fn a_sparse_target_reuses_its_capacity() {
    #[sparse_kernel]
    fn assign(c: &mut SparseVec<i32, u64>, a: &SparseVec<i32, u64>) {
        |i| c[i] = 2 * a[i]
    }
    #[sparse_kernel]
    fn mask(c: &mut SparseVec<i32, u64>, a: &SparseVec<i32, u64>) {
        |i| c[i] *= a[i]
    }
    let every = |step| SparseVec::from_entries([HUGE], (0..1000).step_by(step).map(|i| ([i], 1))).unwrap();
    let buffers = |c: &SparseVec<i32, u64>| (c.coordinates(0).as_ptr(), c.values().as_ptr());
    let mut c = every(1);
    let before = buffers(&c);
    assign(&mut c, &every(2));
    mask(&mut c, &every(5));
    assert_eq!((c.values(), buffers(&c)), (&[2; 100][..], before));
}

#[test]
fn tensors_select_transpose_and_change_in_place() {
    fn is_plain_data<X: Clone + std::fmt::Debug + PartialEq + Send + Sync>(x: X) -> X {
        x
    }
    let mut a = is_plain_data(Csr::<i32>::from_dense(&array![[1, 0, 2], [0, 3, 0]]));
    a.values_mut()[0] = 7;
    assert_eq!(a.select(1, &[2, 0, 2]).unwrap().to_dense(), array![[2, 7, 2], [0, 0, 0]]);
    assert!(matches!(
        [a.select(2, &[0]), a.select(0, &[2])],
        [Err(Error::OutOfBounds { .. }), Err(Error::OutOfBounds { .. })]
    ));

    let values = a.values().as_ptr();
    let dense = a.to_dense();
    let turned = a.transpose();
    assert_eq!((turned.to_dense(), turned.values().as_ptr()), (dense.t().to_owned(), values));
    assert_eq!(turned.transpose().to_dense(), dense);

    let flags = SparseVec::<bool>::from_entries([1 << 17], [([0], true), ([0], false), ([1], false)]).unwrap();
    assert_stored(flags.iter(), [[0, 1]], [true, false]);
    assert!(matches!(flags.try_convert::<(Compressed<0>,), u16>(), Err(Error::TooLarge { .. })));
}
