//! The loops that one would write by hand: safe Rust, with branches and `Vec::push`.

use sparse_runtime::Levels;
use sparse_runtime::prelude::*;
use std::ops::Range;

pub trait Index: IndexType {
    fn get(self) -> usize;
    fn of(index: usize) -> Self;
}

macro_rules! indices {
    ($($index:ty)*) => {$(
        impl Index for $index {
            fn get(self) -> usize {
                self as usize
            }

            fn of(index: usize) -> Self {
                index as Self
            }
        }
    )*};
}

indices!(u32 u64 usize);

/// The last level of a tensor, whose segments are its rows.
#[derive(Clone, Copy)]
pub struct Level<'a, T, I> {
    positions: &'a [I],
    coordinates: &'a [I],
    values: &'a [T],
}

pub fn rows<T: Element, L: Levels, I: Index>(a: &Tensor<T, L, I>) -> Level<'_, T, I> {
    let last = a.shape().as_ref().len() - 1;
    Level { positions: a.positions(last), coordinates: a.coordinates(last), values: a.values() }
}

impl<'a, T: Copy, I: Index> Level<'a, T, I> {
    pub fn count(self) -> usize {
        self.positions.len() - 1
    }

    fn row(self, i: usize) -> (&'a [I], &'a [T]) {
        let segment = self.positions[i].get()..self.positions[i + 1].get();
        (&self.coordinates[segment.clone()], &self.values[segment])
    }

    pub fn entries(self, i: usize) -> impl Iterator<Item = (usize, T)> + 'a {
        let (coordinates, values) = self.row(i);
        coordinates.iter().zip(values).map(|(j, &x)| (j.get(), x))
    }
}

/// A last level, as it is built.
pub struct Rows<T, I = u32> {
    positions: Vec<I>,
    coordinates: Vec<I>,
    values: Vec<T>,
}

impl<T, I: Index> Rows<T, I> {
    fn with_room(entries: usize) -> Self {
        Self {
            positions: vec![I::of(0)],
            coordinates: Vec::with_capacity(entries),
            values: Vec::with_capacity(entries),
        }
    }

    fn build(rows: usize, room: usize, mut write: impl FnMut(usize, &mut Self)) -> Self {
        let mut built = Self::with_room(room);
        built.positions.reserve(rows);
        for i in 0..rows {
            write(i, &mut built);
            built.positions.push(I::of(built.values.len()));
        }
        built
    }

    fn push(&mut self, j: usize, value: Option<T>) {
        if let Some(value) = value {
            self.coordinates.push(I::of(j));
            self.values.push(value);
        }
    }
}

impl<T: Element, L: Levels, I: Index> PartialEq<Tensor<T, L, I>> for Rows<T, I> {
    fn eq(&self, other: &Tensor<T, L, I>) -> bool {
        let other = rows(other);
        self.positions == other.positions && self.coordinates == other.coordinates && self.values == other.values
    }
}

pub fn map<T: Copy, R, I: Index>(a: Level<'_, T, I>, body: impl Fn(usize, usize, T) -> Option<R>) -> Rows<R, I> {
    Rows::build(a.count(), a.values.len(), |i, out| a.entries(i).for_each(|(j, x)| out.push(j, body(i, j, x))))
}

/// Calls `visit` with each coordinate of either list, and its place in each.
#[inline(always)]
fn union<I: Index>(a: &[I], b: &[I], mut visit: impl FnMut(usize, Option<usize>, Option<usize>)) {
    let mut p = 0;
    let mut q = 0;
    while p < a.len() && q < b.len() {
        if a[p] == b[q] {
            visit(a[p].get(), Some(p), Some(q));
            p += 1;
            q += 1;
        } else if a[p] < b[q] {
            visit(a[p].get(), Some(p), None);
            p += 1;
        } else {
            visit(b[q].get(), None, Some(q));
            q += 1;
        }
    }
    (p..a.len()).for_each(|p| visit(a[p].get(), Some(p), None));
    (q..b.len()).for_each(|q| visit(b[q].get(), None, Some(q)));
}

