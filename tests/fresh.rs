//! A call with no arguments is made afresh for each value, and gives that value one result.

use sparse_runtime::prelude::*;
use sparse_runtime::support::Overrides;
use std::sync::atomic::{AtomicU64, Ordering};

/// Counts its calls, and gives another number between 0 and 1 for each.
#[derive(Default)]
struct Source(AtomicU64);

impl Source {
    fn next(&self) -> f64 {
        let count = self.0.fetch_add(1, Ordering::Relaxed) + 1;
        (count.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 11) as f64 / (1_u64 << 53) as f64
    }

    fn calls(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

fn random() -> f64 {
    static SOURCE: Source = Source(AtomicU64::new(0));
    SOURCE.next()
}

const HUGE: usize = 1 << 40;

/// A thousand ones, in a shape that no loop could walk.
fn scattered() -> Dcsr<f64, u64> {
    Dcsr::from_entries([HUGE; 2], (0..1000).map(|k| ([k / 4 * 1_000_003, k * 7919], 1.))).unwrap()
}

fn distinct(values: impl IntoIterator<Item = f64>) -> usize {
    std::collections::BTreeSet::from_iter(values.into_iter().map(f64::to_bits)).len()
}

fn on_threads<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    pool.install(|| Overrides { chunk: Some(4), ..Overrides::default() }.during(work))
}

#[test]
fn dropout_draws_once_for_each_entry_and_never_for_a_gap() {
    #[sparse_kernel]
    fn dropout(a: &Dcsr<f64, u64>, source: &Source) -> Dcsr<f64, u64> {
        |i, j| if source.next() < 0.5 { a[[i, j]] } else { 0.0 }
    }
    let source = Source::default();
    let kept = dropout(&scattered(), &source).nnz();
    assert!((450..550).contains(&kept), "{kept} of 1000");
    assert_eq!(source.calls(), 1000);
}

#[test]
fn every_spelling_of_the_call_is_fresh() {
    fn pair() -> (f64, f64) {
        (random(), 0.)
    }
    fn shifted(x: f64, by: f64) -> f64 {
        x + by
    }
    macro_rules! draw {
        ($source:expr) => {
            $source()
        };
    }
    #[sparse_kernel]
    fn plain(x: &[f64], y: &[f64]) -> Array2<f64> {
        |i, j| x[i] + y[j] + random()
    }
    #[sparse_kernel]
    fn in_an_argument(x: &[f64], y: &[f64]) -> Array2<f64> {
        |i, j| shifted(x[i], random()) + y[j]
    }
    #[sparse_kernel]
    fn under_a_field(x: &[f64], y: &[f64]) -> Array2<f64> {
        |i, j| x[i] + y[j] + pair().0
    }
    #[sparse_kernel]
    fn in_a_macro(x: &[f64], y: &[f64]) -> Array2<f64> {
        |i, j| x[i] + y[j] + draw!(random)
    }
    for kernel in [plain, in_an_argument, under_a_field, in_a_macro] {
        assert_eq!(distinct(kernel(&[0.; 5], &[0.; 40])), 200);
    }
}

#[test]
fn a_method_is_fresh_however_its_receiver_is_reached() {
    #[sparse_kernel]
    fn draws(x: &[f64], some: Option<&Source>, all: &std::collections::VecDeque<Source>) -> Vec<f64> {
        |i| x[i] + some.unwrap().next() + all[0].next() + all.get(1).unwrap().next()
    }
    let some = Source::default();
    let all = [Source::default(), Source::default()].into();
    draws(&[0.; 7], Some(&some), &all);
    assert_eq!([&some, &all[0], &all[1]].map(Source::calls), [7; 3]);
}

#[test]
fn a_call_on_the_zeros_of_a_gap_does_not_answer_for_an_entry() {
    fn two() -> f64 {
        2.
    }
    #[sparse_kernel(allow_dense)]
    fn top(a: &Csr<f64>) -> SparseVec<f64> {
        |i| max(|j| a[[i, j]].mul_add(two(), 0.0))
    }
    #[sparse_kernel(allow_dense)]
    fn place(a: &Csr<f64>) -> SparseVec<usize> {
        |i| argmax(|j| a[[i, j]].mul_add(two(), 0.0))
    }
    let a = Csr::from_dense(&array![[1., 0., 3.], [0., 4., 0.]]);
    assert_eq!((top(&a).to_dense(), place(&a).to_dense()), (array![6., 8.], array![2, 1]));
}

#[test]
fn a_call_in_a_subscript_is_fresh() {
    #[sparse_kernel(extent(i = 200))]
    fn resample(x: &[f64], source: &Source) -> Vec<f64> {
        |i| x[(source.next() * 4.0) as usize]
    }
    assert_eq!(distinct(resample(&[1., 2., 3., 4.], &Source::default())), 4);
}

#[test]
fn gaps_get_draws_of_their_own() {
    #[sparse_kernel]
    fn noisy_total(x: &SparseVec<f64>, source: &Source) -> f64 {
        sum(|i| x[i] + source.next())
    }
    #[sparse_kernel]
    fn flipped(x: &SparseVec<bool>) -> Result<SparseVec<bool>, Error> {
        |i| x[i] || random() < 0.01
    }
    let source = Source::default();
    let total = noisy_total(&SparseVec::from_entries([1000], [([3], 1.)]).unwrap(), &source);
    assert!((490. ..510.).contains(&total) && source.calls() == 1000, "{total}");
    assert!(matches!(flipped(&SparseVec::from_entries([10_000], []).unwrap()), Err(Error::Densifies { .. })));
}

#[test]
fn a_named_draw_is_one_value() {
    #[sparse_kernel]
    fn in_two_branches(x: &[f64], source: &Source) -> Vec<f64> {
        |i| {
            let drawn = source.next();
            (if x[i] > 0.0 { drawn } else { 0.0 }) - (if x[i] < 2.0 { drawn } else { 0.0 })
        }
    }
    #[sparse_kernel]
    fn in_a_scatter(a: &Csr<f64>, source: &Source) -> Vec<f64> {
        |j| {
            let drawn = source.next();
            sum(|i| a[[i, j]] * drawn) - 2.0 * drawn
        }
    }
    #[sparse_kernel]
    fn before_the_closure(x: &[f64], source: &Source) -> Vec<f64> {
        let scale = sum(|k| x[k]) * source.next();
        |i| x[i] * scale
    }
    let source = Source::default();
    assert_eq!(on_threads(|| in_two_branches(&[1.; 50], &source)), [0.; 50]);
    assert_eq!(source.calls(), 50);
    assert_eq!(on_threads(|| in_a_scatter(&Csr::from_dense(&Array2::ones((2, 50))), &source)), [0.; 50]);
    assert_eq!(distinct(on_threads(|| before_the_closure(&[1.; 5000], &source))), 1);
}

#[test]
fn argmax_finds_the_largest_draw() {
    #[sparse_kernel(extent(i = 400), extent(k = 4))]
    fn sample(source: &Source) -> Vec<usize> {
        |i| argmax(|k| source.next())
    }
    let source = Source::default();
    let samples = sample(&source);
    assert_eq!(source.calls(), 1600);
    let replay = Source::default();
    for sample in samples {
        let draws = [(); 4].map(|()| replay.next());
        assert!(draws.iter().all(|&draw| draw <= draws[sample]));
    }
}

#[test]
fn the_constants_of_a_generic_type_stay_constants() {
    #[sparse_kernel]
    fn above_zero<T: Real>(a: &Dcsr<T, u64>) -> Dcsr<T, u64> {
        |i, j| if a[[i, j]] > T::zero() { a[[i, j]] } else { T::zero() }
    }
    assert_eq!(above_zero(&scattered()).nnz(), 1000);
}
