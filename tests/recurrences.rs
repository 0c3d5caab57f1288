//! `for` loops, whose steps run in order.

mod common;

use common::rings::*;
use sparse_runtime::prelude::*;

#[test]
fn triangular_solves_in_either_format() {
    macro_rules! check {
        ($format:ident) => {{
            #[sparse_kernel]
            fn backward(x: &mut [f64], u: &$format<f64>, b: &[f64]) {
                for i in (0..b.len()).rev() {
                    x[i] = (b[i] - sum(|j| if j > i { u[[i, j]] * x[j] } else { 0.0 })) / u[[i, i]];
                }
            }
            // Each unknown is 1 less the next, so they alternate.
            let mut x = vec![7.0; N];
            backward(&mut x, &ring(N, &[0, 1]).convert(), &vec![1.0; N]);
            assert!((0..N).all(|i| x[i] == (i % 2) as f64));
        }};
    }
    check!(Csr);
    check!(Csc);
    check!(Dcsr);
    check!(Coo);
}

#[test]
fn gauss_seidel_reads_old_and_new_values() {
    #[sparse_kernel]
    fn sweep(x: &mut [f64], a: &Csr<f64>, b: &[f64]) {
        for i in 0..b.len() {
            x[i] += (b[i] - sum(|j| a[[i, j]] * x[j])) / a[[i, i]];
        }
    }
    let mut x = [1.0; 3];
    sweep(&mut x, &small(), &[8.0, 10.0, 20.0]);
    assert_eq!(x, [2.0, 2.0, 2.0]);
}

#[test]
fn an_incomplete_factorisation() {
    #[sparse_kernel]
    fn ilu0(a: &mut Csr<f64>) {
        for i in 0..a.shape()[0] {
            for k in 0..i {
                if let Some(entry) = a.get([i, k]) {
                    let factor = entry / a[[k, k]];
                    a[[i, k]] = factor;
                    |j| a[[i, j]] -= if j > k && a.get([i, j]).is_some() { factor * a[[k, j]] } else { 0.0 };
                }
            }
        }
    }
    let mut a = Csr::from_dense(&array![[2.0, 4.0, 2.0], [1.0, 6.0, 0.0], [4.0, 16.0, 9.0]]);
    ilu0(&mut a);
    assert_eq!(a.to_dense(), array![[2.0, 4.0, 2.0], [0.5, 4.0, 0.0], [2.0, 2.0, 5.0]]);
    // 2 beside the diagonal and 5 on it, but for a 4 to start with: every pivot is 4.
    let row = |i: usize| (i.saturating_sub(1)..N.min(i + 2)).map(move |j| ([i, j], if i != j { 2.0 } else { 5.0 }));
    let mut a = Csr::from_entries([N, N], (0..N).flat_map(row).chain([([0, 0], -1.0)])).unwrap();
    ilu0(&mut a);
    assert_eq!((a.get([N - 1, N - 1]), a.get([N - 1, N - 2])), (Some(4.0), Some(0.5)));
}

#[test]
fn a_loop_past_the_end_is_an_error() {
    #[sparse_kernel]
    fn running(x: &mut [i64], to: usize) -> Result<(), Error> {
        for i in 1..to {
            x[i] += x[i - 1];
        }
    }
    let mut x = [1, 2, 3];
    running(&mut x, 3).unwrap();
    assert_eq!(x, [1, 3, 6]);
    assert!(running(&mut x, 4).is_err());
}

#[test]
fn a_factorisation_by_columns_matches_that_by_rows() {
    macro_rules! factored {
        ($format:ident) => {{
            #[sparse_kernel]
            fn ilu0(a: &mut $format<f64>) {
                for i in 0..a.shape()[0] {
                    for k in 0..i {
                        if let Some(entry) = a.get([i, k]) {
                            let factor = entry / a[[k, k]];
                            a[[i, k]] = factor;
                            |j| a[[i, j]] -= if j > k && a.get([i, j]).is_some() { factor * a[[k, j]] } else { 0.0 };
                        }
                    }
                }
            }
            let entries = ring(50, &[0, 1, 7, 43, 49]);
            let mut a = $format::from_entries(
                [50; 2],
                entries.iter().map(|([i, j], _)| ([i, j], if i == j { 5.0 } else { -1.0 })),
            )
            .unwrap();
            ilu0(&mut a);
            a.to_dense()
        }};
    }
    let by_rows = factored!(Csr);
    assert_eq!((by_rows[[1, 0]], by_rows[[1, 1]]), (-0.2, 4.8));
    assert!(factored!(Csc) == by_rows && factored!(Dcsc) == by_rows && factored!(Coo) == by_rows);
}

