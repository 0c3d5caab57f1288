//! Elementary functions in each shape of loop that computes them in batches, and `min` and `max` in lanes.

mod common;

use common::numbers::numbers;
use sparse_runtime::prelude::*;

const ROWS: usize = 280;
const COLUMNS: usize = 300;

/// Row `i` has about `i` entries, so rows end at every place of a batch.
fn matrix() -> Csr<f64> {
    let mut below = numbers(5);
    let places = (0..ROWS).flat_map(|i| (0..i).map(move |k| [i, (7 * k + i) % COLUMNS]));
    Csr::from_entries([ROWS, COLUMNS], places.map(|at| (at, (below(4000) + 1) as f64 / 1000.0))).unwrap()
}

fn vector() -> Vec<f64> {
    (0..COLUMNS).map(|j| (j as f64 - 140.0) / 105.0).collect()
}

#[track_caller]
fn assert_near(found: impl IntoIterator<Item = f64>, expected: impl IntoIterator<Item = f64>, tolerance: f64) {
    let [found, expected] = [Vec::from_iter(found), Vec::from_iter(expected)];
    assert_eq!(found.len(), expected.len());
    for (x, y) in found.into_iter().zip(expected) {
        assert!(
            x == y || (x - y).abs() <= tolerance * y.abs() || (x.is_nan() && y.is_nan()),
            "found {x}, expected {y}"
        );
    }
}

/// The terms of each row or column, added up.
fn sums(a: &Csr<f64>, dimension: usize, term: impl Fn([usize; 2], f64) -> f64) -> Vec<f64> {
    let mut sums = vec![0.0; a.shape()[dimension]];
    a.iter().for_each(|(at, value)| sums[at[dimension]] += term(at, value));
    sums
}

