//! Calling a kernel that came from text.

use sparse_runtime::jit::{Argument, Kernel};
use sparse_runtime::ndarray::s;
use sparse_runtime::prelude::*;

fn matrix() -> Csr<f64> {
    Csr::from_dense(&array![[1.0, 0.0, 2.0], [0.0, 3.0, 0.0]])
}

#[track_caller]
fn type_error<R: std::fmt::Debug>(outcome: Result<R, Error>) -> String {
    let error = outcome.unwrap_err();
    assert!(matches!(error, Error::Type { .. }), "{error:?}");
    error.to_string()
}

#[test]
fn a_wrong_type_names_both() {
    let kernel = Kernel::compile("fn f(a: &Csr<f64>, t: f64) -> Csr<bool> { |i, j| a[[i, j]] > t }").unwrap();
    let a = matrix();
    let given = |argument: Argument<'_>| {
        type_error(kernel.call::<Csr<bool>>((argument, 1.0))).replace("`f` takes `a: &Csr<f64>`, but is given ", "")
    };
    assert_eq!(given((&Csr::<f32>::from_dense(&array![[1.0]])).into()), "`&Csr<f32>`");
    assert_eq!(given((&a.convert::<(Dense<1>, Compressed<0>), u32>()).into()), "`&Csc<f64>`");
    assert_eq!(given((&a.convert::<(Dense<0>, Compressed<1>), u64>()).into()), "`&Csr<f64, u64>`");
    assert_eq!(given((&a.convert::<(Dense<0>, Loose<1>), u32>()).into()), "`&Tensor<f64, (Dense<0>, Loose<1>)>`");
    assert_eq!(given((&Bsr::<f64, 2, 3>::from_dense(&a.to_dense())).into()), "`&Bsr<f64, 2, 3>`");
    assert_eq!(given((&Filled::new(a.clone(), 1.0)).into()), "`&Filled<Csr<f64>>`");
    assert_eq!(given((&mut a.clone()).into()), "`&mut Csr<f64>`");
    assert_eq!(given(a.view().into()), "`CsrView<f64>`");
    assert_eq!(given((&a.to_dense()).into()), "`&Array2<f64>`");
    assert_eq!(type_error(kernel.call::<Csr<bool>>((&a, 1))), "`f` takes `t: f64`, but is given `i32`");
    assert_eq!(type_error(kernel.call::<Csr<f64>>((&a, 1.0))), "`f` gives `Csr<bool>`, but is asked for `Csr<f64>`");
    assert_eq!(type_error(kernel.call::<()>((&a, 1.0))), "`f` gives `Csr<bool>`, but is asked for `()`");
    assert_eq!(
        type_error(kernel.call::<Csr<bool>>((&a,))),
        "`fn f(a: &Csr<f64>, t: f64) -> Csr<bool>` is called with the wrong number of arguments: `(&Csr<f64>)`"
    );
}

#[test]
fn the_signature_can_be_asked_for() {
    let kernel = Kernel::compile(
        "#[sparse_kernel(serial)]
        /// Scales a product.
        pub fn step(y: &mut [f32], #[format(Coo<f32, u16>)] a: &Graph, x: ArrayView1<f32>, by: f32) -> Result<(), Error> {
            |i| y[i] += by * sum(|j| a[[i, j]] * x[j])
        }",
    )
    .unwrap();
    let signature = kernel.signature();
    assert_eq!(signature.to_string(), "fn step(y: &mut [f32], a: &Coo<f32, u16>, x: &Array1<f32>, by: f32)");
    let each = signature.parameters().iter().map(|(name, ty)| (name.as_str(), ty.element(), ty.rank(), ty.is_target()));
    assert_eq!(
        Vec::from_iter(each),
        [("y", "f32", 1, true), ("a", "f32", 2, false), ("x", "f32", 1, false), ("by", "f32", 0, false)]
    );
    assert_eq!((signature.name(), signature.result().element()), ("step", "()"));
}

