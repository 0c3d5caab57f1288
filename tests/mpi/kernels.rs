//! The same kernels on distributed tensors and in one process.

use crate::{assert_whole, both, numbers, split_like, vector};
use sparse_runtime::mpi::{Distributed, Ranks, Split};
use sparse_runtime::prelude::*;

pub fn check_all(ranks: &Ranks) {
    // Among them are more ranks than rows, and no entries.
    let mut below = numbers(5);
    let drawn = (0..6).map(|_| (1 + below(30), below(120)));
    for (seed, (size, count)) in (0..).step_by(2).zip([(0, 0), (1, 1), (2, 3), (7, 0)].into_iter().chain(drawn)) {
        results(ranks, size, count, seed);
        targets(ranks, size, count, seed);
    }
    matrices_that_are_not_square(ranks);
    a_row_keeps_its_gaps(ranks);
    an_empty_sum_is_still_absent(ranks);
    strict_sums_have_the_same_bits(ranks);
    any_element_and_index_type(ranks);
    operands_from_self(ranks);
    gradients(ranks);
    shapes_of_any_size(ranks);
}

/// A result, whole on rank 0.
trait Gathered {
    type Whole;
    fn gathered(self) -> Option<Self::Whole>;
}

impl<B: sparse_runtime::mpi::Rows> Gathered for Distributed<B> {
    type Whole = B;

    fn gathered(self) -> Option<B> {
        self.gather().unwrap()
    }
}

/// Defines a kernel twice over the same operands, and compares the results. A `whole` result is not distributed.
macro_rules! same {
    ($operands:tt $($kind:ident [$($result:tt)*] $body:block)*) => {$(
        same!(@one $operands $kind [$($result)*] $body);
    )*};
    (@one $operands:tt split [$($result:tt)*] $body:block) => {
        let (together, alone) = same!(@both $operands [Distributed<$($result)*>] [$($result)*] $body);
        assert!(together.gathered().is_none_or(|together| together == alone), "{}", stringify!($body));
    };
    (@one $operands:tt whole $result:tt $body:block) => {
        let (together, alone) = same!(@both $operands $result $result $body);
        assert_eq!(together, alone, "{}", stringify!($body));
    };
    (@both ($($name:ident: [$($ty:tt)*]),*) [$($split:tt)*] [$($whole:tt)*] $body:block) => {{
        #[sparse_kernel]
        #[allow(clippy::type_complexity)]
        fn together($($name: &Distributed<$($ty)*>),*) -> Result<$($split)*, Error> $body
        #[sparse_kernel]
        fn alone($($name: &$($ty)*),*) -> $($whole)* $body
        (together($(&$name.1),*).unwrap(), alone($(&$name.0),*))
    }};
}

