use sparse_runtime::prelude::*;

#[sparse_kernel]
fn configured(x: &[f64]) -> Vec<f64> {
    |i| {
        let v = x[i];
        #[cfg(any())]
        let v = -v;
        v
    }
}

#[sparse_kernel]
fn configured_arm(x: &[i32]) -> Vec<i32> {
    |i| match x[i] {
        #[cfg(any())]
        0 => 1,
        other => other,
    }
}

#[sparse_kernel]
fn configured_reduction(x: &[f64], total: f64) -> Vec<f64> {
    #[cfg(any())]
    let total = sum(|k| x[k]);
    |i| x[i] / total
}

#[sparse_kernel]
fn configured_shadow(x: &[f64], total: f64) -> Vec<f64> {
    let total = total + sum(|k| x[k]);
    #[cfg(any())]
    let total = 1.0;
    |i| x[i] / total
}

#[sparse_kernel]
fn signed_index(x: &[f64]) -> Vec<f64> {
    |i: i64| if i - 2 < 0 { 0.0 } else { x[i] }
}

#[sparse_kernel]
fn wrong_result(x: &[f64]) -> f64 {
    sum(|k| -> f32 { x[k] }) as f64
}

#[sparse_kernel]
fn assignment_has_no_value(y: &mut [f64]) {
    |i| -> f64 { y[i] = 1.0 }
}

#[sparse_kernel]
fn not_an_option(x: &[f64]) -> Vec<f64> {
    |i| {
        let v: Option<f64> = x[i];
        v
    }
}

type Single = f32;

#[sparse_kernel]
fn another_alias(x: &[f64]) -> Vec<f64> {
    |i| x[i] as Single + x[i]
}

#[sparse_kernel]
fn turbofish(x: &SparseVec<f64>) -> SparseVec<f64> {
    |i| x.get(i).map::<f32, _>(|_| 0.1).map(|v| v as f64)
}

#[sparse_kernel]
fn qualified(x: &[f64]) -> f64 {
    sum(async |k| x[k])
}

fn main() {}
