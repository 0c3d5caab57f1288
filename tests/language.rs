//! How kernels sit in a Rust program: spellings, options, generics, names and calls.
#![forbid(unsafe_code)]

use sparse_runtime::ndarray::{Axis, Slice};
use sparse_runtime::prelude::*;

fn matrix() -> Csr<f64> {
    Csr::from_dense(&array![[1., 0., -2.], [0., 4., 0.]])
}

#[test]
fn aliases_name_their_format() {
    type Graph = Csr<f64>;
    type Weight = f64;
    #[sparse_kernel(returns = Csr<f64>)]
    fn doubled(#[format(Csr<f64>)] a: &Graph) -> Graph {
        |i, j| a[[i, j]] * 2.0
    }
    #[sparse_kernel]
    fn total(a: &Csr<Weight>, by: Weight) -> Weight {
        sum(|i, j| a[[i, j]] * by)
    }
    assert_eq!(doubled(&matrix()).values(), [2., -4., 8.]);
    assert_eq!(total(&matrix(), 3.), 9.);
}

#[test]
fn the_runtime_may_go_by_another_name() {
    mod renamed {
        pub use sparse_runtime as tensors;
    }
    #[sparse_kernel(crate = renamed::tensors, explain)]
    fn negated(a: &Csr<f64>) -> Csr<f64> {
        |i, j| -a[[i, j]]
    }
    assert_eq!(negated(&matrix()).values(), [-1., 2., -4.]);
}

#[test]
fn methods_read_their_own_fields() {
    struct Layer {
        scale: f64,
    }
    impl Layer {
        /// Documentation and attributes carry over.
        #[sparse_kernel]
        #[must_use]
        pub fn apply(&self, a: &Csr<f64>) -> Csr<f64> {
            |i, j| (a[[i, j]] * self.scale).max(Self::FLOOR)
        }
        const FLOOR: f64 = 0.0;
    }
    assert_eq!(Layer { scale: 2. }.apply(&matrix()).values(), [2., 0., 8.]);
}

