//! `#[sparse_kernel(llvm)]`, where rustc knows more than the text says.
#![forbid(unsafe_code)]

use sparse_runtime::prelude::*;
use std::marker::PhantomData;

#[test]
fn aliases_constants_and_fields_are_those_of_rust() {
    type Weight = f32;
    type Index = u16;
    const SHIFT: i8 = -1;
    const STEP: u8 = 3;
    struct Layer {
        gain: Weight,
    }
    impl Layer {
        #[sparse_kernel(llvm, extent(i = x.shape()[0].pow(2) / 8))]
        fn apply(&self, x: &SparseVec<Weight, Index>) -> SparseVec<Weight, Index> {
            |i| Some(x.get(i + SHIFT)? * self.gain + STEP as Weight)
        }
    }
    let x = SparseVec::from_dense(&array![1.0, 0.0, 2.0, 0.0, 4.0, 5.0]);
    assert_eq!(Layer { gain: 0.5 }.apply(&x).to_dense(), array![0.0, 3.5, 0.0, 4.0]);
}

#[test]
fn an_alias_may_stand_only_in_a_cast() {
    type Narrow = f32;
    #[sparse_kernel(llvm)]
    fn rounded(x: &[f64]) -> Vec<f64> {
        let narrow = |i| x[i] as Narrow;
        |i| narrow[i] as f64
    }
    assert_eq!(rounded(&[1.5, 0.1]), [1.5, 0.1_f32.into()]);
}

#[test]
fn plain_rust_runs_before_the_loops() {
    #[sparse_kernel(llvm)]
    fn shares(x: &[f64]) -> Result<Vec<f64>, Error> {
        if x.is_empty() {
            return Ok(vec![f64::NAN]);
        }
        let n = x.len() as f64;
        let mean = sum(|i| x[i] / n);
        let n = 2.0 * n;
        |i| (x[i] - mean) / n
    }
    assert_eq!(shares(&[1.0, 3.0]).unwrap(), [-0.25, 0.25]);
    assert!(shares(&[]).unwrap()[0].is_nan());
}

#[test]
fn each_type_of_a_generic_impl_gets_code_of_its_own() {
    struct Of<T>(PhantomData<T>);
    impl<T: Number> Of<T> {
        #[sparse_kernel(llvm)]
        fn total(x: &[T]) -> T {
            sum(|i| x[i])
        }
    }
    for _ in 0..2 {
        assert_eq!((Of::total(&[200_u8, 100]), Of::total(&[0.5, 0.25]), Of::total(&[-1_i64])), (44, 0.75, -1));
    }
}

#[test]
fn an_expression_from_a_macro_keeps_its_grouping() {
    macro_rules! doubled {
        ($t:ty, $x:ident, $i:ident, $term:expr) => {{
            #[sparse_kernel(llvm, crate = ::sparse_runtime)]
            fn kernel($x: &[$t]) -> Vec<$t> {
                |$i| $term * 2.0 * $crate::attribute::ONE
            }
            kernel
        }};
    }
    assert_eq!(doubled!(Complex<f64>, x, i, x[i] + 1.0)(&[Complex::new(1.0, 3.0)]), [Complex::new(4.0, 6.0)]);
}

pub const ONE: Complex<f64> = Complex::new(1.0, 0.0);

#[test]
#[should_panic(expected = "`halves` divides an integer by zero")]
fn without_a_result_type_a_failure_panics() {
    #[sparse_kernel(llvm)]
    fn halves(x: &[i32], by: i32) -> Vec<i32> {
        |i| x[i] / by
    }
    halves(&[1], 0);
}
