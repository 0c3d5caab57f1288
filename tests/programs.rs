//! Programs that every back end runs: several statements and results, local tensors, scatters, gathers and `top`.

mod common;

use common::rings::*;
use sparse_runtime::prelude::*;

#[test]
fn two_targets_and_a_result() {
    #[sparse_kernel]
    fn step(x: &mut [f64], r: &mut [f64], p: &[f64], q: &[f64], length: f64) -> f64 {
        |i| x[i] += length * p[i];
        |i| r[i] -= length * q[i];
        sum(|i| r[i] * r[i])
    }
    let (mut x, mut r) = ([1.0, 1.0], [5.0, 6.0]);
    assert_eq!(step(&mut x, &mut r, &[1.0, 2.0], &[1.0, 1.0], 2.0), 25.0);
    assert_eq!((x, r), ([3.0, 5.0], [3.0, 4.0]));
}

#[test]
fn a_statement_sees_all_of_the_one_before() {
    #[sparse_kernel]
    fn twice(x: &mut [f64], y: &mut [f64], a: &Csr<f64>) {
        |i| y[i] = sum(|j| a[[i, j]] * x[j]);
        |i| x[i] = sum(|j| a[[i, j]] * y[j]);
    }
    for threads in [1, 2] {
        let (mut x, mut y) = (Vec::from_iter((0..N).map(|i| i as f64)), vec![0.0; N]);
        on_threads(threads, || twice(&mut x, &mut y, &ring(N, &[N / 4])));
        assert!((0..N).all(|i| x[i] == ((i + N / 2) % N) as f64));
    }
}

#[test]
fn a_local_tensor_keeps_the_values_of_its_moment() {
    #[sparse_kernel]
    fn swap(x: &mut [f64], y: &mut [f64]) {
        let old = |i| x[i];
        |i| x[i] = y[i];
        |i| y[i] = old[i];
    }
    let (mut x, mut y) = ([1.0, 2.0], [3.0, 4.0]);
    swap(&mut x, &mut y);
    assert_eq!((x, y), ([3.0, 4.0], [1.0, 2.0]));
}

#[test]
fn a_shape_error_in_a_later_statement_changes_nothing() {
    #[sparse_kernel]
    fn both(x: &mut [f64], y: &mut [f64], p: &[f64]) -> Result<(), Error> {
        |i| x[i] += p[i];
        |i| y[i] += p[i];
    }
    let mut x = [1.0, 1.0];
    assert!(matches!(both(&mut x, &mut [0.0], &[1.0, 1.0]), Err(Error::Shape { .. })));
    assert_eq!(x, [1.0, 1.0]);
}

#[test]
fn several_results() {
    #[sparse_kernel]
    #[allow(clippy::type_complexity)]
    fn halves(a: &Csr<f64>) -> Result<(Csr<f64>, Csc<bool>, Vec<f64>, f64), Error> {
        let half = |i, j| a[[i, j]] / 2.0;
        (half, |i, j| half[[i, j]] > 1.0, |j| sum(|i| half[[i, j]]), max(|i, j| a[[i, j]]))
    }
    let (half, large, columns, top) = halves(&small()).unwrap();
    assert_eq!(half.to_dense(), small().to_dense() / 2.0);
    assert_eq!(Vec::from_iter(large.iter().map(|(at, _)| at)), [[1, 1], [0, 2], [2, 2]]);
    assert_eq!((columns, top), (vec![1.5, 3.0, 6.0], 8.0));
}

#[test]
fn scatters_into_dense_targets() {
    #[sparse_kernel]
    fn send(y: &mut [f64], from: &[usize], to: &[usize], x: &[f64]) -> Result<(), Error> {
        |e| y[to[e]] += x[from[e]]
    }
    #[sparse_kernel]
    fn hook(lowest: &mut [usize], a: &Csr<f64>, parent: &[usize]) {
        |i, j| lowest[parent[i]] = lowest[parent[i]].min(a.get([i, j]).map(|_| parent[j])?)
    }
    let mut y = [0.5; 3];
    send(&mut y, &[0, 1, 2], &[2, 2, 0], &[1.0, 10.0, 100.0]).unwrap();
    assert_eq!(y, [100.5, 0.5, 11.5]);
    assert!(matches!(send(&mut y, &[0], &[3], &[1.0]), Err(Error::OutOfBounds { .. })));
    let mut lowest = [9; 3];
    hook(&mut lowest, &small(), &[2, 1, 1]);
    assert_eq!(lowest, [9, 1, 1]);
    for threads in [1, 2, 5] {
        let (all, to, mut y) = (Vec::from_iter(0..N), Vec::from_iter((0..N).map(|e| e % 2)), [0.0; 2]);
        on_threads(threads, || send(&mut y, &all, &to, &vec![1.0; N])).unwrap();
        assert_eq!(y, [N as f64 / 2.0; 2]);
    }
}