fn results(ranks: &Ranks, size: usize, count: usize, seed: u64) {
    let a = both(ranks, [size; 2], count, seed);
    let b = both(ranks, [size; 2], count, seed + 1);
    let x = Vec::from_iter((0..size).map(|i| (i * 7 % 5) as f64 - 1.0));
    let x = (x.clone(), vector(&Split::even(ranks, size).unwrap(), &x));
    let h = Array2::from_shape_fn([size, 3], |(i, f)| ((i + 2 * f) % 4) as f64);
    let h = (h.clone(), split_like(a.1.split(), &h));
    let frontier = SparseVec::from_entries([size], (0..size).step_by(3).map(|i| ([i], true))).unwrap();
    let own = |rows: std::ops::Range<usize>| frontier.select(0, &Vec::from_iter(rows));
    let frontier = (frontier.clone(), Distributed::from_local(a.1.split(), own));

    same! { (a: [Csr<f64>], x: [Vec<f64>])
        split [Vec<f64>] { |i| sum(|j| a[[i, j]] * x[j]) }
        split [Vec<f64>] { |j| sum(|i| a[[i, j]] * x[i]) }
        split [Vec<usize>] { |i| argmax(|j| a[[i, j]] * x[j]) }
        split [Vec<usize>] { |j| argmin(|i| a[[i, j]] * x[i]) }
        split [Vec<f64>] { |i| (x[i] - sum(|j| if j != i { a[[i, j]] * x[j] } else { 0.0 })) / (a[[i, i]] + 0.5) }
        split [Vec<f64>] { let n = a.shape()[1] as f64; |i| sum(|j| a[[i, j]] * x[j]) - n * x.len() as f64 }
        split [Vec<f64>] { |i| sum(|j| a[[i, j]] * x[j]) - sum(|k| x[k]) }
        split [Vec<f64>] { |i| max(|j| a[[i, j]] * x[j]) + x[(i + 1) % x.len()] }
        split [Vec<f64>] { |j| max(|i| a[[i, j]]) + x[j] }
        split [Vec<f64>] { |j| min(|i| Some(a.get([i, j])? + x[i])).unwrap_or(x[j]) }
        split [Vec<f64>] { |i| sum(|j, k, l| a[[i, j]] * a[[j, k]] * a[[l, k]] * x[l]) }
        split [Vec<f64>] { |i| a[[i, i]] + x.get(i + 1).unwrap_or(9.0) }
        split [Vec<f64>] { |i| x[argmax(|j| a[[i, j]])] }
        split [Csr<f64>] { |i, j| if i < j { a[[i, j]] * x[i] } else { 0.0 } }
        split [Csr<f64>] { |i, j| a[[i, j]] + if i == j { x[j] } else { 0.0 } }
        split [Csr<f64>] { |i, j| a[[i, j]] * x[j] * sum(|k| a[[k, j]]) }
        split [Csr<bool>] { |i, j| a[[i, j]] * x[i] < a[[j, i]] }
        split [Csr<f64>] { |i, j| sum(|k| a[[i, k]] * x[k] * a[[k, j]]) }
        split [Csc<f64>] { |i, j| top(2, j, a[[i, j]] * x[j]) }
        split [SparseVec<f64>] { |j| sum(|i| a[[i, j]] * x[i]) }
        whole [Vec<f64>] { |j| sum(|i| a[[i, j]] * x[i]) }
        whole [(f64, usize, usize, bool)] {
            (sum(|i, j| x[i] * a[[i, j]] * x[j]), argmax(|i| x[i]), count(|i, j| a[[i, j]] > 1.0), all(|i| x[i] < 3.0))
        }
        whole [(f64, f64)] { (max(|j| sum(|i| a[[i, j]])), reduce(0.0, |s, t| s + t, |i| x[i])) }
    }
    same! { (a: [Csr<f64>], b: [Csr<f64>])
        split [Filled<Csr<bool>>] { |i, j| a[[i, j]] <= b[[j, i]] }
        split [Csr<f64>] { |i, j| sum(|k| a[[k, i]] * b[[k, j]]) }
        split [Csr<f64>] { |i, j| sum(|k| a[[i, k]] * b[[j, k]]) }
        split [Csr<f64>] { |i, l| sum(|j, k| b[[j, i]] * a[[j, k]] * b[[k, l]]) }
        split [Csr<f64>] { |i, j| min(|k| Some(a.get([i, k])? + b.get([k, j])?)) }
        whole [f64] { sum(|i, j, k| a[[i, j]] * b[[j, k]] * a[[i, k]]) }
    }
    same! { (a: [Csr<f64>], h: [Array2<f64>])
        split [Array2<f64>] { |i, f| sum(|j| a[[i, j]] * h[[j, f]]) }
        split [Array2<f64>] { |j, f| sum(|i| a[[i, j]] * h[[i, f]]) }
        split [Array2<f64>] { |f, j| sum(|i| h[[i, f]] * a[[i, j]]) }
        split [Csr<f64>] { |i, j| a[[i, j]] * sum(|f| h[[i, f]] * h[[j, f]]) }
        whole [Array2<f64>] { |f, g| sum(|i, j| h[[i, f]] * a[[i, j]] * h[[j, g]]) }
        split [Array2<f64>] {
            let score = |i, j| a.get([i, j]).map(|_| sum(|f| h[[i, f]] * h[[j, f]]));
            let most = |j| max(|i| score.get([i, j]));
            |i, f| sum(|j| (score[[i, j]] - most[j]) * a[[i, j]] * h[[j, f]])
        }
    }
    same! { (a: [Csr<f64>], frontier: [SparseVec<bool>])
        split [SparseVec<bool>] { |j| any(|i| frontier[i] && a.get([i, j]).is_some()) && !frontier[j] }
        split [SparseVec<bool>] { |i| any(|j| frontier[j] && a.get([i, j]).is_some()) }
    }
}

