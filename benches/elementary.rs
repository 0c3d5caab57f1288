//! Times the elementary functions, and a `max`, against the same kernels with the option `strict`.

mod common;

use common::{Races, inputs};
use sparse_runtime::prelude::*;

/// One row for each body, on values that stay in cache.
macro_rules! race {
    ($races:ident, $t:ident: $($function:ident($($exponent:literal)?))*) => {$({
        #[sparse_kernel(serial)]
        fn quick(x: &[$t]) -> Vec<$t> {
            |i| x[i].$function($($exponent)?)
        }
        #[sparse_kernel(serial, strict)]
        fn strict(x: &[$t]) -> Vec<$t> {
            |i| x[i].$function($($exponent)?)
        }
        let x = Vec::from_iter(inputs::dense([1, 1 << 15], 1).iter().map(|x| (4.0 * x.abs()) as $t));
        let is_near = |(x, y): (&$t, &$t)| x == y || (x - y).abs() <= 2.0 * $t::EPSILON * y.abs();
        let name = concat!(stringify!($function), " of ", stringify!($t));
        $races.run_checked(name, || quick(&x), || strict(&x), |x, y| x.iter().zip(y).all(is_near));
    })*};
}

#[sparse_kernel(serial)]
fn greatest(x: &[f64]) -> f64 {
    max(|i| x[i])
}

#[sparse_kernel(serial, strict)]
fn greatest_in_order(x: &[f64]) -> f64 {
    max(|i| x[i])
}

#[sparse_kernel(serial)]
fn relaxed(a: &Csr<f64>, x: &[f64]) -> Vec<f64> {
    |i| min(|j| Some(a.get([i, j])? + x[j])).unwrap_or(f64::INFINITY)
}

#[sparse_kernel(serial, strict)]
fn relaxed_in_order(a: &Csr<f64>, x: &[f64]) -> Vec<f64> {
    |i| min(|j| Some(a.get([i, j])? + x[j])).unwrap_or(f64::INFINITY)
}

fn main() {
    let mut races = Races::against("strict");
    race!(races, f64: exp() exp_m1() ln() ln_1p() tanh() sin() cos() powf(1.7));
    race!(races, f32: exp() exp_m1() ln() ln_1p() tanh() sin() cos() powf(1.7));
    let x = Vec::from_iter(inputs::dense([1, 1 << 15], 2));
    let a = inputs::matrix([x.len(); 2], 16, 3);
    races.run("max of a vector", || greatest(&x), || greatest_in_order(&x));
    races.run("min along rows of 16", || relaxed(&a, &x), || relaxed_in_order(&a, &x));
    races.summarise();
}
