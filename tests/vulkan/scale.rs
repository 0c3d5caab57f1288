//! Inputs that span many workgroups, and that are past the loop and binding limits of a software driver.

use crate::audit::audited;
use sparse_runtime::gpu::Gpu;
use sparse_runtime::prelude::*;

const MILLION: usize = 1_000_000;

/// Runs one kernel on the host and on the device, and compares what they give.
macro_rules! agree {
    (($($name:ident: $ty:ty),*) -> $result:ty $body:block) => {{
        #[sparse_kernel]
        fn host($($name: &$ty),*) -> $result $body
        #[on_device::on_device]
        fn device($($name: &$ty),*) -> $result $body
        assert!(device($(&$name),*) == host($(&$name),*), "{}", stringify!($body));
    }};
}

/// Each row has the entries that `length` says, at most `step` apart.
fn rows(shape: [usize; 2], step: usize, length: impl Fn(usize) -> usize) -> Csr<i32> {
    let entry = |i: usize, k: usize| ([i, (i % 7 + k * step) % shape[1]], ((i * 31 + k * 17) % 23) as i32 - 11);
    Csr::from_entries(shape, (0..shape[0]).flat_map(|i| (0..length(i)).map(move |k| entry(i, k)))).unwrap()
}

fn check_all(a: Csr<i32>, b: Csr<i32>) {
    let x = Vec::from_iter((0..a.shape()[1] as i32).map(|j| j % 5 - 2));
    let y = Vec::from_iter((0..a.shape()[0] as i32).map(|i| i % 3 + 1));
    agree!((a: Csr<i32>, b: Csr<i32>) -> Csr<bool> { |i, j| a[[i, j]] < b[[i, j]] });
    agree!((a: Csr<i32>, b: Csr<i32>) -> Dcsr<i32> { |i, j| a[[i, j]] * b[[i, j]] });
    agree!((a: Csr<i32>, x: Vec<i32>) -> Vec<i32> { |i| sum(|j| a[[i, j]] * x[j]) });
    agree!((a: Csr<i32>, y: Vec<i32>) -> Vec<i32> { |j| sum(|i| a[[i, j]] * y[i]) });
    agree!((a: Csr<i32>) -> Vec<usize> { |i| argmin(|j| a[[i, j]].abs()) });
    agree!((a: Csr<i32>, b: Csr<i32>) -> i32 { sum(|i, j| a[[i, j]].max(b[[i, j]])) });
}

#[test]
fn a_row_of_a_million_entries() {
    let long = |step| rows([3, 3 * MILLION], step, |i| [5, MILLION, 0][i]);
    check_all(long(2), long(3));
}

#[test]
fn a_million_rows() {
    check_all(rows([MILLION, 50], 2, |i| i % 3), rows([MILLION, 50], 1, |i| i % 4 / 2));
}

#[test]
fn rows_of_every_length_around_the_ends_of_groups() {
    let lengths = [0, 1, 7, 8, 9, 127, 128, 129, 0, 0, 1023, 1024, 1025, 2049, 3, 131_072, 140_000, 1];
    let a = rows([lengths.len(), 300_000], 2, |i| lengths[i]);
    check_all(a, rows([lengths.len(), 300_000], 1, |i| lengths[lengths.len() - 1 - i]));
}

#[test]
fn products_copies_and_windows_of_skewed_rows() {
    let skewed = |step| rows([1500; 2], step, |i| 1400 / (1 + i * 37 % 1500));
    let a = skewed(1);
    let b = skewed(7);
    let c = skewed(11);
    let image: Dcsr<i32> = b.convert();
    let filter = array![[1, -2, 3], [4, 5, -6]];
    agree!((a: Csr<i32>, b: Csr<i32>) -> Csr<i32> { |i, j| sum(|k| a[[i, k]] * b[[k, j]]) });
    agree!((a: Csr<i32>, b: Csr<i32>) -> Coo<i32> { |i, j| a[[i, j]] - b[[j, i]] });
    agree!((a: Csr<i32>, b: Csr<i32>, c: Csr<i32>) -> Bsr<i32, 2, 3> { |i, j| a[[i, j]] + b[[i, j]] + c[[i, j]] });
    agree!((a: Csr<i32>, b: Csr<i32>) -> i32 { sum(|i, j| a[[i, j]] * sum(|k| a[[i, k]] * b[[j, k]])) });
    agree!((image: Dcsr<i32>, filter: Array2<i32>) -> Dcsr<i32> { |i, j| sum(|p, q| image[[i + p, 2 * j + q]] * filter[[p, q]]) });
}

