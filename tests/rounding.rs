//! Float sums stay accurate however long they are, and one that is used twice is one value.

use sparse_runtime::prelude::*;

/// A plain `f32` loop over this many equal terms is off by a percent, and one in 16 lanes by a thousandth.
const LONG: usize = 1 << 21;

fn on_threads<R: Send>(threads: usize, work: impl FnOnce() -> R + Send) -> R {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

/// A matrix that stores `value` in every `step`th column.
fn striped<T: Element>(rows: usize, columns: usize, step: usize, value: T) -> Csr<T> {
    let row = (0..columns as u32).step_by(step);
    let count = rows * row.len();
    let positions = (0..=rows).map(|i| (i * row.len()) as u32).collect();
    Csr::from_parts([rows, columns], positions, row.cycle().take(count).collect(), vec![value; count]).unwrap()
}

/// Defines a test of each loop shape, for sums of `LONG` tenths.
macro_rules! long_sums {
    ($module:ident: $t:ident within $tolerance:literal) => {
        mod $module {
            use super::*;

            #[track_caller]
            fn assert_accurate(kernel: impl Fn() -> $t + Sync) {
                let exact = f64::from(0.1 as $t) * LONG as f64;
                for threads in [1, 2] {
                    let error = (f64::from(on_threads(threads, &kernel)) / exact - 1.).abs();
                    assert!(error < $tolerance, "off by {error:e} on {threads} threads");
                }
            }

            #[test]
            fn in_lanes() {
                #[sparse_kernel]
                fn dense(x: &[$t]) -> $t {
                    sum(|i| x[i])
                }
                #[sparse_kernel]
                fn spmv(a: &Csr<$t>, x: &[$t]) -> Vec<$t> {
                    |i| sum(|j| a[[i, j]] * x[j])
                }
                #[sparse_kernel]
                fn blocks(a: &Bsr<$t, 1, 2>) -> Vec<$t> {
                    |i| sum(|j| a[[i, j]])
                }
                let row = striped(1, LONG, 1, 0.1);
                let ones = vec![1.; LONG];
                let blocked = row.convert();
                assert_accurate(|| dense(row.values()));
                assert_accurate(|| spmv(&row, &ones)[0]);
                assert_accurate(|| blocks(&blocked)[0]);
            }

            #[test]
            fn across_short_rows() {
                #[sparse_kernel]
                fn weighted(a: &Csr<$t>, x: &[$t]) -> $t {
                    sum(|i, j| a[[i, j]] * x[j])
                }
                for width in [1, 32] {
                    let a = striped(LONG / width, width, 1, 0.1);
                    assert_accurate(|| weighted(&a, &vec![1.; width]));
                }
            }

            #[test]
            fn in_merges_and_gathers() {
                #[sparse_kernel]
                fn inner(a: &Csr<$t>, b: &Csr<$t>) -> $t {
                    sum(|i, j| a[[i, j]] * b[[i, j]])
                }
                #[sparse_kernel]
                fn gathered(x: &[$t], at: &[u8]) -> $t {
                    sum(|i| x[at[i]])
                }
                let a = striped(1, 2 * LONG, 2, 0.1);
                let b = striped(1, 2 * LONG, 1, 1.);
                assert_accurate(|| inner(&a, &b));
                assert_accurate(|| gathered(&[0.1], &vec![0; LONG]));
            }

            #[test]
            fn in_tiles_and_jams() {
                #[sparse_kernel]
                fn spmm(a: &Csr<$t>, x: &Array2<$t>) -> Array2<$t> {
                    |i, c| sum(|j| a[[i, j]] * x[[j, c]])
                }
                #[sparse_kernel]
                fn rows(x: &Array2<$t>) -> Vec<$t> {
                    |i| sum(|j| x[[i, j]])
                }
                let row = striped(1, LONG, 1, 0.1);
                let tall = Array2::ones((LONG, 5));
                let wide = Array2::from_elem((5, LONG), 0.1);
                for place in [0, 4] {
                    assert_accurate(|| spmm(&row, &tall)[[0, place]]);
                    assert_accurate(|| rows(&wide)[place]);
                }
            }

            #[test]
            fn when_used_twice() {
                #[sparse_kernel]
                fn twice(a: &Csr<$t>, b: &Csr<$t>) -> Vec<$t> {
                    |i| sum(|j| a[[i, j]] * b[[i, j]]).min(sum(|k| a[[i, k]] * b[[i, k]]))
                }
                #[sparse_kernel]
                fn beside_a_scatter(a: &Csr<$t>, b: &Csr<$t>, c: &Csr<$t>) -> Vec<$t> {
                    let zero = argmax(|q| sum(|p| c[[p, q]])) as $t;
                    |i| sum(|j| a[[i, j]] * b[[i, j]]).min(sum(|k| a[[i, k]] * b[[i, k]])) + zero
                }
                let a = striped(1, LONG, 1, 0.1);
                let b = striped(1, LONG, 1, 1.);
                assert_accurate(|| twice(&a, &b)[0]);
                assert_accurate(|| beside_a_scatter(&a, &b, &striped(2, 2, 1, 1.))[0]);
            }
        }
    };
}

long_sums!(singles: f32 within 1e-5);
long_sums!(doubles: f64 within 1e-14);

#[test]
fn scattered_singles_stay_accurate() {
    #[sparse_kernel]
    fn columns(a: &Csr<f32>) -> Vec<f32> {
        |j| sum(|i| a[[i, j]])
    }
    #[sparse_kernel]
    fn add_columns(y: &mut [f32], a: &Csr<f32>) {
        |j| y[j] += sum(|i| a[[i, j]])
    }
    #[sparse_kernel]
    fn means(a: &Csr<f32>, rows: f32) -> Vec<f32> {
        |j| sum(|i| a[[i, j]]) / rows
    }
    #[sparse_kernel]
    fn sparse_columns(a: &Csr<f32>) -> SparseVec<f32> {
        |j| sum(|i| a[[i, j]])
    }
    #[sparse_kernel]
    fn complex(a: &Csr<f32>, z: Complex<f32>) -> Vec<Complex<f32>> {
        |j| sum(|i| a[[i, j]] * z)
    }
    #[sparse_runtime::sparse_kernel]
    fn generic<T: Real>(a: &Csr<T>) -> Vec<T> {
        |j| sum(|i| a[[i, j]])
    }
    const ROWS: usize = LONG / 8;
    let a = striped(ROWS, 3, 2, 0.1);
    for threads in [1, 2] {
        let mut y = [7., 7., 0.];
        let totals = on_threads(threads, || {
            add_columns(&mut y, &a);
            let mean = means(&a, ROWS as f32)[2];
            let turned = complex(&a, Complex::i())[2];
            [columns(&a)[2], y[2], mean * ROWS as f32, sparse_columns(&a).values()[1], turned.im, generic(&a)[2]]
        });
        assert_eq!(y[1], 7.);
        assert!(totals.iter().all(|total| (total / (0.1 * ROWS as f32) - 1.).abs() < 1e-5), "{totals:?}");
    }
}

#[test]
fn a_target_whose_columns_have_grown_is_counted_again() {
    #[sparse_kernel]
    fn columns(a: &Csr<f32>) -> Vec<f32> {
        |j| sum(|i| a[[i, j]])
    }
    #[sparse_runtime::sparse_kernel]
    fn assign(y: &mut Csr<f32>, a: &Csr<f32>) {
        |i, j| y[[i, j]] = a[[i, j]]
    }
    const ROWS: usize = LONG / 8;
    let mut a = Csr::from_entries([ROWS, 1], [([5, 0], 2.)]).unwrap();
    assert_eq!(columns(&a), [2.]);
    assign(&mut a, &striped(ROWS, 1, 1, 0.1));
    assert!((columns(&a)[0] / (0.1 * ROWS as f32) - 1.).abs() < 1e-5);
}

#[test]
fn an_infinite_term_in_a_long_sum_stays_infinite() {
    #[sparse_kernel]
    fn dense(x: &[f64]) -> f64 {
        sum(|i| x[i])
    }
    #[sparse_kernel]
    fn merged(x: &SparseVec<f64>, y: &SparseVec<f64>) -> f64 {
        sum(|i| x[i] + y[i])
    }
    let mut x = Array1::ones(3000);
    x[1500] = f64::INFINITY;
    let sparse = SparseVec::from_dense(&x);
    assert_eq!([dense(x.as_slice().unwrap()), merged(&sparse, &sparse)], [f64::INFINITY; 2]);
    assert_eq!(dense(&[f64::MAX / 1000.; 3000]), f64::INFINITY);
}

/// Numbers between 0 and 1 whose sums round.
fn noise(seed: u64, shape: [usize; 2]) -> Array2<f64> {
    let mut state = seed;
    Array2::from_shape_simple_fn(shape, || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 11) as f64 / (1_u64 << 53) as f64
    })
}

