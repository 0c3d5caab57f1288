//! The bandwidth of kernels on a device, beside a copy there and the CPU: `cargo bench --features vulkan --bench gpu`.
//!
//! The bytes of a kernel are those of its operands and its result. A time is the best within a second, from the
//! call until the result is ready on the device. Each row checks that the device agrees with the CPU.

#[allow(dead_code)]
#[path = "common/inputs.rs"]
mod inputs;

use sparse_runtime::gpu::{Device, Gpu, Kind, Resident};
use sparse_runtime::prelude::*;
use std::time::{Duration, Instant};

const PER_ROW: usize = 16;
const WIDTH: usize = 32;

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

kernels! {
    copy(x: Vec<u64>) -> Vec<u64> { |i| x[i] }
    lt(a: Csr<f32>, b: Csr<f32>) -> Csr<bool> { |i, j| a[[i, j]] < b[[i, j]] }
    add(a: Csr<f32>, b: Csr<f32>) -> Csr<f32> { |i, j| a[[i, j]] + b[[i, j]] }
    spmv(a: Csr<f32>, x: Vec<f32>) -> Vec<f32> { |i| sum(|j| a[[i, j]] * x[j]) }
    spmm(a: Csr<f32>, v: Array2<f32>) -> Array2<f32> { |i, k| sum(|j| a[[i, j]] * v[[j, k]]) }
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

/// The R-MAT graph of Chakrabarti, Zhan and Faloutsos, with the quadrants of Graph 500.
fn power_law(bits: u32) -> Csr<f64> {
    let mut below = inputs::numbers(1);
    let entries = (0..PER_ROW << bits).map(|_| {
        let quadrants = (0..bits).map(|_| below(100)).map(|draw| [57, 76, 95].partition_point(|&end| end <= draw));
        (quadrants.fold([0, 0], |[i, j], quadrant| [2 * i + quadrant / 2, 2 * j + quadrant % 2]), 1.0)
    });
    Csr::from_entries([1 << bits; 2], entries).expect("the entries are inside the shape")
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

fn seconds<R>(work: impl Fn() -> R) -> f64 {
    let start = Instant::now();
    let mut best = f64::INFINITY;
    for run in 0.. {
        if run >= 3 && start.elapsed() > Duration::from_secs(1) {
            break;
        }
        let before = Instant::now();
        let _result = std::hint::black_box(work());
        best = best.min(before.elapsed().as_secs_f64());
    }
    best
}

fn main() -> Result<(), Error> {
    let device = Device::new()?;
    let bits = if device.kind() == Kind::Software { 16 } else { 21 };
    println!("{} ({:?})\n", device.name(), device.kind());
    println!("| workload | input | entries | GB/s | of the copy's | ns an entry | CPU, GB/s |");
    println!("| --- | --- | ---: | ---: | ---: | ---: | ---: |");
    let mut copied = None;
    macro_rules! row {
        ($input:expr, $entries:expr, $name:ident($($operand:ident),*)) => {{
            let expected = cpu::$name($(&$operand),*);
            let gigabytes = (expected.bytes() $(+ $operand.bytes())*) as f64 / 1e9;
            let on_cpu = seconds(|| cpu::$name($(&$operand),*));
            let entries = $entries;
            $(let $operand = device.upload(&$operand)?;)*
            assert!(gpu::$name($(&$operand),*).download()? == expected, "the results of {} differ", stringify!($name));
            let time = seconds(|| gpu::$name($(&$operand),*));
            let rate = gigabytes / time;
            let each = time * 1e9 / entries as f64;
            let share = rate / *copied.get_or_insert(rate);
            println!("| {} | {} | {entries} | {rate:.3} | {share:.3} | {each:.2} | {:.2} |", stringify!($name), $input, gigabytes / on_cpu);
        }};
    }
    let words = Vec::from_iter(0..(PER_ROW as u64) << bits);
    row!("words", words.len(), copy(words));
    for (input, pattern) in [("uniform", inputs::matrix([1 << bits; 2], PER_ROW, 1)), ("powerlaw", power_law(bits))] {
        let a = single(&pattern, 2);
        let b = single(&inputs::shifted(&pattern, 3), 4);
        let v = Array2::from_shape_simple_fn([1 << bits, WIDTH], whole(5));
        let x = v.column(0).to_vec();
        row!(input, a.nnz() + b.nnz(), lt(a, b));
        row!(input, a.nnz() + b.nnz(), add(a, b));
        row!(input, a.nnz(), spmv(a, x));
        row!(input, a.nnz(), spmm(a, v));
    }
    Ok(())
}
