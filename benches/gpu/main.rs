//! Checks a device against the CPU, and then gives the bandwidth of kernels there, beside that of a copy:
//! `cargo bench --features vulkan --bench gpu [-- --save FOLDER]`. `cusparse.py` times cuSPARSE on what is saved.
//!
//! The bytes of a kernel are those of its operands and its result. A time is that of one call in the best batch of a second,
//! until the device has finished the batch.

/// Defines each kernel for the CPU and for a device.
macro_rules! kernels {
    ($($name:ident($($operand:ident: $ty:ty),*) -> $result:ty $body:block)*) => {
        mod cpu {
            use super::*;
            $(#[sparse_kernel] pub fn $name($($operand: &$ty),*) -> $result $body)*
        }
        mod gpu {
            use super::*;
            $(#[sparse_kernel] pub fn $name($($operand: &Gpu<$ty>),*) -> Gpu<$result> $body)*
        }
    };
}

#[allow(dead_code)]
#[path = "../common/inputs.rs"]
mod inputs;
mod sample;

use sparse_runtime::gpu::{Device, Gpu, Kind, Resident};
use sparse_runtime::prelude::*;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

const PER_ROW: usize = 20;
const WIDTH: usize = 32;
const BATCH: usize = 10;

kernels! {
    copy(x: Vec<u64>) -> Vec<u64> { |i| x[i] }
    lt(a: Csr<f32>, b: Csr<f32>) -> Csr<bool> { |i, j| a[[i, j]] < b[[i, j]] }
    add(a: Csr<f32>, b: Csr<f32>) -> Csr<f32> { |i, j| a[[i, j]] + b[[i, j]] }
    spmv(a: Csr<f32>, x: Vec<f32>) -> Vec<f32> { |i| sum(|j| a[[i, j]] * x[j]) }
    spmm(a: Csr<f32>, v: Array2<f32>) -> Array2<f32> { |i, k| sum(|j| a[[i, j]] * v[[j, k]]) }
    sddmm(a: Csr<f32>, u: Array2<f32>, v: Array2<f32>) -> Csr<f32> { |i, j| a[[i, j]] * sum(|k| u[[i, k]] * v[[j, k]]) }
}

#[sparse_kernel]
fn cg_step(x: &mut Gpu<Vec<f32>>, r: &mut Gpu<Vec<f32>>, p: &mut Gpu<Vec<f32>>, a: &Gpu<Csr<f32>>, size: f32) -> f32 {
    let q: Gpu<Vec<f32>> = |i| sum(|j| a[[i, j]] * p[j]);
    let alpha = size / sum(|i| p[i] * q[i]);
    |i| x[i] += alpha * p[i];
    |i| r[i] -= alpha * q[i];
    let next = sum(|i| r[i] * r[i]);
    |i| p[i] = r[i] + next / size * p[i];
    next
}

trait Measured: Resident + PartialEq {
    fn bytes(&self) -> usize;
}

impl<T: Element> Measured for Csr<T> {
    fn bytes(&self) -> usize {
        size_of_val(self.positions(1)) + size_of_val(self.coordinates(1)) + size_of_val(self.values())
    }
}

impl<T: Element> Measured for Vec<T> {
    fn bytes(&self) -> usize {
        size_of_val(self.as_slice())
    }
}

impl Measured for Array2<f32> {
    fn bytes(&self) -> usize {
        self.len() * size_of::<f32>()
    }
}

/// Small whole numbers, so that no sum rounds.
fn whole(seed: u64) -> impl FnMut() -> f32 {
    let mut below = inputs::numbers(seed);
    move || below(9) as f32 - 4.0
}

fn single(a: &Csr<f64>, seed: u64) -> Csr<f32> {
    let values = std::iter::repeat_with(whole(seed)).take(a.nnz()).collect();
    Csr::from_parts(a.shape(), a.positions(1).to_vec(), a.coordinates(1).to_vec(), values).expect("they are a matrix's")
}

fn seconds<R>(device: &Device, mut work: impl FnMut() -> R) -> Result<f64, Error> {
    let start = Instant::now();
    let mut best = f64::INFINITY;
    while start.elapsed() < Duration::from_secs(1) {
        let before = Instant::now();
        (0..BATCH).for_each(|_| drop(work()));
        device.wait()?;
        best = best.min(before.elapsed().as_secs_f64() / BATCH as f64);
    }
    Ok(best)
}

fn main() -> Result<ExitCode, Error> {
    let folder = std::env::args().skip_while(|argument| argument != "--save").nth(1).map(PathBuf::from);
    let device = Device::new()?;
    println!("{} ({:?})\n", device.name(), device.kind());
    let mut all_agree = sample::agrees(&device)?;

    println!("\n| workload | input | entries | ms | GB/s | of the copy's |");
    println!("| --- | --- | ---: | ---: | ---: | ---: |");
    let mut copied = None;
    let mut report = |workload: &str, input: &str, entries: usize, bytes: usize, time: f64| {
        let rate = bytes as f64 / 1e9 / time;
        let share = rate / *copied.get_or_insert(rate);
        println!("| {workload} | {input} | {entries} | {:.3} | {rate:.2} | {share:.3} |", time * 1e3);
    };
    macro_rules! row {
        ($input:expr, $entries:expr, $name:ident($($operand:ident),*)) => {{
            let expected = cpu::$name($(&$operand),*);
            let bytes = expected.bytes() $(+ $operand.bytes())*;
            let entries = $entries;
            $(let $operand = device.upload(&$operand)?;)*
            if gpu::$name($(&$operand),*).download()? != expected {
                println!("{} on {} DIFFERS from the CPU", stringify!($name), $input);
                all_agree = false;
            }
            report(stringify!($name), $input, entries, bytes, seconds(&device, || gpu::$name($(&$operand),*))?);
        }};
    }
    let scale = if device.kind() == Kind::Software { 13 } else { 20 };
    let size = 1 << scale;
    let words = Vec::from_iter(0..(PER_ROW * size) as u64);
    row!("words", words.len(), copy(words));
    let patterns =
        [("uniform", inputs::matrix([size; 2], PER_ROW, 1)), ("powerlaw", inputs::power_law(scale, PER_ROW * size))];
    for (input, pattern) in patterns {
        let a = single(&pattern, 2);
        let b = single(&inputs::shifted(&pattern, 3), 4);
        if let Some(folder) = &folder {
            sparse_runtime::io::write(folder.join(format!("{input}_a.npz")), &a)?;
            sparse_runtime::io::write(folder.join(format!("{input}_b.npz")), &b)?;
        }
        let [u, v] = [5, 6].map(|seed| Array2::from_shape_simple_fn([size, WIDTH], whole(seed)));
        let x = v.column(0).to_vec();
        row!(input, a.nnz() + b.nnz(), lt(a, b));
        row!(input, a.nnz() + b.nnz(), add(a, b));
        row!(input, a.nnz(), spmv(a, x));
        row!(input, a.nnz(), spmm(a, v));
        row!(input, a.nnz(), sddmm(a, u, v));

        // A step reads and writes each of three vectors.
        let bytes = a.bytes() + 6 * x.bytes();
        let matrix = device.upload(&a)?;
        let [mut x, mut r, mut p] = [device.upload(&x)?, device.upload(&x)?, device.upload(&x)?];
        report("cg_step", input, a.nnz(), bytes, seconds(&device, || cg_step(&mut x, &mut r, &mut p, &matrix, 1.0))?);
    }
    Ok(if all_agree { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
