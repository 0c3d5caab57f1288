use sparse_runtime::prelude::*;

#[sparse_kernel]
fn looping(a: &SparseVec<f64>) -> Vec<f64> {
    |i| loop {
        break a[i];
    }
}

#[sparse_kernel]
fn returning(a: &SparseVec<f64>) -> Vec<f64> {
    |i| {
        return a[i];
    }
}

#[sparse_kernel]
fn statement(a: &SparseVec<f64>) -> Vec<f64> {
    |i| {
        println!("{i}");
        a[i]
    }
}

#[sparse_kernel]
fn no_else(a: &SparseVec<f64>) -> Vec<f64> {
    |i| {
        if a[i] > 0.0 {
            a[i]
        }
    }
}

#[sparse_kernel]
fn whole_tensor(a: &SparseVec<f64>) -> Vec<f64> {
    |i| a[i] * a
}

#[sparse_kernel]
fn rebinding(a: &SparseVec<f64>) -> Vec<f64> {
    let a = a.clone();
    |i| a[i]
}

#[sparse_kernel]
async fn waiting(a: &SparseVec<f64>) -> Vec<f64> {
    |i| a[i]
}

#[sparse_kernel]
struct NotAFunction;

fn main() {}