#[test]
fn a_dynamic_program() {
    #[sparse_kernel]
    fn edits(d: &mut Array2<usize>, x: &[u8], y: &[u8]) -> usize {
        for i in 0..=x.len() {
            for j in 0..=y.len() {
                d[[i, j]] = if i == 0 || j == 0 {
                    i + j
                } else {
                    (d[[i - 1, j - 1]] + (x[i - 1] != y[j - 1]) as usize).min(d[[i - 1, j]].min(d[[i, j - 1]]) + 1)
                };
            }
        }
        d[[x.len(), y.len()]]
    }
    assert_eq!(edits(&mut Array2::zeros((7, 8)), b"kitten", b"sitting"), 3);
}

#[test]
fn a_closure_reads_one_place_of_its_target_before_it_writes() {
    #[sparse_kernel]
    fn unit_diagonal(a: &mut Csr<f64>) {
        for i in 0..a.shape()[0] {
            |j| a[[i, j]] /= a[[i, i]];
        }
    }
    let mut a = small();
    unit_diagonal(&mut a);
    assert_eq!(a.values(), [1.0, 2.0, 0.25, 1.0, 0.25, 1.0]);
}

#[test]
fn whole_statements_are_repeated_on_any_number_of_threads() {
    #[sparse_kernel]
    fn powers(x: &mut [f64], y: &mut [f64], sizes: &mut [f64], a: &Csr<f64>) {
        for step in 0..sizes.len() {
            |i| y[i] = sum(|j| a[[i, j]] * x[j]);
            |i| x[i] = y[i];
            sizes[step] = sum(|i| x[i]);
        }
    }
    for threads in [1, 3] {
        let mut sizes = [0.0; 3];
        on_threads(threads, || powers(&mut vec![1.0; N], &mut vec![0.0; N], &mut sizes, &ring(N, &[1, N / 2])));
        assert_eq!(sizes, [2.0, 4.0, 8.0].map(|each| each * N as f64));
    }
}

#[test]
fn a_diagonal_is_found_again_when_its_pattern_changes() {
    #[sparse_kernel]
    fn diagonal(d: &mut [f64], a: &Csr<f64>) {
        for i in 0..d.len() {
            d[i] = a[[i, i]];
        }
    }
    #[sparse_kernel]
    fn drop_small(a: &mut Csr<f64>) {
        |i, j| a[[i, j]] = a.get([i, j]).filter(|&x| x > 2.0)
    }
    let mut a = small();
    let mut d = [0.0; 3];
    diagonal(&mut d, &a);
    assert_eq!(d, [2.0, 4.0, 8.0]);
    drop_small(&mut a);
    diagonal(&mut d, &a);
    assert_eq!(d, [0.0, 4.0, 8.0]);
}

#[test]
fn a_step_that_is_passed_over_is_still_checked() {
    #[sparse_kernel]
    fn picked(y: &mut [f64], s: &SparseVec<f64>, x: &[f64], to: usize) -> Result<(), Error> {
        for i in 0..to {
            let weight = x[i];
            if let Some(value) = s.get(i) {
                y[0] += weight * value;
            }
        }
    }
    let s = SparseVec::from_entries([2], [([1], 3.0)]).unwrap();
    let mut y = [0.0];
    picked(&mut y, &s, &[1.0, 2.0, 4.0], 3).unwrap();
    assert_eq!(y, [6.0]);
    assert!(matches!(picked(&mut y, &s, &[1.0, 2.0, 4.0], 4), Err(Error::OutOfBounds { .. })));
}

#[test]
fn a_sweep_takes_each_term_once_on_whichever_side_it_lies() {
    #[sparse_kernel]
    fn sweeps(x: &mut [i64], a: &Csr<i64>) {
        for i in 0..x.len() {
            x[i] = 1 + sum(|j| a[[i, j]] * x[j]);
        }
        for i in (0..x.len()).rev() {
            x[i] -= sum(|j| a[[i, j]] * x[j]);
        }
    }
    // Rows are empty, on one side, on both, and long.
    let n = 150;
    let is_stored = |i: usize, j: usize| match i % 7 {
        0 => false,
        1 => j < i && i - j < 4,
        2 => j > i && j - i < 4,
        3 => j <= i && i - j < 12,
        4 => j >= i && j - i < 12,
        5 => i.abs_diff(j) % 9 == 1,
        _ => true,
    };
    let dense = Array2::from_shape_fn([n, n], |(i, j)| i64::from(is_stored(i, j)) * (2 * (i + j) as i64 + 1));
    let row = |i: usize, x: &[i64]| (0..n).fold(0_i64, |sum, j| sum.wrapping_add(dense[[i, j]].wrapping_mul(x[j])));
    let mut found = Vec::from_iter(0..n as i64);
    let mut expected = found.clone();
    sweeps(&mut found, &Csr::from_dense(&dense));
    (0..n).for_each(|i| expected[i] = row(i, &expected).wrapping_add(1));
    (0..n).rev().for_each(|i| expected[i] = expected[i].wrapping_sub(row(i, &expected)));
    assert_eq!(found, expected);
}