#[test]
fn a_gather_from_a_sparse_operand() {
    #[sparse_kernel]
    fn pick(a: &Csr<f64>, p: &[usize], q: &[usize]) -> Csr<f64> {
        |i, j| a[[p[i], q[j]]]
    }
    assert_eq!(pick(&small(), &[2, 0], &[2, 2, 0]).to_dense(), array![[8.0, 8.0, 0.0], [4.0, 4.0, 2.0]]);
    let backwards = Vec::from_iter((0..N).rev());
    assert!(pick(&ring(N, &[1, 5]), &backwards, &backwards) == ring(N, &[N - 1, N - 5]));
}

#[test]
fn quotients_remainders_and_strides() {
    #[sparse_kernel(extent(i = a.shape()[0] * b.shape()[0], j = a.shape()[1] * b.shape()[1]))]
    fn kron(a: &Csr<f64>, b: &Csr<f64>) -> Csr<f64> {
        let [m, n] = b.shape();
        |i, j| a[[i / m, j / n]] * b[[i % m, j % n]]
    }
    #[sparse_kernel]
    fn every(a: &Csr<f64>, s: usize) -> Csr<f64> {
        |i, j| a[[s * i, j]]
    }
    let found = kron(&ring(1000, &[0, 1]), &ring(100, &[3]));
    assert_eq!((found.nnz(), found.get([205, 308]), found.get([205, 309])), (2 * N, Some(1.0), None));
    assert_eq!(every(&small(), 2).to_dense(), array![[2.0, 0.0, 4.0], [0.0, 2.0, 8.0]]);
}

#[test]
fn the_largest_of_each_row() {
    #[sparse_kernel]
    fn best(a: &Csr<f64>, count: usize) -> Csr<f64> {
        |i, j| top(count, j, a[[i, j]])
    }
    let a = Csr::from_dense(&array![[3.0, f64::NAN, 5.0, 3.0], [0.0, -1.0, 0.0, 0.0]]);
    assert_eq!(Vec::from_iter(&best(&a, 2)), [([0, 0], 3.0), ([0, 2], 5.0), ([1, 1], -1.0)]);
    assert_eq!((best(&a, 0).nnz(), best(&a, usize::MAX).nnz()), (0, 4));
}

#[test]
fn the_largest_of_a_product_are_picked_in_any_order() {
    #[sparse_kernel]
    fn best(a: &Csr<f64>) -> Csr<f64> {
        |i, j| top(2, j, sum(|k| a[[i, k]] * a[[k, j]]))
    }
    // The square has ones at the steps 0, 2 and 6, and twos at 1, 3 and 4. Of those, the lowest columns win.
    for n in [10, 5000] {
        let row = |i: usize| {
            let mut columns = [1, 3, 4].map(|step| (i + step) % n);
            columns.sort_unstable();
            [([i, columns[0]], 2.0), ([i, columns[1]], 2.0)]
        };
        assert_eq!(Vec::from_iter(&best(&ring(n, &[0, 1, 3]))), Vec::from_iter((0..n).flat_map(row)));
    }
}

#[test]
fn a_local_tensor_is_absent_where_a_sparse_result_would_be() {
    #[sparse_kernel]
    fn scaled(a: &Csr<f64>, x: &[f64]) -> (Vec<f64>, Vec<f64>, usize) {
        let totals = |i| sum(|j| a[[i, j]]);
        (totals, |i| totals[i] * x[i], count(|i| totals.get(i).is_some()))
    }
    let a = Csr::from_entries([3, 2], [([0, 0], 2.0), ([2, 0], 1.0), ([2, 1], -1.0)]).unwrap();
    assert_eq!(scaled(&a, &[3.0, f64::INFINITY, 5.0]), (vec![2.0, 0.0, 0.0], vec![6.0, 0.0, 0.0], 2));
}