pub fn merge<T: Copy, U: Copy, R, I: Index>(
    a: Level<'_, T, I>,
    b: Level<'_, U, I>,
    body: impl Fn(Option<T>, Option<U>) -> Option<R>,
) -> Rows<R, I> {
    Rows::build(a.count(), a.values.len() + b.values.len(), |i, out| {
        let (a_at, xs) = a.row(i);
        let (b_at, ys) = b.row(i);
        union(a_at, b_at, |j, p, q| out.push(j, body(p.map(|p| xs[p]), q.map(|q| ys[q]))));
    })
}

/// Merges tensors whose levels are all compressed. Only the last level of the result is kept.
pub fn merge_levels<L: Levels>(
    a: &Tensor<f64, L>,
    b: &Tensor<f64, L>,
    body: impl Fn(Option<f64>, Option<f64>) -> Option<f64>,
) -> Rows<f64> {
    fn descend<L: Levels>(
        both: [&Tensor<f64, L>; 2],
        level: usize,
        parents: [Option<usize>; 2],
        body: &impl Fn(Option<f64>, Option<f64>) -> Option<f64>,
        out: &mut Rows<f64>,
    ) {
        let segment = |side: usize| -> Range<usize> {
            let positions = both[side].positions(level);
            parents[side].map_or(0..0, |parent| positions[parent].get()..positions[parent + 1].get())
        };
        let x = segment(0);
        let y = segment(1);
        let a_at = &both[0].coordinates(level)[x.clone()];
        let b_at = &both[1].coordinates(level)[y.clone()];
        if level + 1 < both[0].shape().as_ref().len() {
            return union(a_at, b_at, |_, p, q| {
                descend(both, level + 1, [p.map(|p| x.start + p), q.map(|q| y.start + q)], body, out)
            });
        }
        let xs = &both[0].values()[x];
        let ys = &both[1].values()[y];
        let before = out.values.len();
        union(a_at, b_at, |j, p, q| out.push(j, body(p.map(|p| xs[p]), q.map(|q| ys[q]))));
        out.positions.extend((out.values.len() > before).then_some(out.values.len() as u32));
    }
    let mut out = Rows::with_room(a.nnz() + b.nnz());
    descend([a, b], 0, [Some(0); 2], &body, &mut out);
    out
}