/// Like `same`, for a kernel with a target `y` that gives a scalar. It is called twice.
macro_rules! same_target {
    ($y:ident: [$($ty:tt)*], $a:ident, $x:ident; $($body:block)*) => {
        same_target!(@each $y [$($ty)*] $a $x $($body)*);
    };
    (@each $y:ident $ty:tt $a:ident $x:ident $($body:block)*) => { $(same_target!(@one $y $ty $a $x $body);)* };
    (@one $y:ident [$($ty:tt)*] $a:ident $x:ident $body:block) => {{
        #[sparse_kernel]
        fn together(
            $y: &mut Distributed<$($ty)*>,
            $a: &Distributed<Csr<f64>>,
            $x: &Distributed<Vec<f64>>,
        ) -> Result<f64, Error> $body
        #[sparse_kernel]
        fn alone($y: &mut $($ty)*, $a: &Csr<f64>, $x: &[f64]) -> f64 $body
        let (mut whole, mut split) = $y.clone();
        for _ in 0..2 {
            assert_eq!(together(&mut split, &$a.1, &$x.1).unwrap(), alone(&mut whole, &$a.0, &$x.0), "{}", stringify!($body));
        }
        assert_eq!(split.split(), $y.1.split());
        assert!(split.gathered().is_none_or(|found| found == whole), "{}", stringify!($body));
    }};
}

fn targets(ranks: &Ranks, size: usize, count: usize, seed: u64) {
    let a = both(ranks, [size; 2], count, seed);
    let x = Vec::from_iter((0..size).map(|i| (i * 7 % size) as f64));
    let x = (x.clone(), vector(a.1.split(), &x));
    let y = (vec![2.0; size], vector(&Split::even(ranks, size).unwrap(), &vec![2.0; size]));
    same_target! { y: [Vec<f64>], a, x;
        { |i| y[i] = sum(|j| a[[i, j]] * x[j]); sum(|i| x[i] * y[i]) }
        { let old = |i| y[i]; |i| y[i] += sum(|j| a[[i, j]] * old[j]); sum(|i| sum(|j| a[[i, j]] * y[j])) }
        { |i, j| y[j] -= a[[i, j]] * x[i]; sum(|i| y[i]) }
        { |i| y[x[i] as usize / 2] += 1.0; max(|i| y[i]) }
        { |i, j| y[j] = y[j].min(a.get([i, j])? + x[i]); sum(|i| y[i] * i as f64) }
        { let total = sum(|i| y[i]); if total > 20.0 { |j| y[j] = sum(|i| a[[i, j]]); } else { |i| y[i] += total; } total }
    }
    let y = both(ranks, [size; 2], count / 2, seed + 1);
    same_target! { y: [Csr<f64>], a, x;
        { |i, j| y[[i, j]] *= x[j]; sum(|i, j| y[[i, j]] * a[[j, i]]) }
        { |i, j| y[[i, j]] = sum(|k| a[[i, k]] * a[[k, j]]); sum(|i, j| y[[i, j]] * x[j]) }
        { |i, j| y[[x[i] as usize / 2, x[j] as usize / 2]] += a[[i, j]]; sum(|i, j| y[[i, j]] * x[j]) }
    }
}