#[test]
fn a_long_pass_gives_what_its_statements_would_one_by_one() {
    #[sparse_kernel]
    fn spread(y: &mut [f64], a: &Csr<f64>, x: &[f64]) -> (Csr<f64>, Vec<f64>, f64) {
        let scaled = |i, j| a[[i, j]] * x[j];
        let centred = |i, j| a[[i, j]] * (scaled[[i, j]] - sum(|k| scaled[[i, k]]));
        let square = |i, j| sum(|k| a[[i, k]] * a[[k, j]]);
        |i| y[i] += sum(|j| square[[i, j]]) * max(|j| square.get([i, j])).unwrap_or(0.0);
        (centred, |j| sum(|i| centred[[i, j]] * y[i]), sum(|i| y[i] * x[i]))
    }
    let a = ring(N, &[0, 1, 2]);
    let x = Vec::from_iter((0..N).map(|i| (i % 5) as f64));
    let centred = |i: usize, j: usize| x[j] - (0..3).map(|step| x[(i + step) % N]).sum::<f64>();
    for threads in [1, 2, 5] {
        let mut y = vec![1.0; N];
        let (found, columns, total) = on_threads(threads, || spread(&mut y, &a, &x));
        assert!(y.iter().all(|&y| y == 28.0) && total == 28.0 * x.iter().sum::<f64>());
        assert!(found.nnz() == 3 * N && found.iter().all(|([i, j], value)| value == centred(i, j)));
        assert!((0..N).all(|j| columns[j] == (0..3).map(|step| 28.0 * centred((j + N - step) % N, j)).sum::<f64>()));
    }
}

#[test]
fn a_branch_chooses_between_statements() {
    #[sparse_kernel]
    fn capped(x: &mut [f64], most: f64) -> f64 {
        let total = sum(|i| x[i]);
        if total > most {
            |i| x[i] *= most / total;
        } else {
            |i| x[i] += 1.0;
        }
        total
    }
    let mut x = [2.0, 6.0];
    assert_eq!((capped(&mut x, 4.0), x), (8.0, [1.0, 3.0]));
    assert_eq!((capped(&mut x, 4.0), x), (4.0, [2.0, 4.0]));
}

#[test]
fn every_operator_of_a_scatter() {
    #[sparse_kernel]
    fn all(
        less: &mut [i32],
        times: &mut [i32],
        or: &mut [i32],
        and: &mut [i32],
        xor: &mut [i32],
        to: &[u32],
        x: &[i32],
    ) {
        |e| less[to[e]] -= x[e];
        |e| times[to[e]] *= x[e];
        |e| or[to[e]] |= x[e];
        |e| and[to[e]] &= x[e];
        |e| xor[to[e]] ^= x[e];
    }
    let [mut less, mut times, mut or, mut and, mut xor] = [[7; 3]; 5];
    all(&mut less, &mut times, &mut or, &mut and, &mut xor, &[2, 0, 2], &[3, 8, 6]);
    assert_eq!([less, times, or, and, xor], [[-1, 7, -2], [56, 7, 126], [15, 7, 7], [0, 7, 2], [15, 7, 2]]);
}

#[test]
fn a_long_scatter_in_single_precision_loses_no_terms() {
    #[sparse_kernel]
    fn send(y: &mut [f32], to: &[u32], x: &[f32]) {
        |e| y[to[e]] += x[e]
    }
    let mut x = vec![1.0; N];
    x[0] = 1e8;
    let mut y = [0.0];
    send(&mut y, &vec![0; N], &x);
    assert!((y[0] - 1.001e8).abs() < 100.0, "{y:?}");
}

#[test]
fn a_gather_out_of_range_and_a_divisor_of_zero_are_errors() {
    #[sparse_kernel]
    fn columns(a: &Csr<f64>, q: &[usize]) -> Result<Csr<f64>, Error> {
        |i, j| a[[i, q[j]]]
    }
    #[sparse_kernel(extent(j = 6))]
    fn repeated(a: &Csr<f64>, m: usize) -> Result<Csr<f64>, Error> {
        |i, j| a[[i, j / m]]
    }
    assert!(matches!(columns(&small(), &[0, 3]), Err(Error::OutOfBounds { .. })));
    assert!(matches!(repeated(&small(), 0), Err(Error::DivisionByZero { .. })));
    assert!(matches!(repeated(&small(), 1), Err(Error::OutOfBounds { .. })));
    assert_eq!(repeated(&small(), 2).unwrap().to_dense().row(1), array![1.0, 1.0, 4.0, 4.0, 0.0, 0.0]);
}

