//! The kernels that have schedules of their own: their answers at any row length, and what they cost.

use crate::audit::{VALIDATED, audited, audited_on, compile_for_amd};
use crate::simulation::Simulation;
use sparse_core::loops::Part;
use sparse_runtime::gpu::{Device, Gpu};
use sparse_runtime::prelude::*;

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
        mod text {
            $(pub fn $name() -> &'static str { stringify!(fn $name($($operand: &Gpu<$ty>),*) -> Gpu<$result> $body) })*
        }
    };
}

kernels! {
    spmv(a: Csr<f32>, x: Vec<f32>) -> Vec<f32> { |i| sum(|j| a[[i, j]] * x[j]) }
    spmm(a: Csr<f32>, v: Array2<f32>) -> Array2<f32> { |i, k| sum(|j| a[[i, j]] * v[[j, k]]) }
    sampled(a: Csr<f32>, u: Array2<f32>, v: Array2<f32>) -> Csr<f32> { |i, j| a[[i, j]] * sum(|k| u[[i, k]] * v[[j, k]]) }
    lt(a: Csr<f32>, b: Csr<f32>) -> Csr<bool> { |i, j| a[[i, j]] < b[[i, j]] }
    add(a: Csr<f32>, b: Csr<f32>) -> Csr<f32> { |i, j| a[[i, j]] + b[[i, j]] }
}

macro_rules! with_text {
    ($name:ident: $($function:tt)*) => {
        const $name: &str = stringify!($($function)*);
        #[sparse_kernel]
        $($function)*
    };
}

with_text! { STEP:
    fn step(x: &mut Gpu<Vec<f32>>, r: &mut Gpu<Vec<f32>>, p: &mut Gpu<Vec<f32>>, a: &Gpu<Csr<f32>>, size: f32) -> f32 {
        let q: Gpu<Vec<f32>> = |i| sum(|j| a[[i, j]] * p[j]);
        let alpha = size / sum(|i| p[i] * q[i]);
        |i| x[i] += alpha * p[i];
        |i| r[i] -= alpha * q[i];
        let next = sum(|i| r[i] * r[i]);
        |i| p[i] = r[i] + next / size * p[i];
        next
    }
}