#[test]
fn a_buffer_over_128_mib() -> Result<(), Error> {
    #[sparse_kernel]
    fn shift(x: &mut Gpu<Vec<u64>>) {
        |i| x[i] += i as u64
    }
    #[sparse_kernel]
    fn weigh(picks: &Gpu<SparseVec<u64>>, x: &Gpu<Vec<u64>>) -> u64 {
        sum(|i| picks[i] * x[i])
    }
    const COUNT: usize = 17 << 20;
    audited(|device| {
        let mut x = device.upload(&Vec::from_iter(0..COUNT as u64))?;
        shift(&mut x);
        let picks = device.upload(&SparseVec::from_entries([COUNT], [([3], 10), ([COUNT - 1], 1)])?)?;
        assert_eq!(weigh(&picks, &x), 60 + 2 * (COUNT as u64 - 1));
        assert!(x.download()?.into_iter().eq((0..COUNT as u64).map(|i| 2 * i)));
        Ok(())
    })
}

#[test]
fn a_strict_sum_of_a_million_terms_is_the_plain_loop() {
    #[on_device::on_device(strict)]
    fn total(x: &[f32]) -> f32 {
        sum(|i| x[i])
    }
    let x = Vec::from_iter((0..MILLION).map(|i| 1.0 / (1 + i % 999) as f32));
    assert_eq!(total(&x), x.iter().sum::<f32>());
}

#[test]
fn a_loop_that_the_driver_ends_is_too_large_and_never_a_cut_result() {
    // Each of these remainders is a loop of nearly 200 steps.
    #[on_device::on_device(strict)]
    fn total(x: &[f64]) -> Result<f64, Error> {
        reduce(0.0, |sum, x| sum + 1e300 % x, |i| x[i])
    }
    let x = Vec::from_iter((1..=2000).map(|i| f64::from(i) * 1e-290));
    match total(&x) {
        Err(Error::TooLarge { message, .. }) => {
            assert!(message.contains("stopped a long loop of `total`"), "{message}")
        }
        found => assert_eq!(found.unwrap(), x.iter().map(|x| 1e300 % x).sum::<f64>()),
    }
}

#[test]
fn a_regrouped_sum_repeats() -> Result<(), Error> {
    #[sparse_kernel]
    fn columns(a: &Gpu<Csr<i32>>) -> Gpu<Vec<f32>> {
        |j| sum(|i| a[[i, j]] as f32 * 0.1)
    }
    audited(|device| {
        let a = device.upload(&rows([20_000, 9], 1, |_| 3))?;
        assert_eq!(columns(&a).download()?, columns(&a).download()?);
        Ok(())
    })
}

#[test]
fn long_float_sums_stay_accurate_and_equal_themselves() {
    #[on_device::on_device]
    fn total(a: &Csr<f32>) -> f32 {
        sum(|i, j| a[[i, j]])
    }
    #[on_device::on_device]
    fn columns(a: &Csr<f32>) -> Vec<f32> {
        |j| sum(|i| a[[i, j]])
    }
    #[on_device::on_device]
    fn heaviest(a: &Csr<f32>) -> usize {
        argmax(|j| sum(|i| a[[i, j]]))
    }
    #[on_device::on_device]
    fn shares(a: &Csr<f32>) -> Vec<f32> {
        |j| sum(|i| a[[i, j]]) - max(|l| sum(|i| a[[i, l]]))
    }
    const ROWS: usize = MILLION / 4;
    let a = Csr::from_dense(&Array2::from_shape_fn([ROWS, 3], |(_, j)| [0.1, 0.3, 0.2][j]));
    let is_near = |found: f32, mean: f32| (found / (mean * ROWS as f32) - 1.).abs() < 1e-5;
    assert!(is_near(total(&a), 0.6) && is_near(columns(&a)[0], 0.1));
    assert_eq!(heaviest(&a), 1);
    let shares = shares(&a);
    assert!(is_near(shares[0], -0.2) && shares[1] == 0., "{shares:?}");
}
