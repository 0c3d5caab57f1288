use sparse_runtime::prelude::*;

#[sparse_kernel]
fn reassigned(x: &[f64], mut floor: f64) -> Vec<f64> {
    let mut floor = min(|k| x[k]);
    if floor < 2.0 {
        floor = 2.0;
    }
    |i| x[i] - floor
}

#[sparse_kernel]
fn formatted(x: &[f64], total: f64) -> Vec<f64> {
    let total = sum(|k| x[k]) + total;
    println!("{total:.2}");
    |i| x[i] / total
}

#[sparse_kernel]
fn operand_moves(mut x: &[f64]) -> Vec<f64> {
    let total = sum(|k| x[k]);
    x = &x[1..];
    |i| x[i] / total
}

#[sparse_kernel]
fn assigned_after_a_call(x: &[f64], mut t: f64) -> Vec<f64> {
    let total = sum(|k| f64::hypot(x[k], t));
    t += 1.0;
    |i| x[i] * t / total
}

#[allow(unused_macros)]
macro_rules! skip {
    ($x:ident) => {
        let $x = &$x[1..];
    };
}

#[sparse_kernel]
fn operand_is_shadowed(x: &[f64]) -> Vec<f64> {
    let total = sum(|k| x[k]);
    skip!(x);
    |i| x[i] / total
}

#[sparse_kernel]
fn shared_guard(a: &SparseVec<f64>, b: &SparseVec<f64>) -> SparseVec<f64> {
    |i| match (a.get(i), b.get(i)) {
        (Some(x), _) | (_, Some(x)) if x > 0.0 => Some(x),
        _ => None,
    }
}

#[sparse_kernel]
fn returns_from_an_argument(x: &[f64], t: Option<f64>) -> Vec<f64> {
    |i| 1.0 + f64::hypot(x[i], match t { Some(t) => t, None => return 0.0 })
}

#[sparse_kernel]
fn leaves_from_a_subscript(x: &[f64], by: &str) -> Result<Vec<f64>, Box<dyn std::error::Error>> {
    |i| x[i + str::parse::<usize>(by)?]
}

#[sparse_kernel]
fn maps_with_a_value(x: &SparseVec<f64>, f: fn(f64) -> f64) -> SparseVec<f64> {
    |i| {
        let f = x[i];
        x.get(i).map(f)
    }
}

fn main() {}