/// The text of each kernel, its dispatches and its waits.
fn table() -> [(&'static str, [usize; 2]); 6] {
    [
        (text::spmv(), [2, 0]),
        (text::spmm(), [2, 0]),
        (text::sampled(), [1, 0]),
        (text::lt(), [3, 1]),
        (text::add(), [3, 1]),
        (STEP, [5, 1]),
    ]
}

/// Small whole numbers, so that no sum rounds.
fn whole(number: usize) -> f32 {
    (number.wrapping_mul(0x9e37_79b9) >> 7 & 7) as f32 - 3.0
}

/// Matrices with different seeds share about half of their places.
fn matrix(lengths: &[usize], columns: usize, seed: usize) -> Csr<f32> {
    let entries = lengths.iter().enumerate().flat_map(|(i, &length)| {
        (0..length).map(move |k| {
            let moved = usize::from(whole(i * 31 + k) > 0.0) * seed;
            ([i, (i + k * (columns / length) + moved) % columns], whole(i + 5 * k + seed))
        })
    });
    Csr::from_entries([lengths.len(), columns], entries).unwrap()
}

fn dense(rows: usize, width: usize) -> Array2<f32> {
    Array2::from_shape_fn([rows, width], |(i, k)| whole(i * width + k))
}

/// The lengths of rows: even, empty, about a tile long, and far longer than a group of tiles.
fn row_lengths() -> [Vec<usize>; 7] {
    [
        vec![],
        vec![0; 3000],
        vec![16; 700],
        (0..900).map(|i| if i % 97 == 3 { 2000 } else { i % 3 }).collect(),
        (0..40).map(|i| 880 + i).collect(),
        [vec![0; 2000], vec![5], vec![0; 2000]].concat(),
        vec![1, 150_000, 0, 3, 120_000],
    ]
}

#[test]
fn rows_of_any_length_give_what_the_cpu_gives() -> Result<(), Error> {
    audited(|device| {
        macro_rules! agrees {
            ($name:ident($($operand:ident),*)) => {{
                let expected = cpu::$name($(&$operand),*);
                $(let $operand = device.upload(&$operand)?;)*
                for call in 0..2 {
                    assert!(gpu::$name($(&$operand),*).download()? == expected, "call {call} of {}", stringify!($name));
                }
            }};
        }
        for lengths in row_lengths() {
            let columns = 2 * lengths.iter().max().unwrap_or(&0) + 3;
            let [a, b] = [0, 1].map(|seed| matrix(&lengths, columns, seed));
            let x = dense(columns, 1).into_raw_vec_and_offset().0;
            agrees!(spmv(a, x));
            agrees!(lt(a, b));
            agrees!(add(a, b));
            let same = a.clone();
            agrees!(add(a, same));
            for width in [0, 1, 5, 32, 150].into_iter().filter(|width| width * a.nnz() < 5_000_000) {
                let [u, v] = [lengths.len(), columns].map(|rows| dense(rows, width));
                agrees!(spmm(a, v));
                agrees!(sampled(a, u, v));
            }
        }
        Ok(())
    })
}

#[test]
fn the_last_coordinate_of_32_bits_is_like_any_other() -> Result<(), Error> {
    audited(|device| {
        let a = Csr::from_entries([2, 1 << 32], [([0, u32::MAX as usize], 1.0)])?;
        let b = Csr::from_entries([2, 1 << 32], [([1, 0], 10.0)])?;
        assert_eq!(gpu::add(&device.upload(&a)?, &device.upload(&b)?).download()?.values(), [1.0, 10.0]);
        Ok(())
    })
}

#[test]
fn a_second_call_takes_the_dispatches_and_waits_of_the_table() -> Result<(), Error> {
    audited_on(&Device::on_trial(VALIDATED)?, |device| {
        const SIZE: usize = 5000;
        let [a, b] = [0, 1].map(|seed| device.upload(&matrix(&[9; SIZE], SIZE, seed)).unwrap());
        let v = device.upload(&dense(SIZE, 32))?;
        let [ones, mut x, mut r, mut p] = [(); 4].map(|()| device.upload(&vec![1.0; SIZE]).unwrap());
        let calls: [&mut dyn FnMut(); 6] = [
            &mut || drop(gpu::spmv(&a, &ones)),
            &mut || drop(gpu::spmm(&a, &v)),
            &mut || drop(gpu::sampled(&a, &v, &v)),
            &mut || drop(gpu::lt(&a, &b)),
            &mut || drop(gpu::add(&a, &b)),
            &mut || _ = step(&mut x, &mut r, &mut p, &a, 1.0),
        ];
        let costs = calls.map(|call| {
            call();
            let before = device.tally();
            call();
            let after = device.tally();
            [after.dispatches - before.dispatches, after.waits - before.waits]
        });
        assert_eq!(costs, table().map(|(_, cost)| cost));
        Ok(())
    })
}

#[test]
fn explain_lists_them() {
    for (source, expected) in table() {
        let text = sparse_core::explain(source).unwrap();
        let lines = text.lines().skip_while(|line| !line.starts_with("dispatches")).map(str::trim);
        // What a sampled product does otherwise is for dense rows of unusual lengths.
        let lines = Vec::from_iter(lines.take_while(|line| !["", "or else:"].contains(line)));
        let starting = |start| lines.iter().filter(|line| line.starts_with(start)).count();
        let found = [starting("a dispatch that") - starting("once for a pattern"), starting("wait")];
        assert_eq!(found, expected, "{lines:#?}");
    }
}

#[test]
fn they_spill_no_register_on_amd() {
    for (source, _) in table() {
        let modules = sparse_core::spirv::modules(source).unwrap();
        let bytes =
            Vec::from_iter(modules.iter().map(|words| Vec::from_iter(words.iter().flat_map(|it| it.to_le_bytes()))));
        let statistics = compile_for_amd(&Vec::from_iter(bytes.iter().map(Vec::as_slice)), "shaderstats,nocache");
        let spills = Vec::from_iter(statistics.lines().filter(|line| line.starts_with("Spilled")));
        assert!(!spills.is_empty() && spills.iter().all(|line| line.ends_with(": 0")), "{source}\n{statistics}");
    }
}

fn widened<T: Copy + Into<f64>>(items: &[T]) -> Vec<f64> {
    items.iter().map(|&item| item.into()).collect()
}

fn bytes<T: Element>(a: &Csr<T>) -> usize {
    size_of_val(a.positions(1)) + size_of_val(a.coordinates(1)) + size_of_val(a.values())
}

/// Checks the answers, and gives the bytes that a second call moves over those of its operands and result.
fn simulated(lengths: &[usize], subgroup: usize) -> [f64; 3] {
    let columns = lengths.len().max(2 * lengths.iter().max().unwrap());
    let [a, b] = [0, 1].map(|seed| matrix(lengths, columns, seed));
    let x = dense(columns, 1).into_raw_vec_and_offset().0;
    let ratio = |source, values: Vec<f64>, needed: usize| {
        let mut simulation = Simulation::new(source, subgroup);
        simulation.give_csr("a", &a);
        match source == text::spmv() {
            true => simulation.give_dense("x", &[columns], &x),
            false => simulation.give_csr("b", &b),
        }
        let moved = simulation.call();
        assert_eq!(simulation.result(Part::Values), values);
        moved as f64 / needed as f64
    };
    let product = cpu::spmv(&a, &x);
    let less = cpu::lt(&a, &b);
    let sum = cpu::add(&a, &b);
    [
        ratio(text::spmv(), widened(&product), bytes(&a) + size_of_val(&x[..]) + size_of_val(&product[..])),
        ratio(text::lt(), widened(less.values()), bytes(&a) + bytes(&b) + bytes(&less)),
        ratio(text::add(), widened(sum.values()), bytes(&a) + bytes(&b) + bytes(&sum)),
    ]
}

#[test]
fn they_move_few_bytes_and_assume_no_subgroup_size() {
    let even = vec![16; 250];
    let skewed = Vec::from_iter((0..400).map(|i| if i % 197 == 3 { 1100 } else { i % 5 }));
    for (lengths, subgroup) in [(&even, 32), (&skewed, 1), (&skewed, 128)] {
        let [spmv, lt, add] = simulated(lengths, subgroup);
        println!("with subgroups of {subgroup}: spmv {spmv:.2}, lt {lt:.2}, add {add:.2}");
        assert!((0.9..=1.3).contains(&spmv) && (1.0..=1.6).contains(&lt) && (1.0..=1.6).contains(&add));
    }
}