fn winner(scores: impl IntoIterator<Item = f64>) -> usize {
    scores.into_iter().enumerate().max_by(|x, y| x.1.total_cmp(&y.1)).unwrap().0
}

#[test]
fn argmax_and_argmin_of_a_sum_find_the_winner_on_any_threads() {
    #[sparse_kernel]
    fn predict(w: &Array2<f64>, x: &[f64]) -> usize {
        argmax(|j| sum(|i| w[[i, j]] * x[i]))
    }
    #[sparse_kernel]
    fn lightest_column(a: &Csr<f64>) -> usize {
        argmin(|j| sum(|i| a[[i, j]]))
    }
    #[sparse_kernel(allow_dense)]
    fn nearest(a: &Csr<f64>, centres: &Array2<f64>) -> Vec<usize> {
        |i| argmin(|c| sum(|k| (a[[i, k]] - centres[[c, k]]).powi(2)))
    }
    for seed in 0..4 {
        let w = noise(seed, [1400, 101]);
        let x = noise(seed + 100, [1, 1400]).row(0).to_owned();
        let a = Csr::from_dense(&w);
        let points = noise(seed + 200, [9, 101]).mapv(|x| if x < 0.5 { 0. } else { x });
        let centres = noise(seed + 300, [7, 101]);
        let closest = points.rows().into_iter().map(|point| {
            winner(centres.rows().into_iter().map(|centre| -(&point - &centre).mapv(|gap| gap * gap).sum()))
        });
        assert_eq!(nearest(&Csr::from_dense(&points), &centres), Vec::from_iter(closest));
        for threads in [1, 2, 5] {
            assert_eq!(on_threads(threads, || predict(&w, x.as_slice().unwrap())), winner(x.dot(&w)));
            assert_eq!(on_threads(threads, || lightest_column(&a)), winner(-Array1::ones(1400).dot(&w)));
        }
    }
}