#[test]
fn the_users_names_cannot_collide_with_the_expansions() {
    #[allow(dead_code)]
    struct Ok;
    #[allow(dead_code)]
    type Result = ();
    #[sparse_runtime::sparse_kernel]
    fn scaled(__tensor0: &Csr<f64>, __tuned: f64, r#in: &[f64]) -> Vec<f64> {
        let __outcome = __tuned + 1.0;
        |__var0| sum(|r#for| __tensor0[[__var0, r#for]] * r#in[r#for]) * __outcome
    }
    assert_eq!(scaled(&matrix(), 1., &[1.; 3]), [-2., 8.]);
}

#[test]
fn views_of_any_strides_are_operands_and_targets() {
    #[sparse_kernel]
    fn accumulate(y: ArrayViewMut2<f64>, a: &Csr<f64>, x: ArrayView1<f64>) {
        |i, j| y[[i, j]] += a[[i, j]] * x[j]
    }
    let mut y = Array2::ones((3, 2));
    let x = array![30., 0., 20., 0., 10.];
    accumulate(y.view_mut().reversed_axes(), &matrix(), x.slice_axis(Axis(0), Slice::new(0, None, -2)));
    assert_eq!(y, array![[11., 1.], [1., 81.], [-59., 1.]]);
}

#[test]
fn a_closure_can_be_a_parameter() {
    #[sparse_runtime::sparse_kernel]
    fn mapped<F: Fn(f64) -> f64 + Sync>(a: &Csr<f64>, f: F) -> Result<Csr<f64>, Error> {
        |i, j| f(a[[i, j]])
    }
    assert_eq!(mapped(&matrix(), |x| x * x).unwrap().values(), [1., 4., 16.]);
    assert!(matches!(mapped(&matrix(), f64::cos), Err(Error::Densifies { .. })));
}

#[test]
fn a_serial_kernel_may_call_what_is_not_sync() {
    #[sparse_runtime::sparse_kernel(serial)]
    fn logged(a: &Csr<f64>, last: &std::cell::Cell<f64>) -> Csr<f64> {
        |i, j| a.get([i, j]).map(|x| last.replace(x))
    }
    assert_eq!(logged(&matrix(), &7.0.into()).values(), [7., 1., -2.]);
}

#[test]
fn a_branch_not_taken_makes_no_call() {
    fn checked_root(x: f64) -> f64 {
        assert!(x > 0.0);
        x.sqrt()
    }
    #[sparse_runtime::sparse_kernel]
    fn roots(a: &Csr<f64>) -> Csr<f64> {
        |i, j| if a[[i, j]] > 0.0 && checked_root(a[[i, j]]) > 1.0 { checked_root(a[[i, j]]) } else { 0.0 }
    }
    assert_eq!(Vec::from_iter(&roots(&matrix())), [([1, 1], 2.)]);
}

#[test]
fn one_kernel_serves_every_element_and_index_type() {
    #[sparse_runtime::sparse_kernel]
    fn product<T: Number, I: IndexType>(a: &Csr<T, I>, b: &Csr<T, I>) -> Csr<T, I> {
        |i, j| sum(|k| a[[i, k]] * b[[j, k]]) * 2 + a[[i, j]]
    }
    fn check<T: Number, I: IndexType>(of: fn(u8) -> T) {
        let a = Csr::<T, I>::from_dense(&array![[1, 2], [0, 3]].mapv(of));
        assert_eq!(product(&a, &a).to_dense(), array![[11, 14], [12, 21]].mapv(of));
    }
    check::<u8, u16>(u8::from);
    check::<i64, u64>(i64::from);
    check::<f16, u32>(f16::from);
    check::<Complex<f32>, usize>(|x| f32::from(x).into());
}

#[test]
fn a_strict_sum_is_the_plain_loop_bit_for_bit() {
    #[sparse_kernel(strict)]
    fn dot(a: &SparseVec<f32>, x: &[f32]) -> f32 {
        sum(|i| a[i] * x[i])
    }
    let x = Vec::from_iter((0..300_000).map(|i| (i as f32).sin()));
    let a = SparseVec::from_entries([x.len()], (0..x.len()).step_by(2).map(|i| ([i], 1. / (i + 1) as f32))).unwrap();
    assert_eq!(dot(&a, &x).to_bits(), a.iter().fold(0., |sum, ([i], value)| sum + value * x[i]).to_bits());
}

#[test]
fn a_union_of_eight_operands() {
    type V = SparseVec<i32>;
    #[allow(clippy::too_many_arguments)]
    #[sparse_kernel]
    fn eight(
        a: &SparseVec<i32>,
        b: &SparseVec<i32>,
        c: &SparseVec<i32>,
        d: &SparseVec<i32>,
        e: &SparseVec<i32>,
        f: &SparseVec<i32>,
        g: &SparseVec<i32>,
        h: &SparseVec<i32>,
    ) -> SparseVec<i32> {
        |i| a[i] + b[i] + c[i] + d[i] + e[i] + f[i] + g[i] + h[i]
    }
    let all =
        [2, 3, 5, 7, 11, 13, 17, 19].map(|p| Array1::from_shape_fn(400, |i| if i % p == 0 { p as i32 } else { 0 }));
    let [a, b, c, d, e, f, g, h] = &all.each_ref().map(|x| V::from_dense(x));
    assert_eq!(eight(a, b, c, d, e, f, g, h), V::from_dense(&all.iter().fold(Array1::zeros(400), |sum, x| sum + x)));
}

#[test]
fn a_shape_error_names_both_operands_and_changes_nothing() {
    #[sparse_kernel]
    fn add(y: &mut Csr<f64>, other: &Csc<f64>) -> Result<(), Error> {
        |i, j| y[[i, j]] += other[[i, j]]
    }
    let mut y = matrix();
    let message = add(&mut y, &matrix().transpose()).unwrap_err().to_string();
    for part in ["`add`", "`y`", "[2, 3]", "`other`", "[3, 2]"] {
        assert!(message.contains(part), "{message}");
    }
    assert_eq!(y, matrix());
}

#[test]
#[should_panic(expected = "`halved` divides an integer by zero")]
fn without_result_a_failure_panics_with_the_same_message() {
    #[sparse_kernel]
    fn halved(x: &[i32], by: i32) -> Vec<i32> {
        |i| x[i] / by
    }
    halved(&[1], 0);
}

#[test]
fn an_ordinary_closure_is_still_ordinary() {
    #[sparse_runtime::sparse_kernel]
    fn scaled(x: &[f64], by: f64) -> Vec<f64> {
        let scale = |v: f64| v * by;
        |i| scale(x[i])
    }
    assert_eq!(scaled(&[1.0, 2.0], 3.0), [3.0, 6.0]);
}

#[test]
fn tensors_from_fields_and_calls() {
    struct Operator {
        matrix: Csr<f64>,
    }
    impl Operator {
        #[sparse_runtime::sparse_kernel]
        fn apply(&self, x: &[f64]) -> Vec<f64> {
            let a: &Csr<f64> = &self.matrix;
            let shift: Vec<f64> = vec![10.0; x.len()];
            |i| sum(|j| a[[i, j]] * x[j]) + shift[i]
        }
    }
    assert_eq!(
        Operator { matrix: Csr::from_dense(&array![[2.0, 0.0, 4.0], [1.0, 4.0, 0.0], [0.0, 2.0, 8.0]]) }
            .apply(&[1.0; 3]),
        [16.0, 15.0, 20.0]
    );
}