#[test]
fn reshapes_keep_an_operand_sparse() {
    #[sparse_kernel(extent(k = a.shape()[0] * a.shape()[1]))]
    fn flattened(a: &Dcsr<f64>) -> SparseVec<f64> {
        let n = a.shape()[1];
        |k| a[[k / n, k % n]]
    }
    #[sparse_kernel(extent(j = n))]
    fn folded(x: &SparseVec<f64>, n: usize) -> Dcsr<f64> {
        |i, j| x[n * i + j]
    }
    let a = Dcsr::from_entries([1000, 700], [([0, 699], 1.0), ([500, 0], 2.0), ([999, 699], 3.0)]).unwrap();
    let flat = flattened(&a);
    assert_eq!(Vec::from_iter(&flat), [([699], 1.0), ([350_000], 2.0), ([699_999], 3.0)]);
    assert!(folded(&flat, 700) == a);
}

#[test]
fn a_reduction_picks_a_row() {
    #[sparse_kernel]
    fn heaviest(a: &Csr<f64>, weights: &[f64]) -> SparseVec<f64> {
        let row = argmax(|i| weights[i]);
        |j| a[[row, j]]
    }
    assert_eq!(Vec::from_iter(&heaviest(&small(), &[1.0, 7.0, 2.0])), [([0], 1.0), ([1], 4.0)]);
}

#[test]
fn statements_of_different_lengths_share_a_pass() {
    #[sparse_kernel]
    fn both(x: &mut [i32], y: &mut [i32]) -> i32 {
        |i| x[i] += 1;
        |i| y[i] += 2;
        sum(|i| y[i])
    }
    for [first, second] in [[3, 2 * N], [2 * N, 5], [N, 0]] {
        let [mut x, mut y] = [vec![0; first], vec![0; second]];
        assert_eq!(both(&mut x, &mut y), 2 * second as i32);
        assert!(x == vec![1; first] && y == vec![2; second]);
    }
}

#[test]
fn a_scatter_counts_every_zero_but_those_of_gaps() {
    #[sparse_kernel]
    fn named(all: &mut [bool], least: &mut [f64], x: &[f64], group: &[usize]) {
        let is_large = |j| x[j] > 1.0;
        let large = |j| if x[j] > 1.0 { x[j] } else { 0.0 };
        |j| all[group[j]] &= is_large[j];
        |j| least[group[j]] = least[group[j]].min(large[j]);
    }
    #[sparse_kernel]
    fn built(least: &mut [f64], a: &Csr<f64>, group: &[usize]) -> Vec<f64> {
        let totals = |i| sum(|j| a[[i, j]]);
        |i| least[group[i]] = least[group[i]].min(totals[i]);
        totals
    }
    #[sparse_kernel]
    fn by_rows(degree: &mut [usize], product: &mut [f64], a: &Csr<f64>, group: &[usize]) {
        let doubled = |i, j| 2.0 * a[[i, j]];
        |i| degree[group[i]] = degree[group[i]].min(count(|j| a[[i, j]] != 0.0));
        |i, j| product[group[j]] *= doubled[[i, j]];
    }
    let mut all = [true; 2];
    let mut least = [9.0; 2];
    named(&mut all, &mut least, &[1.0, 2.0], &[0, 1]);
    assert_eq!((all, least), ([false, true], [0.0, 2.0]));

    let a = Csr::from_dense(&array![[0.0, 0.0], [3.0, 4.0]]);
    let mut least = [9.0; 2];
    assert_eq!((built(&mut least, &a, &[1, 0]), least), (vec![0.0, 7.0], [7.0, 0.0]));
    let mut degree = [9; 2];
    let mut product = [1.0; 2];
    by_rows(&mut degree, &mut product, &a, &[0, 1]);
    assert_eq!((degree, product), ([0, 2], [6.0, 8.0]));
}