fn matrices_that_are_not_square(ranks: &Ranks) {
    #[sparse_kernel]
    fn mixed(a: &Distributed<Csr<f64>>, x: &[f64], w: ArrayView2<f64>) -> Result<Distributed<Array2<f64>>, Error> {
        |j, f| x[j] * sum(|i| a[[i, j]] * w[[i, f]] * sum(|k| a[[i, k]] * x[k]))
    }
    for shape in [[9, 2], [2, 9], [5, 0], [0, 5], [20, 31]] {
        let (whole, a) = both(ranks, shape, shape[0] * shape[1] / 3, 3);
        let x = Array1::from_iter((0..shape[1]).map(|j| j as f64));
        let w = Array2::from_shape_fn([2, shape[0]], |(f, i)| (i + f) as f64).reversed_axes();
        let dense = whole.to_dense();
        let weighted = &w * &dense.dot(&x).insert_axis(sparse_runtime::ndarray::Axis(1));
        let expected = Array2::from_shape_fn([shape[1], 2], |(j, f)| x[j] * dense.column(j).dot(&weighted.column(f)));
        assert_whole(ranks, &mixed(&a, &x.to_vec(), w.view()).unwrap(), expected);
    }
}

/// The first row has an entry in each column that its rank touches, but not in the last.
fn a_row_keeps_its_gaps(ranks: &Ranks) {
    let entries = Vec::from_iter((0..5).map(|j| ([0, j], -1.0)).chain((0..6).map(|j| ([1, j], -1.0))));
    let whole = Csr::<f64>::from_entries([2, 6], entries).unwrap();
    let rows = Split::even(ranks, 2).unwrap();
    let a = (whole.clone(), Distributed::from_local(&rows, |rows| whole.select(0, &Vec::from_iter(rows))));
    let x = (vec![2.0; 6], vector(&Split::even(ranks, 6).unwrap(), &[2.0; 6]));
    same! { (a: [Csr<f64>], x: [Vec<f64>])
        split [Vec<f64>] { |i| max(|j| a[[i, j]] * x[j]) }
        split [Vec<usize>] { |i| argmax(|j| a[[i, j]] * x[j]) }
        split [Vec<f64>] { |i| sum(|j| (a[[i, j]] * x[j] + 1.0).abs()) }
    }
}

fn an_empty_sum_is_still_absent(ranks: &Ranks) {
    #[sparse_kernel]
    fn scaled(a: &Distributed<Csr<f64>>, by: f64) -> Distributed<Vec<bool>> {
        |j| (by * sum(|i| a[[i, j]])).is_finite()
    }
    let a = Distributed::from_entries(ranks, [4, 3], [([ranks.rank(), 0], 1.0), ([3, 2], 0.0)]).unwrap();
    assert_whole(ranks, &scaled(&a, f64::INFINITY), vec![false, true, false]);
    assert_whole(ranks, &scaled(&a, 2.0), vec![true; 3]);
}

fn strict_sums_have_the_same_bits(ranks: &Ranks) {
    #[sparse_kernel(strict)]
    fn together(a: &Distributed<Csr<f64>>, x: &Distributed<Vec<f64>>) -> (Vec<f64>, f64) {
        (|j| sum(|i| a[[i, j]] * x[i]) + sum(|k| a[[j, k]] * x[k]), sum(|i| x[i]))
    }
    #[sparse_kernel(strict)]
    fn alone(a: &Csr<f64>, x: &[f64]) -> (Vec<f64>, f64) {
        (|j| sum(|i| a[[i, j]] * x[i]) + sum(|k| a[[j, k]] * x[k]), sum(|i| x[i]))
    }
    let (whole, a) = both(ranks, [40, 40], 700, 1);
    let x = Vec::from_iter((1..=40).map(|i| 1.0 / i as f64));
    assert_eq!(together(&a, &vector(a.split(), &x)), alone(&whole, &x));
}

fn any_element_and_index_type(ranks: &Ranks) {
    #[sparse_kernel]
    fn totals<T: Number, I: IndexType>(
        a: &Distributed<Csr<T, I>>,
        x: &Distributed<Vec<T>>,
    ) -> (Vec<T>, SparseVec<T>, T) {
        (|j| sum(|i| a[[i, j]] * x[i]), |j| sum(|i| a[[i, j]]), sum(|i, j| a[[i, j]] * x[j]))
    }
    fn check<T: Number, I: IndexType>(ranks: &Ranks, column: [T; 4], total: T) {
        let entries = (0..4).filter(|_| ranks.rank() == 0).map(|i| ([i, 1], column[i]));
        let a = Distributed::<Csr<T, I>>::from_entries(ranks, [4, 4], entries).unwrap();
        let sparse = SparseVec::from_entries([4], [([1], total)]).unwrap();
        let zero = T::zero();
        assert_eq!(totals(&a, &vector(a.split(), &[T::one(); 4])), (vec![zero, total, zero, zero], sparse, total));
    }
    // A rank's own sum is too large for the type.
    check::<f16, u16>(ranks, [60000.0, 60000.0, -60000.0, -59968.0].map(f16::from_f32), f16::from_f32(32.0));
    check::<u8, u64>(ranks, [200, 100, 7, 1], 52);
    check::<Complex<f32>, u32>(ranks, [Complex::new(1.0, 2.0); 4], Complex::new(4.0, 8.0));
}