#[test]
fn a_reduction_that_is_written_twice_equals_itself() {
    #[sparse_kernel]
    fn heaviest_column(a: &Csr<f64>) -> Vec<bool> {
        |j| sum(|i| a[[i, j]]) == max(|l| sum(|i| a[[i, l]]))
    }
    #[sparse_kernel]
    fn heaviest_row(a: &Csr<f64>) -> Vec<bool> {
        |i| sum(|j| a[[i, j]] * 0.3) == max(|l| sum(|k| 0.3 * a[[l, k]]))
    }
    #[sparse_kernel]
    fn largest_product(a: &Csr<f64>) -> Vec<bool> {
        |j| product(|i| 0.999 + a[[i, j]] / 500.0) == max(|l| product(|i| 0.999 + a[[i, l]] / 500.0))
    }
    for seed in 0..4 {
        let a = Csr::from_dense(&noise(seed, [1400, 101]));
        for kernel in [heaviest_column, heaviest_row, largest_product] {
            assert_eq!(on_threads(2, || kernel(&a)).iter().filter(|&&is| is).count(), 1);
        }
    }
}

/// Taken in the written order, this would try every pair of rows.
#[test]
fn a_sum_that_is_used_twice_keeps_its_cheapest_loop_order() {
    #[sparse_kernel]
    fn busiest(a: &Csr<f64>, b: &Csr<f64>) -> usize {
        argmax(|i| sum(|j, k| a[[i, k]] * b[[k, j]]))
    }
    const SIZE: usize = 200_000;
    let a = Csr::from_entries([SIZE; 2], (0..SIZE).map(|i| ([i, i], if i == 77 { 2. } else { 1. }))).unwrap();
    assert_eq!(busiest(&a, &a), 77);
}