#[test]
fn arrays_of_any_strides_and_every_way_to_pass_them() {
    let kernel = Kernel::compile(
        "fn f(y: &mut Array1<f64>, a: &Csr<f64>, x: &Array1<f64>) { |j| y[j] += sum(|i| a[[i, j]] * x[i]) }",
    )
    .unwrap();
    let a = matrix();
    let x = array![10.0, -1.0, 1.0];
    let mut y = Array1::<f64>::zeros(6);
    kernel.call::<()>((y.slice_mut(s![..3]), &a, x.slice(s![..2]))).unwrap();
    kernel.call::<()>((&mut y.slice_mut(s![3..;-1]), &a, &x.slice(s![..;-2]))).unwrap();
    assert_eq!(y, array![10.0, -3.0, 20.0, 2.0, 30.0, 1.0]);

    let dot = Kernel::compile("fn dot(x: &[i8], y: &Vec<i8>) -> i8 { sum(|i| x[i] * y[i]) }").unwrap();
    assert_eq!(dot.call::<i8>((&vec![1_i8, 2], &[3_i8, 4])).unwrap(), 11);
    assert_eq!(dot.call::<i8>(vec![&[5_i8][..]; 2]).unwrap(), 25);
}

#[test]
fn extents_and_shifts_are_exact_arithmetic() {
    let kernel = Kernel::compile(
        "#[sparse_kernel(extent(i = (x.shape()[0] - cut as usize) / step))]
        fn f(x: &[i32], cut: u8, step: i64) -> Vec<i32> { |i| x.get(i + step * step - x.len()).unwrap_or(-1) }",
    )
    .unwrap();
    let call = |cut: u8, step: i64| kernel.call::<Vec<i32>>((&[1, 2, 3, 4, 5, 6], cut, step));
    assert_eq!(call(0, 2).unwrap(), [-1, -1, 1]);
    assert_eq!(call(9, 1).unwrap_err().to_string(), "in `f`, the extent `(x.shape()[0]-cut as usize)/step` is -3");
    assert!(matches!(call(0, 0), Err(Error::DivisionByZero { .. })));
    assert!(matches!(call(0, i64::MAX), Err(Error::TooLarge { .. })));
}

#[test]
fn the_constants_of_the_element_types() {
    let value =
        |text: &str| Kernel::compile(&format!("fn f() -> f64 {{ ({text}) as f64 }}")).unwrap().call::<f64>(()).unwrap();
    assert_eq!(value("f32::EPSILON"), f32::EPSILON.into());
    assert_eq!(value("std::f32::consts::PI"), std::f32::consts::PI.into());
    assert_eq!(value("f64::MIN"), f64::MIN);
    assert_eq!(value("f16::MAX"), 65504.0);
    assert_eq!(value("bf16::PI"), bf16::PI.into());
    assert_eq!(value("i16::MIN"), -32768.0);
    assert_eq!(value("usize::MAX - usize::MIN"), usize::MAX as f64);
    assert_eq!(value("u8::BITS + 1.5_f32.to_bits()"), (8 + 1.5_f32.to_bits()).into());
}

#[test]
fn one_kernel_serves_many_threads_and_is_dropped_on_another() {
    let kernel =
        Kernel::compile("fn f(a: &Csr<i64>, by: i64) -> Csr<i64> { |i, j| a[[i, j]] * by + a[[j, i]] }").unwrap();
    let a =
        Csr::<i64>::from_entries([100_000; 2], (0..100_000).flat_map(|k| [([k, k], 1), ([k, 99_999 - k], 2)])).unwrap();
    std::thread::scope(|scope| {
        for by in 0..4_i64 {
            let kernel = &kernel;
            let a = &a;
            scope.spawn(move || {
                let doubled: Csr<i64> = kernel.call((a, by)).unwrap();
                assert!(doubled.iter().eq(a.iter().map(|(at, x)| (at, x * (by + 1)))));
            });
        }
    });
    std::thread::spawn(move || drop(kernel)).join().unwrap();
}

#[test]
fn a_temporary_may_have_more_dimensions_than_a_tensor() {
    let kernel = Kernel::compile(
        "fn f(a: &Csf4<i32>, b: &Csf4<i32>) -> i32 {
            sum(|i, j, k, l, m, n, o| sum(|p| a[[p, i, j, k]] * b[[p, l, m, n]] * a[[p, o, j, k]]).abs())
        }",
    )
    .unwrap();
    let a = Csf4::<i32>::from_entries([2; 4], [([0, 1, 0, 1], 2), ([1, 1, 0, 1], -3)]).unwrap();
    let b = Csf4::<i32>::from_entries([2; 4], [([0, 0, 0, 0], 5), ([1, 0, 0, 0], -7), ([1, 1, 1, 1], 1)]).unwrap();
    assert_eq!(kernel.call::<i32>((&a, &b)).unwrap(), (4 * 5 - 9 * 7_i32).abs() + 9);
}
