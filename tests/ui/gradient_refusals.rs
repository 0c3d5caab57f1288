use sparse_runtime::prelude::*;

fn smooth(x: f64) -> f64 {
    x
}

#[sparse_kernel(gradient(target_back(x)))]
fn target(y: &mut [f64], x: &[f64]) -> f64 {
    |i| y[i] = x[i];
    sum(|i| y[i])
}

#[sparse_kernel(gradient(recurrence_back(b)))]
fn recurrence(x: &mut [f64], b: &[f64]) {
    for i in 1..b.len() {
        x[i] = x[i - 1] * b[i];
    }
}

#[sparse_kernel(gradient(complex_back(x)))]
fn complex(x: &[Complex<f64>]) -> f64 {
    sum(|i| x[i].norm())
}

#[sparse_kernel(gradient(integers_back(x)))]
fn integers(x: &[i32]) -> f64 {
    sum(|i| x[i] as f64)
}

#[sparse_kernel(gradient(call_back(x)))]
fn call(x: &[f64]) -> f64 {
    sum(|i| smooth(x[i]))
}

#[sparse_kernel(gradient(plain_back(x)))]
fn plain(x: &[f64]) -> f64 {
    let total: f64 = x.iter().sum();
    sum(|i| x[i] / total)
}

#[sparse_kernel(gradient(custom_back(x)))]
fn custom(x: &[f64]) -> f64 {
    reduce(0.0, |s, t| s + t, |i| x[i])
}

#[sparse_kernel(gradient(dropout_back(x)))]
fn dropout(x: &[f64], random: fn() -> f64) -> Vec<f64> {
    |i| x[i] * random()
}

#[sparse_kernel(gradient(misspelled_back(y)))]
fn misspelled(x: &[f64]) -> f64 {
    sum(|i| x[i])
}

#[sparse_kernel(gradient(x))]
fn unnamed(x: &[f64]) -> f64 {
    sum(|i| x[i])
}

#[sparse_kernel(gradient(mistaken_back(x)))]
fn mistaken(x: &[f64]) -> f64 {
    sum(|i| x[[i, i]])
}

#[sparse_kernel(gradient(early_back(s)))]
fn early(s: f64) -> f64 {
    if s < 1.0 {
        return 0.5 * s * s;
    }
    s - 0.5
}

#[sparse_kernel(gradient(deferred_back(s)))]
fn deferred(x: &[f64], s: f64) -> f64 {
    let c;
    c = s * 2.0;
    sum(|i| x[i] * c)
}

fn main() {}
