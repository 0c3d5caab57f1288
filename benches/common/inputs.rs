//! Seeded inputs. Values are multiples of 1/512, so no sum rounds and results compare exactly.

#[path = "../../tests/common/numbers.rs"]
mod numbers;

pub use numbers::numbers;
use sparse_runtime::Levels;
use sparse_runtime::prelude::*;

pub fn value(below: &mut impl FnMut(usize) -> usize) -> f64 {
    (below(1025) as f64 - 512.0) / 512.0
}

/// Rows have `length` entries on average.
pub fn matrix(shape: [usize; 2], length: usize, seed: u64) -> Csr<f64> {
    let mut below = numbers(seed);
    let entries = (0..shape[0] * length).map(|_| (shape.map(&mut below), value(&mut below)));
    Csr::from_entries(shape, entries).expect("the entries are inside the shape")
}

/// R-MAT, with the Graph 500's shares of the quadrants.
pub fn power_law(scale: usize, edges: usize) -> Csr<f64> {
    let mut below = numbers(1);
    let edge = |_| {
        let quadrant = |drawn: usize| [57, 76, 95].partition_point(|&share| share <= drawn);
        let quadrants = (0..scale).map(|_| quadrant(below(100)));
        (quadrants.fold([0, 0], |[i, j], quadrant| [2 * i + quadrant / 2, 2 * j + quadrant % 2]), 0.5)
    };
    Csr::from_entries([1 << scale; 2], (0..edges).map(edge)).expect("the entries are inside the shape")
}

/// Each point of a cube has an entry for itself and its 26 neighbours.
pub fn stencil(side: usize) -> Csr<f64> {
    let ones = vec![1.0; side];
    let line = Csr::from_diagonals([side; 2], &[(-1, &ones[1..]), (0, &ones), (1, &ones[1..])]);
    let cube = line.and_then(|line| line.kron(&line)?.kron(&line)).expect("it fits");
    let mut below = numbers(1);
    cube.map(|_| value(&mut below))
}

/// Keeps half of the places of `a`, and moves the others within their rows.
pub fn shifted(a: &Csr<f64>, seed: u64) -> Csr<f64> {
    let mut below = numbers(seed);
    let entries =
        a.iter().map(|([i, j], _)| ([i, if below(2) == 0 { j } else { below(a.shape()[1]) }], value(&mut below)));
    Csr::from_entries(a.shape(), entries).expect("the entries are inside the shape")
}

pub fn dense(shape: [usize; 2], seed: u64) -> Array2<f64> {
    let mut below = numbers(seed);
    Array2::from_shape_simple_fn(shape, || value(&mut below))
}

/// Each fibre has eight entries.
pub fn fibres(shape: [usize; 3], count: usize, seed: u64) -> Csf3<f64> {
    let mut below = numbers(seed);
    let entries = (0..count).flat_map(|_| {
        let [i, j, _] = shape.map(&mut below);
        [(); 8].map(|()| ([i, j, below(shape[2])], value(&mut below)))
    });
    Csf3::from_entries(shape, entries).expect("the entries are inside the shape")
}

/// The same places, with other values.
pub fn mapped<T: Element, I: IndexType>(a: &Csr<f64>, value: impl Fn(f64) -> T) -> Csr<T, I> {
    Csr::from_entries(a.shape(), a.iter().map(|(at, x)| (at, value(x)))).expect("the entries are inside the shape")
}

/// Operands for every workload on matrices.
pub struct Operands {
    pub a: Csr<f64>,
    pub b: Csr<f64>,
    pub c: Csr<f64>,
    /// Thirty-two columns for each row of `a`, and for each of its columns. And the first of each.
    pub u: Array2<f64>,
    pub v: Array2<f64>,
    pub by_row: Vec<f64>,
    pub by_column: Vec<f64>,
}

impl Operands {
    pub fn around(a: Csr<f64>) -> Self {
        let [u, v] = [0, 1].map(|dimension| dense([a.shape()[dimension], 32], 4 + dimension as u64));
        let [by_row, by_column] = [&u, &v].map(|factor| factor.column(0).to_vec());
        Self { b: shifted(&a, 2), c: shifted(&a, 3), a, u, v, by_row, by_column }
    }
}

/// How many bytes something holds.
pub trait Bytes {
    fn bytes(&self) -> usize;
}

impl Bytes for Vec<f64> {
    fn bytes(&self) -> usize {
        size_of_val(&self[..])
    }
}

impl Bytes for Array2<f64> {
    fn bytes(&self) -> usize {
        self.len() * size_of::<f64>()
    }
}

impl<T: Element, L: Levels> Bytes for Tensor<T, L> {
    fn bytes(&self) -> usize {
        let level = |level: usize| size_of_val(self.positions(level)) + size_of_val(self.coordinates(level));
        size_of_val(self.values()) + (0..self.shape().as_ref().len()).map(level).sum::<usize>()
    }
}
