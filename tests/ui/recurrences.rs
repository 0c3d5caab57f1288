use sparse_runtime::prelude::*;

// It is refused before the type is looked up, so it reads the same with and without the feature.
struct Gpu<X>(X);

#[sparse_kernel]
fn not_a_range(x: &mut [f64], order: &[usize]) {
    for &i in order {
        x[i] += 1.0;
    }
}

#[sparse_kernel]
fn labelled(x: &mut [f64]) {
    'outer: for i in 0..x.len() {
        x[i] += 1.0;
    }
}

#[sparse_kernel]
fn left_early(x: &mut [f64]) {
    for i in 0..x.len() {
        x[i] += 1.0;
        break;
    }
}

#[sparse_kernel]
fn a_while_loop(x: &mut [f64]) {
    while x[0] > 1.0 {
        |i| x[i] /= 2.0;
    }
}

#[sparse_kernel]
fn prints(x: &mut [f64]) {
    for i in 0..x.len() {
        x[i] += 1.0;
        println!("{i}");
    }
}

#[sparse_kernel]
fn a_running_total(y: &mut [f64], x: &[f64]) {
    let mut total = 0.0;
    for i in 0..x.len() {
        total += x[i];
        y[i] = total;
    }
}

#[sparse_kernel]
fn gains_an_entry(a: &mut Csr<f64>) {
    for i in 0..a.shape()[0] {
        a[[i, i]] = 1.0;
    }
}

#[sparse_kernel]
fn a_row_gains_entries(a: &mut Csr<f64>) {
    for i in 1..a.shape()[0] {
        |j| a[[i, j]] -= a[[i - 1, j]];
    }
}

#[sparse_kernel]
fn loses_an_entry(a: &mut Csr<f64>) {
    for i in 0..a.shape()[0] {
        |j| a[[i, j]] = a.get([i, j]).filter(|&x| x > 0.0);
    }
}

#[sparse_kernel]
fn one_row_gains_entries(a: &mut Csr<f64>, x: &[f64]) {
    |j| a[[0, j]] = x[j]
}

#[sparse_kernel]
fn scatters_into_a_sparse_target(a: &mut SparseVec<f64>, to: &Array2<usize>) {
    for i in 0..to.shape()[0] {
        |e| a[to[[i, e]]] += 1.0;
    }
}

#[sparse_kernel]
fn a_closure_reads_along_its_target(x: &mut Array2<f64>) {
    for i in 0..x.shape()[0] {
        |j| x[[i, j]] += x[[j, i]];
    }
}

#[sparse_kernel]
fn a_loop_assigns_to_no_place(x: &mut [f64]) {
    for i in 1..x.len() {
        x.swap(i - 1, i);
    }
}

#[sparse_kernel]
fn a_scalar_is_no_target(x: &mut [f64], total: &mut f64) {
    for i in 0..x.len() {
        x[i] += 1.0;
        *total += x[i];
    }
}

#[sparse_kernel]
fn a_local_tensor_is_changed(b: &[f64]) -> Vec<f64> {
    let mut x = |i| b[i];
    for i in 1..b.len() {
        x[i] += x[i - 1];
    }
    x
}

#[sparse_kernel]
fn on_a_device(x: &mut Gpu<Vec<f32>>) {
    for i in 1..x.len() {
        x[i] += x[i - 1];
    }
}

fn main() {}
