//! The textbook loops: safe Rust, with branches and `Vec::push`.

use sparse_runtime::prelude::*;

/// The three buffers of a CSR matrix, as they are built.
pub struct Rows<T> {
    positions: Vec<u32>,
    coordinates: Vec<u32>,
    values: Vec<T>,
}

impl<T> Rows<T> {
    fn build(rows: usize, mut write: impl FnMut(usize, &mut Self)) -> Self {
        let mut built = Self { positions: vec![0], coordinates: Vec::new(), values: Vec::new() };
        for i in 0..rows {
            write(i, &mut built);
            built.positions.push(built.values.len() as u32);
        }
        built
    }

    fn push(&mut self, j: u32, value: Option<T>) {
        if let Some(value) = value {
            self.coordinates.push(j);
            self.values.push(value);
        }
    }
}

impl<T: Element> PartialEq<Csr<T>> for Rows<T> {
    fn eq(&self, other: &Csr<T>) -> bool {
        self.positions == other.positions(1)
            && self.coordinates == other.coordinates(1)
            && self.values == other.values()
    }
}

fn row(a: &Csr<f64>, i: usize) -> (&[u32], &[f64]) {
    let segment = a.positions(1)[i] as usize..a.positions(1)[i + 1] as usize;
    (&a.coordinates(1)[segment.clone()], &a.values()[segment])
}

fn entries(a: &Csr<f64>, i: usize) -> impl Iterator<Item = (usize, f64)> {
    let (coordinates, values) = row(a, i);
    coordinates.iter().zip(values).map(|(&j, &x)| (j as usize, x))
}

pub fn map<T>(a: &Csr<f64>, body: impl Fn(usize, usize, f64) -> Option<T>) -> Rows<T> {
    Rows::build(a.shape()[0], |i, out| entries(a, i).for_each(|(j, x)| out.push(j as u32, body(i, j, x))))
}

pub fn merge<T>(a: &Csr<f64>, b: &Csr<f64>, body: impl Fn(Option<f64>, Option<f64>) -> Option<T>) -> Rows<T> {
    Rows::build(a.shape()[0], |i, out| {
        let ((a_at, xs), (b_at, ys), mut p, mut q) = (row(a, i), row(b, i), 0, 0);
        while p < xs.len() && q < ys.len() {
            if a_at[p] == b_at[q] {
                out.push(a_at[p], body(Some(xs[p]), Some(ys[q])));
                (p, q) = (p + 1, q + 1);
            } else if a_at[p] < b_at[q] {
                out.push(a_at[p], body(Some(xs[p]), None));
                p += 1;
            } else {
                out.push(b_at[q], body(None, Some(ys[q])));
                q += 1;
            }
        }
        (p..xs.len()).for_each(|p| out.push(a_at[p], body(Some(xs[p]), None)));
        (q..ys.len()).for_each(|q| out.push(b_at[q], body(None, Some(ys[q]))));
    })
}

pub fn fused(a: &Csr<f64>, b: &Csr<f64>, c: &Csr<f64>) -> Rows<bool> {
    Rows::build(a.shape()[0], |i, out| {
        let mut others = [a, b].map(|other| entries(other, i).peekable());
        for (j, z) in entries(c, i) {
            let [x, y] = others.each_mut().map(|other| {
                while other.next_if(|entry| entry.0 < j).is_some() {}
                other.next_if(|entry| entry.0 == j).map_or(0.0, |entry| entry.1)
            });
            out.push(j as u32, ((x + y) * z > 0.25).then_some(true));
        }
    })
}

pub fn spmv(a: &Csr<f64>, x: &[f64]) -> Vec<f64> {
    (0..a.shape()[0]).map(|i| entries(a, i).map(|(j, value)| value * x[j]).sum()).collect()
}

pub fn spmv_t(a: &Csr<f64>, x: &[f64]) -> Vec<f64> {
    let mut y = vec![0.0; a.shape()[1]];
    for (i, x) in x.iter().enumerate() {
        entries(a, i).for_each(|(j, value)| y[j] += value * x);
    }
    y
}

pub fn spmm(a: &Csr<f64>, v: &Array2<f64>) -> Array2<f64> {
    let mut y = Array2::zeros((a.shape()[0], v.ncols()));
    for (i, mut sums) in y.rows_mut().into_iter().enumerate() {
        entries(a, i).for_each(|(j, value)| sums.scaled_add(value, &v.row(j)));
    }
    y
}

/// Gustavson's product, with each row sorted.
pub fn spgemm(a: &Csr<f64>, b: &Csr<f64>) -> Rows<f64> {
    let (mut sums, mut reached) = (vec![None; b.shape()[1]], Vec::new());
    Rows::build(a.shape()[0], |i, out| {
        for (k, x) in entries(a, i) {
            for (j, y) in entries(b, k) {
                *sums[j].get_or_insert_with(|| {
                    reached.push(j);
                    0.0
                }) += x * y;
            }
        }
        reached.sort_unstable();
        reached.drain(..).for_each(|j| out.push(j as u32, sums[j].take()));
    })
}

pub fn mttkrp(a: &Csf3<f64>, u: &Array2<f64>, v: &Array2<f64>) -> Array2<f64> {
    let mut y = Array2::zeros((a.shape()[0], u.ncols()));
    let segment = |level: usize, parent: usize| {
        let segment = a.positions(level)[parent] as usize..a.positions(level)[parent + 1] as usize;
        segment.map(move |position| (position, a.coordinates(level)[position] as usize))
    };
    for (p, i) in segment(0, 0) {
        for (q, j) in segment(1, p) {
            for (r, k) in segment(2, q) {
                let (value, factors) = (a.values()[r], u.row(j).into_iter().zip(v.row(k)));
                y.row_mut(i).iter_mut().zip(factors).for_each(|(sum, (u, v))| *sum += value * u * v);
            }
        }
    }
    y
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