/// Takes the least coordinate that any operand has left, and adds what they have there.
pub fn add_all<const N: usize>(operands: [Level<'_, f64, u32>; N]) -> Rows<f64> {
    Rows::build(operands[0].count(), operands.iter().map(|a| a.values.len()).sum(), |i, out| {
        let mut rows = operands.map(|a| a.row(i));
        while let Some(j) = rows.iter().filter_map(|row| row.0.first().copied()).min() {
            let mut total = 0.0;
            for row in rows.iter_mut().filter(|row| row.0.first() == Some(&j)) {
                total += row.1[0];
                *row = (&row.0[1..], &row.1[1..]);
            }
            out.push(j.get(), Some(total));
        }
    })
}

pub fn fused(a: &Csr<f64>, b: &Csr<f64>, c: &Csr<f64>) -> Rows<bool> {
    Rows::build(a.shape()[0], c.nnz(), |i, out| {
        let mut others = [a, b].map(|other| rows(other).entries(i).peekable());
        for (j, z) in rows(c).entries(i) {
            let [x, y] = others.each_mut().map(|other| {
                while other.next_if(|entry| entry.0 < j).is_some() {}
                other.next_if(|entry| entry.0 == j).map_or(0.0, |entry| entry.1)
            });
            out.push(j, ((x + y) * z > 0.25).then_some(true));
        }
    })
}

/// Reduces each row's terms in order, starting from `first`.
pub fn reduce_rows<T: Copy, I: Index>(a: Level<'_, T, I>, first: T, step: impl Fn(T, usize, T) -> T) -> Vec<T> {
    (0..a.count()).map(|i| a.entries(i).fold(first, |running, (j, value)| step(running, j, value))).collect()
}

pub fn spmv<T: Number, I: Index>(a: Level<'_, T, I>, x: &[T]) -> Vec<T> {
    reduce_rows(a, T::zero(), |total, j, value| total + value * x[j])
}

pub fn spmv_t(a: Level<'_, f64, u32>, x: &[f64], columns: usize) -> Vec<f64> {
    let mut y = vec![0.0; columns];
    for (i, x) in x.iter().enumerate() {
        a.entries(i).for_each(|(j, value)| y[j] += value * x);
    }
    y
}

fn elements(array: &Array2<f64>) -> &[f64] {
    array.as_slice().expect("it is row-major")
}

pub fn spmm(a: &Csr<f64>, v: &Array2<f64>) -> Array2<f64> {
    let width = v.ncols();
    let v = elements(v);
    let mut y = vec![0.0; a.shape()[0] * width];
    for (i, sums) in y.chunks_exact_mut(width).enumerate() {
        for (j, value) in rows(a).entries(i) {
            sums.iter_mut().zip(&v[j * width..][..width]).for_each(|(sum, x)| *sum += value * x);
        }
    }
    Array2::from_shape_vec((a.shape()[0], width), y).expect("it has that many")
}

pub fn sddmm(a: &Csr<f64>, u: &Array2<f64>, v: &Array2<f64>) -> Rows<f64> {
    let width = v.ncols();
    let u = elements(u);
    let v = elements(v);
    map(rows(a), |i, j, value| {
        Some(value * u[i * width..][..width].iter().zip(&v[j * width..][..width]).map(|(x, y)| x * y).sum::<f64>())
    })
}

/// Gustavson's product over a semiring, with each row sorted.
pub fn product(a: &Csr<f64>, b: &Csr<f64>, add: impl Fn(f64, f64) -> f64, mul: impl Fn(f64, f64) -> f64) -> Rows<f64> {
    let a = rows(a);
    let mut sums = vec![None; b.shape()[1]];
    let mut reached = Vec::new();
    let b = rows(b);
    Rows::build(a.count(), 0, |i, out| {
        for (k, x) in a.entries(i) {
            for (j, y) in b.entries(k) {
                reached.extend(sums[j].is_none().then_some(j));
                sums[j] = Some(sums[j].map_or(mul(x, y), |sum| add(sum, mul(x, y))));
            }
        }
        reached.sort_unstable();
        reached.drain(..).for_each(|j| out.push(j, sums[j].take()));
    })
}

/// For each entry of `a`, the dot product of two of its rows, if they have a column in common.
pub fn masked_product(a: &Csr<f64>) -> Rows<f64> {
    let a = rows(a);
    map(a, |i, j, _| {
        let (a_at, xs) = a.row(i);
        let (b_at, ys) = a.row(j);
        let mut total = None;
        union(a_at, b_at, |_, p, q| {
            if let (Some(p), Some(q)) = (p, q) {
                *total.get_or_insert(0.0) += xs[p] * ys[q];
            }
        });
        total
    })
}

pub fn mttkrp(a: &Csf3<f64>, u: &Array2<f64>, v: &Array2<f64>) -> Array2<f64> {
    let width = u.ncols();
    let u = elements(u);
    let v = elements(v);
    let mut y = vec![0.0; a.shape()[0] * width];
    let segment = |level: usize, parent: usize| {
        let segment = a.positions(level)[parent].get()..a.positions(level)[parent + 1].get();
        segment.map(move |position| (position, a.coordinates(level)[position].get()))
    };
    for (p, i) in segment(0, 0) {
        for (q, j) in segment(1, p) {
            for (k, value) in rows(a).entries(q) {
                let factors = u[j * width..][..width].iter().zip(&v[k * width..][..width]);
                y[i * width..][..width].iter_mut().zip(factors).for_each(|(sum, (u, v))| *sum += value * u * v);
            }
        }
    }
    Array2::from_shape_vec((a.shape()[0], width), y).expect("it has that many")
}

/// Scatters each entry to the windows that hold it.
pub fn conv2d(a: &Dcsr<f64>, f: &Array2<f64>) -> Dcsr<f64> {
    let shape = [a.shape()[0] + 1 - f.nrows(), a.shape()[1] + 1 - f.ncols()];
    let terms = a.iter().flat_map(|([i, j], x)| {
        f.indexed_iter().map(move |((p, q), y)| ([i.wrapping_sub(p), j.wrapping_sub(q)], x * y))
    });
    Dcsr::from_entries(shape, terms.filter(|&([i, j], _)| i < shape[0] && j < shape[1]))
        .expect("they are inside the shape")
}