#[test]
fn each_function_is_within_two_places_and_strict_is_the_standard_library() {
    let special = [0.0, -0.0, 1.0, -1.0, 1e-310, -800.0, 800.0, 1e300, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    let x = Vec::from_iter(vector().into_iter().chain(special));
    macro_rules! check {
        ($($function:ident($($exponent:literal)?))*) => {$({
            #[sparse_kernel]
            fn quick(x: &[f64]) -> Vec<f64> {
                |i| x[i].$function($($exponent)?)
            }
            #[sparse_kernel(strict)]
            fn strict(x: &[f64]) -> Vec<f64> {
                |i| x[i].$function($($exponent)?)
            }
            let expected = Vec::from_iter(x.iter().map(|x| x.$function($($exponent)?)));
            assert_near(quick(&x), expected.clone(), 2.0 * f64::EPSILON);
            assert_near(strict(&x), expected, 0.0);
        })*};
    }
    check!(exp() exp_m1() ln() ln_1p() tanh() sin() cos() powf(1.7));
}

#[test]
fn in_sums_scatters_appends_and_workspaces() {
    #[sparse_kernel]
    fn row_sums(a: &Csr<f64>, x: &[f64]) -> Vec<f64> {
        |i| sum(|j| a[[i, j]] * (a[[i, j]].powf(x[j]) + x[j].exp()).ln_1p())
    }
    #[sparse_kernel]
    fn column_sums(a: &Csr<f64>, x: &[f64]) -> Vec<f64> {
        |j| sum(|i| a[[i, j]].ln_1p() * x[j].exp())
    }
    #[sparse_kernel]
    fn large(a: &Csr<f64>) -> Csr<f64> {
        |i, j| if a[[i, j]].sin() > 0.5 { a[[i, j]].exp_m1() } else { 0.0 }
    }
    #[sparse_kernel]
    fn gram(a: &Csr<f64>, b: &Csr<f64>) -> Csr<f64> {
        |i, j| sum(|k| (a[[i, k]] * b[[k, j]]).tanh())
    }
    let a = matrix();
    let x = vector();
    assert_near(row_sums(&a, &x), sums(&a, 0, |[_, j], a| a * (a.powf(x[j]) + x[j].exp()).ln_1p()), 1e-13);
    assert_near(column_sums(&a, &x), sums(&a, 1, |[_, j], a| a.ln_1p() * x[j].exp()), 1e-13);
    assert_near(large(&a).values().to_vec(), a.values().iter().filter(|a| a.sin() > 0.5).map(|a| a.exp_m1()), 1e-15);
    let row = Csr::from_entries([1, ROWS], (0..ROWS).map(|k| ([0, k], 0.25))).unwrap();
    assert_near(gram(&row, &a).to_dense(), sums(&a, 1, |_, a| (0.25 * a).tanh()), 1e-13);
}

#[test]
fn after_and_inside_dense_loops() {
    #[sparse_kernel]
    fn layer(a: &Csr<f64>, h: &Array2<f64>) -> Array2<f64> {
        |i, c| sum(|j| a[[i, j]] * h[[j, c]].exp()).ln_1p()
    }
    #[sparse_kernel]
    fn scores(a: &Csr<f64>, h: &Array2<f64>) -> Csr<f64> {
        |i, j| a[[i, j]] * sum(|c| h[[j, c]] * h[[j, c]]).cos()
    }
    let a = matrix();
    let h = Array2::from_shape_fn((COLUMNS, 55), |(j, c)| ((j + 3 * c) % 16) as f64 / 16.0);
    let expected = a.to_dense().dot(&h.mapv(f64::exp)).mapv(f64::ln_1p);
    assert_near(layer(&a, &h), expected, 1e-13);
    let expected = a.iter().map(|([_, j], a)| a * h.row(j).dot(&h.row(j)).cos());
    assert_near(scores(&a, &h).values().to_vec(), expected, 1e-15);
}

#[test]
fn a_number_gets_the_same_bits_in_every_loop() {
    #[sparse_kernel]
    fn peaks(a: &Csr<f32>) -> Vec<usize> {
        |i| count(|j| a.get([i, j]).is_some() && a[[i, j]].exp_m1() == max(|k| a[[i, k]].exp_m1()))
    }
    let counts = peaks(&matrix().map(|a| a as f32));
    assert!(counts[1..].iter().all(|&count| count > 0));
}

#[test]
fn a_step_sees_what_earlier_ones_wrote_and_failed_on() {
    #[sparse_kernel]
    fn in_place(x: &mut [f64]) {
        |i| x[i] = x[i].exp() + x[i]
    }
    #[sparse_kernel]
    fn gathered(x: &[f64], places: &[usize]) -> Result<Vec<f64>, Error> {
        |i| x[places[i]].exp()
    }
    #[sparse_runtime::sparse_kernel]
    fn iterated(x: &mut [f64]) {
        for i in 1..x.len() {
            x[i] = x[i - 1].cos();
        }
    }
    let mut x = vector();
    in_place(&mut x);
    assert_near(x.clone(), vector().into_iter().map(|x| x.exp() + x), 1e-13);
    assert_near(gathered(&[0.0, 1.0], &[1, 0, 1, 1, 0]).unwrap(), [1.0, 0.0, 1.0, 1.0, 0.0].map(f64::exp), 1e-15);
    assert!(matches!(gathered(&x, &[1, 2, 3, 1 << 40, 5]), Err(Error::OutOfBounds { .. })));
    iterated(&mut x);
    assert_near([x[COLUMNS - 1]], [x[COLUMNS - 1].cos()], 1e-15);
}

#[test]
fn an_extreme_is_found_at_every_place_and_passes_over_nans() {
    #[sparse_kernel]
    fn greatest(x: &[f32]) -> f32 {
        max(|i| x[i])
    }
    #[sparse_kernel]
    fn nearest(a: &Csr<f64>, x: &[f64]) -> SparseVec<f64> {
        |i| min(|j| a.get([i, j]).map(|a| a + x[j]))
    }
    #[sparse_kernel]
    fn last_column(a: &Csr<f64>) -> SparseVec<usize> {
        |i| max(|j| a.get([i, j]).map(|_| j))
    }
    for (length, place) in (1..45).flat_map(|length| (0..length).map(move |place| (length, place))) {
        let others = |i: usize| if i.is_multiple_of(5) { f32::NAN } else { -2.0 - i as f32 };
        assert_eq!(greatest(&Vec::from_iter((0..length).map(|i| if i == place { -1.0 } else { others(i) }))), -1.0);
    }
    let a = matrix();
    let x = vector();
    let row = |i: usize| a.iter().filter(move |(at, _)| at[0] == i).map(|([_, j], value)| (j, value));
    let least = (1..ROWS).map(|i| ([i], row(i).map(|(j, a)| a + x[j]).fold(f64::INFINITY, f64::min)));
    assert_eq!(Vec::from_iter(&nearest(&a, &x)), Vec::from_iter(least));
    assert_eq!(Vec::from_iter(&last_column(&a)), Vec::from_iter((1..ROWS).map(|i| ([i], row(i).last().unwrap().0))));
}

#[test]
fn a_column_whose_terms_are_negative_zeros_has_had_terms() {
    #[sparse_kernel]
    fn means(a: &Csr<f64>, n: f64) -> Vec<f64> {
        |j| sum(|i| a[[i, j]]) / n
    }
    let a = Csr::from_entries([2, 4], [([0, 0], -0.0), ([0, 1], 2.0), ([1, 1], -2.0), ([1, 3], 1.0)]).unwrap();
    assert_near(means(&a, 0.0), [f64::NAN, f64::NAN, 0.0, f64::INFINITY], 0.0);
    assert!(means(&a, 1.0).iter().all(|mean| mean.is_sign_positive()));
}