#[test]
fn a_counter_has_the_type_that_rust_gives_it() {
    #[sparse_kernel]
    fn counted(x: &mut [f64], last: u8) {
        for t in 0..3 {
            x[0] += (t - 2) as f64;
        }
        for t in (-2..=1).rev() {
            x[1] = x[1] * 2f64.powi(t) + t as f64;
        }
        for t in 250..=last {
            x[2] += t as f64;
        }
        for i in 3..5 {
            x[i] = x[i - 1] + 1.0;
        }
    }
    let mut x = [0.0; 5];
    counted(&mut x, 255);
    assert_eq!(x, [-3.0, -2.125, 1515.0, 1516.0, 1517.0]);
    counted(&mut x, 0);
    assert_eq!(x[2], 1515.0);
}

#[test]
fn a_place_is_checked_only_where_it_is_reached() {
    #[sparse_kernel]
    fn totals(x: &mut [f64], b: &[f64], marked: usize, is_guarded: bool) -> Result<(), Error> {
        for i in 0..b.len() {
            x[i] = if i == 0 { b[0] } else { x[i - 1] + b[i] };
            if marked < x.len() || !is_guarded {
                x[marked] += 10.0;
            }
        }
    }
    assert!(totals(&mut [], &[], 7, false).is_ok());
    let mut x = [0.0; 2];
    totals(&mut x, &[1.0, 2.0], 7, true).unwrap();
    assert_eq!(x, [1.0, 3.0]);
    assert!(matches!(totals(&mut x, &[1.0, 2.0], 7, false), Err(Error::OutOfBounds { .. })));
}

#[test]
fn steps_and_branches_have_local_tensors() {
    #[sparse_kernel]
    fn powers(x: &mut [f64], a: &Csr<f64>, steps: usize) {
        for _ in 0..steps {
            let next = |i| sum(|j| a[[j, i]] * x[j]);
            |i| x[i] = next[i];
        }
        if steps > 1 {
            let reversed = |i| x[x.len() - 1 - i];
            |i| x[i] = reversed[i];
        }
    }
    #[sparse_kernel]
    fn shortest(d: &mut Array2<f64>) {
        for k in 0..d.nrows() {
            let old = |i, j| d[[i, j]];
            |i, j| d[[i, j]] = old[[i, j]].min(old[[i, k]] + old[[k, j]]);
        }
    }
    let mut x = [1.0, 0.0, 0.0];
    powers(&mut x, &small(), 2);
    assert_eq!(x, [40.0, 8.0, 4.0]);
    let mut d = array![[0.0, 1.0, 9.0], [9.0, 0.0, 1.0], [1.0, 9.0, 0.0]];
    shortest(&mut d);
    assert_eq!(d, array![[0.0, 1.0, 2.0], [2.0, 0.0, 1.0], [1.0, 2.0, 0.0]]);
}

#[test]
fn an_inner_loop_that_needs_an_entry_lets_it_lead() {
    #[sparse_kernel]
    fn thrice(x: &mut [f64], a: &Csr<f64>) {
        for i in 0..x.len() {
            for j in 0..x.len() {
                for _ in 0..3 {
                    if let Some(entry) = a.get([i, j]) {
                        x[i] += entry;
                    }
                }
            }
        }
    }
    let mut x = vec![0.0; N];
    thrice(&mut x, &ring(N, &[1, 5]));
    assert!(x.iter().all(|&total| total == 6.0));
}

#[test]
fn the_largest_of_a_row_are_picked_once_that_has_been_checked() {
    #[sparse_kernel]
    fn best(y: &mut [f64], a: &Csr<f64>) -> Result<(), Error> {
        for i in 0..y.len() {
            y[i] = sum(|j| top(1, j, a[[i, j]])).unwrap_or(0.0);
        }
    }
    let mut y = [0.0; 4];
    assert!(matches!(best(&mut y, &small()), Err(Error::OutOfBounds { .. })));
    assert_eq!(y, [4.0, 4.0, 8.0, 0.0]);
}