fn operands_from_self(ranks: &Ranks) {
    struct Model {
        matrix: Distributed<Csr<f64>>,
    }
    impl Model {
        #[sparse_kernel]
        fn apply(&self, x: &[f64], activation: impl Fn(f64) -> f64 + Sync) -> Distributed<Vec<f64>> {
            let a: &Distributed<Csr<f64>> = &self.matrix;
            |i| activation(sum(|j| a[[i, j]] * x[j]))
        }
    }
    let (whole, matrix) = both(ranks, [9, 5], 20, 2);
    let expected = whole.dot(&[1.0; 5]).into_iter().map(f64::exp2).collect();
    assert_whole(ranks, &Model { matrix }.apply(&[1.0; 5], f64::exp2), expected);
}

fn shapes_of_any_size(ranks: &Ranks) {
    const HUGE: usize = 1 << 40;
    let entries = [([0, HUGE - 1], 2.0), ([HUGE / 2, HUGE - 1], 6.0), ([HUGE - 1, 5], 3.0)];
    let own = |rows: std::ops::Range<usize>| {
        let own = entries.iter().filter(|(at, _)| rows.contains(&at[0]));
        Dcsr::<f64, u64>::from_entries([rows.len(), HUGE], own.map(|&([i, j], x)| ([i - rows.start, j], x)))
    };
    let a = (own(0..HUGE).unwrap(), Distributed::from_local(&Split::even(ranks, HUGE).unwrap(), own));
    same! { (a: [Dcsr<f64, u64>])
        split [Dcsr<f64, u64>] { |i, j| a[[i, j]] / sum(|k| a[[k, j]]) + a[[j, i]] }
        split [SparseVec<f64, u64>] { |j| sum(|i| a[[i, j]]) }
        whole [usize] { argmax(|i| sum(|j| a[[i, j]])) }
    }
}

fn gradients(ranks: &Ranks) {
    #[sparse_kernel(gradient(together_back(a, x, w)))]
    fn together(a: &Distributed<Csr<f64>>, x: &Distributed<Vec<f64>>, w: &[f64]) -> (Distributed<Vec<f64>>, f64) {
        let y = |i| sum(|j| a[[i, j]] * x[j]).max(0.0);
        (y, max(|i, k| y[i] * w[k]) + sum(|i| x[i] * x.get(i + 1).unwrap_or(0.0)) + x[1] * x[18])
    }
    #[sparse_kernel(gradient(alone_back(a, x, w)))]
    fn alone(a: &Csr<f64>, x: &[f64], w: &[f64]) -> (Vec<f64>, f64) {
        let y = |i| sum(|j| a[[i, j]] * x[j]).max(0.0);
        (y, max(|i, k| y[i] * w[k]) + sum(|i| x[i] * x.get(i + 1).unwrap_or(0.0)) + x[1] * x[18])
    }
    let (whole, a) = both(ranks, [20, 20], 70, 3);
    let values = Vec::from_iter((0..20).map(|i| f64::from(i * 7 % 5) - 1.0));
    let x = vector(a.split(), &values);
    let w = [2.0, 3.0];
    assert_eq!(together(&a, &x, &w).1, alone(&whole, &values, &w).1);
    let (da, dx, dw) = together_back(&a, &x, &w, &x, 2.0);
    let expected = alone_back(&whole, &values, &w, &values, 2.0);
    assert_whole(ranks, &da, expected.0);
    assert_whole(ranks, &dx, expected.1);
    assert_eq!(dw, expected.2);
}