#[test]
fn a_place_that_an_if_or_a_question_mark_passes_over_is_left_alone() {
    #[sparse_kernel]
    fn some(x: &mut [f64], y: &mut [f64], z: &mut [f64], s: &SparseVec<f64>, to: &[usize]) {
        |i| x[i] = s.get(i)? + 1.0;
        |i| x[i] -= s.get(i)? * 10.0;
        |i| {
            if let Some(entry) = s.get(i) {
                y[i] *= entry
            }
        };
        |i| {
            if to[i] < 3 {
                z[to[i]] += x[i]
            }
        };
    }
    let [mut x, mut y, mut z] = [[5.0; 3]; 3];
    some(&mut x, &mut y, &mut z, &SparseVec::from_dense(&array![0.0, 2.0, 0.0]), &[2, 2, 99]);
    assert_eq!([x, y, z], [[5.0, -17.0, 5.0], [5.0, 10.0, 5.0], [5.0, 5.0, -7.0]]);
}

#[test]
fn a_local_tensor_that_would_fill_up_is_not_built() {
    #[sparse_kernel(allow_dense)]
    fn covariance(a: &Csr<f64>, mean: &[f64]) -> Array2<f64> {
        let centred = |i, j| a[[i, j]] - mean[j];
        |j, k| sum(|i| centred[[i, j]] * centred[[i, k]])
    }
    let a = Csr::from_dense(&array![[0.0, -6.0], [2.0, 0.0]]);
    assert_eq!(covariance(&a, &[1.0, -3.0]), array![[2.0, 6.0], [6.0, 18.0]]);
}

#[test]
fn a_dense_local_tensor_is_computed_only_beneath_its_masks() {
    #[sparse_kernel]
    fn shares(a: &Csr<f64>, u: &Array2<f64>) -> Csr<f64> {
        let score = |i, j| sum(|c| u[[i, c]] * u[[j, c]]).abs();
        |i, j| a[[i, j]] * score[[i, j]] / sum(|k| a[[i, k]] * score[[i, k]])
    }
    let found = shares(&ring(N, &[1, 2]), &Array2::ones([N, 2]));
    assert!(found.nnz() == 2 * N && found.values().iter().all(|&share| (share - 0.5).abs() < 1e-12));
}

#[test]
fn a_kronecker_product_times_a_vector() {
    #[sparse_kernel(extent(i = x.len()))]
    fn apply(a: &Csr<f64>, b: &Csr<f64>, x: &[f64]) -> Vec<f64> {
        let [m, n] = b.shape();
        |i| sum(|j| a[[i / m, j / n]] * b[[i % m, j % n]] * x[j])
    }
    let found = apply(&ring(1000, &[0, 1]), &ring(100, &[3]), &Vec::from_iter((0..N).map(|j| j as f64)));
    assert_eq!(found[205], 208.0 + 308.0);
}

#[test]
fn an_array_that_is_returned_can_be_read_again() {
    #[sparse_kernel]
    fn both(a: &Csr<i32>) -> (Array2<i32>, Array2<i32>) {
        let shifted: Array2<i32> = |i, j| a[[i, j]] + 1;
        (shifted, |i, j| shifted[[i, j]] * shifted[[j, i]])
    }
    assert_eq!(both(&Csr::from_dense(&array![[1, 2], [0, 3]])), (array![[2, 3], [1, 4]], array![[4, 3], [3, 16]]));
}

#[test]
fn a_local_tensor_stores_the_same_whether_it_is_built_or_not() {
    #[sparse_kernel(allow_dense)]
    fn stored(a: &Csr<i32>, floor: i32) -> usize {
        let raised = |i, j| a[[i, j]].max(floor);
        count(|i, j| raised.get([i, j]).is_some())
    }
    let a = Csr::from_dense(&array![[1, 0], [0, -3]]);
    assert_eq!([-1, 1].map(|floor| stored(&a, floor)), [2, 4]);

    #[sparse_kernel(allow_dense)]
    fn above_corner(a: &Csr<i32>) -> usize {
        let raised = |i, j| a[[i, j]].max(a[[1, 1]]);
        count(|i, j| raised.get([i, j]).is_some())
    }
    #[sparse_kernel(allow_dense)]
    fn with_fill(a: &Filled<Csr<i32>>) -> usize {
        let doubled = |i, j| 2 * a[[i, j]];
        count(|i, j| doubled.get([i, j]).is_some())
    }
    assert_eq!((above_corner(&a), [0, 1].map(|fill| with_fill(&Filled::new(a.clone(), fill)))), (2, [2, 4]));
}
