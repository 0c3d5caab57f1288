use sparse_runtime::prelude::*;

#[sparse_kernel]
fn too_few_results(x: &[f64]) -> (f64, f64) {
    sum(|i| x[i])
}

#[sparse_kernel]
fn nested_results(x: &[f64]) -> (f64, (f64, f64)) {
    (sum(|i| x[i]), (1.0, 2.0))
}

#[sparse_kernel]
fn too_many_results(x: &[u8]) -> (u8, u8, u8, u8, u8, u8, u8, u8, u8, u8, u8, u8, u8) {
    (x[0], 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12)
}

#[sparse_kernel]
fn no_target(x: &[f64]) -> f64 {
    |i| x[i] += 1.0;
    sum(|i| x[i])
}

#[sparse_kernel]
fn plain_rust_after_a_write(x: &mut [f64]) -> f64 {
    |i| x[i] += 1.0;
    println!("halfway");
    sum(|i| x[i])
}

#[sparse_kernel]
fn a_call_after_a_write(x: &mut [f64]) -> f64 {
    |i| x[i] += 1.0;
    let first = x.first().copied().unwrap_or(0.0);
    sum(|i| x[i] * first)
}

#[sparse_kernel]
fn a_recurrence_as_a_closure(x: &mut [f64], a: &Csr<f64>) {
    |i| x[i] -= sum(|j| a[[i, j]] * x[j])
}

#[sparse_kernel]
fn a_local_hides_a_parameter(x: &[f64]) -> f64 {
    let x = |i| x[i] * 2.0;
    sum(|i| x[i])
}

#[sparse_kernel]
fn a_local_is_a_view(a: &Csr<f64>) -> f64 {
    let t: CsrView<f64> = |i, j| a[[i, j]];
    sum(|i, j| t[[i, j]])
}

#[sparse_kernel]
fn a_local_has_no_index(x: &[f64]) -> Vec<f64> {
    let t = || x[0];
    |i| x[i] * t[0]
}

#[sparse_kernel]
fn a_local_of_another_element(x: &[f32]) -> Vec<f64> {
    let t: Vec<f32> = |i| x[i];
    t
}

#[sparse_kernel]
fn a_local_of_another_rank(x: &[f64]) -> (Csr<f64>, f64) {
    let t: Vec<f64> = |i| x[i];
    (t, 1.0)
}

#[sparse_kernel]
fn a_local_fills_up(a: &Csr<f64>) -> f64 {
    let t: Csr<f64> = |i, j| a[[i, j]] + 1.0;
    sum(|i, j| t[[i, j]])
}

#[sparse_kernel]
fn an_operand_with_no_type(x: &[f64]) -> Vec<f64> {
    let twice = Vec::from_iter(x.iter().map(|x| 2.0 * x));
    |i| x[i] + twice[i]
}

#[sparse_kernel]
fn a_scatter_assigns(y: &mut [f64], to: &[usize], x: &[f64]) {
    |e| y[to[e]] = x[e]
}

#[sparse_kernel]
fn a_scatter_reads_its_target(y: &mut [f64], to: &[usize]) {
    |e| y[to[e]] += y[e]
}

#[sparse_kernel]
fn a_scatter_of_floats_by_bits(y: &mut [f64], to: &[usize], x: &[f64]) {
    |e| y[to[e]] |= x[e]
}

#[sparse_kernel]
fn a_sparse_subscript_reduces(a: &SparseVec<f64>, b: &Csr<usize>) -> Vec<f64> {
    |i| a[sum(|j| b[[i, j]])]
}

#[sparse_kernel]
fn a_quotient_has_no_range(a: &SparseVec<f64>, m: usize) -> SparseVec<f64> {
    |i| a[i / m]
}

#[sparse_kernel]
fn a_macro_follows_a_write(y: &mut [f64]) {
    |i| y[i] += 1.0;
    println!("done");
}

#[sparse_kernel]
fn results_are_wrapped(x: &[f64]) -> Result<(f64, f64), Error> {
    Ok((sum(|i| x[i]), max(|i| x[i])))
}

#[sparse_kernel]
fn an_option_is_assigned_inside_an_if(y: &mut SparseVec<f64>, x: &SparseVec<f64>) {
    |i| if i > 2 { y[i] = x.get(i) };
}

#[sparse_kernel]
fn top_in_a_step(x: &[f64]) -> Vec<f64> {
    |i| reduce(0.0, |a, b| a + b + top(1, i, 1.0).unwrap_or(0.0), |j| x[j]) + x[i]
}

#[sparse_kernel]
fn top_of_a_varying_count(a: &Csr<f64>) -> Csr<f64> {
    |i, j| top(i, j, a[[i, j]])
}

#[sparse_kernel]
fn top_of_complex_numbers(a: &Csr<Complex<f64>>) -> Csr<Complex<f64>> {
    |i, j| top(2, j, a[[i, j]])
}

#[sparse_kernel]
fn single_times_double(x: &[f32], y: &[f64]) -> Vec<f64> {
    |i| x[i] * y[i]
}

fn main() {}
