use sparse_runtime::prelude::*;

macro_rules! mapped {
    (|$v:ident| $e:expr) => {
        #[sparse_kernel]
        fn map(x: &[f64]) -> Vec<f64> {
            |i| {
                let $v = x[i];
                let t = 10.0;
                $e + t
            }
        }
    };
}
mapped!(|t| t * t);

macro_rules! weighted {
    ($k:ident) => {
        #[sparse_kernel]
        fn weigh(a: &Csr<f64>, x: &[f64]) -> Vec<f64> {
            |$k| x[$k] * sum(|k| a[[$k, k]] * x[k])
        }
    };
}
weighted!(k);

macro_rules! scaled {
    ($by:ident) => {
        #[sparse_kernel]
        fn scale(x: &[f64], $by: f64) -> Vec<f64> {
            let t = 10.0;
            |i| x[i] * $by + t
        }
    };
}
scaled!(t);

#[allow(non_upper_case_globals)]
const unit: i32 = 1;

#[sparse_kernel]
fn a_constant_in_a_pattern(x: &[i32]) -> Vec<i32> {
    |i| match x[i] {
        unit => 10,
        _ => 0,
    }
}

fn main() {}
