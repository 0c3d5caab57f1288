//! A sample of what the test suite tries on a device: each schedule, and the arithmetic that drivers get wrong.

use crate::{inputs, single, whole};
use sparse_runtime::gpu::{Device, Gpu};
use sparse_runtime::prelude::*;

kernels! {
    scaled(a: Csr<f32>, x: Vec<f32>) -> Csr<f32> { |i, j| a[[i, j]] * x[i] }
    row_largest(a: Csr<f32>) -> Vec<f32> { |i| max(|j| a[[i, j]]) }
    row_winner(a: Csr<f32>) -> Vec<usize> { |i| argmax(|j| a[[i, j]]) }
    column_sums(a: Csr<f32>) -> Vec<f32> { |j| sum(|i| a[[i, j]]) }
    transposed(a: Csr<f32>) -> Csr<f32> { |i, j| a[[j, i]] }
    intersection(a: Csr<f32>, b: Csr<f32>) -> Csr<f32> { |i, j| a[[i, j]] * b[[i, j]] }
    fused(a: Csr<f32>, b: Csr<f32>) -> Csr<bool> { |i, j| (a[[i, j]] + b[[i, j]]) * a[[i, j]] > 2.0 }
    product(a: Csr<f32>, b: Csr<f32>) -> Csr<f32> { |i, j| sum(|k| a[[i, k]] * b[[k, j]]) }
    hypersparse(c: Dcsr<f32>, d: Coo<f32>) -> Dcsr<f32> { |i, j| c[[i, j]] - d[[i, j]] }
    centred(x: Vec<f32>) -> Vec<f32> { let total = sum(|i| x[i]); |i| x[i] - total }
    gathered(x: Vec<f32>, at: Vec<u32>) -> Vec<f32> { |i| x[at[i] as usize] }
    quotients(at: Vec<u32>) -> Vec<i64> { |i| (at[i] as i64 - 900) * 1_000_000_007 / (i as i64 + 1) }
    less(odd: Vec<f32>) -> Array2<bool> { |i, j| odd[i] < odd[j] }
    remainders(odd: Vec<f32>) -> Array2<u32> { |i, j| { let rest = odd[i] % odd[j]; if rest.is_nan() { 1 } else { rest.to_bits() } } }
    casts(odd: Vec<f32>) -> Vec<i32> { |i| odd[i].round() as i32 }
    sines(angles: Vec<f32>) -> Vec<i32> { |i| (angles[i].sin() * 100.0) as i32 }
}

/// Prints a line for each kernel.
pub fn agrees(device: &Device) -> Result<bool, Error> {
    let pattern = inputs::power_law(11, 20_000);
    let a = single(&pattern, 1);
    let b = single(&inputs::shifted(&pattern, 2), 3);
    let c: Dcsr<f32> = a.convert();
    let d: Coo<f32> = b.convert();
    let x = Vec::from_iter(std::iter::repeat_with(whole(4)).take(a.shape()[0]));
    let at = a.coordinates(1).to_vec();
    let odd = vec![0.0, -0.0, 1e-40, -3e-42, 7e-32, 5e-32, 0.5, -2.5, 3e9, f32::MAX, f32::INFINITY, f32::NAN];
    let angles = vec![0.3, -2.0, 100.0, 1e7, 1e10, -3e20];
    let mut all_agree = true;
    macro_rules! check {
        ($($name:ident($($operand:ident),*);)*) => {$(
            let agrees = gpu::$name($(&device.upload(&$operand)?),*).download()? == cpu::$name($(&$operand),*);
            println!("{} {}", stringify!($name), if agrees { "agrees with the CPU" } else { "DIFFERS from the CPU" });
            all_agree &= agrees;
        )*};
    }
    check! {
        scaled(a, x); row_largest(a); row_winner(a); column_sums(a); transposed(a); intersection(a, b); fused(a, b);
        product(a, b); hypersparse(c, d); centred(x); gathered(x, at); quotients(at);
        less(odd); remainders(odd); casts(odd); sines(angles);
    }
    Ok(all_agree)
}
