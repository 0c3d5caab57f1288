//! A kernel's text means what it means in Rust: its scopes, its annotations, and the fragments of a macro.

use sparse_runtime::prelude::*;

const X: [f64; 3] = [1., 2., 3.];

#[test]
fn a_reduction_before_the_closure_sees_the_names_of_its_own_line() {
    #[sparse_runtime::sparse_kernel]
    fn shadowed(x: &[f64], t: f64) -> Vec<f64> {
        let s = sum(|k| x[k] * t);
        let t = 100.0;
        |i| x[i] * t + s
    }
    #[sparse_runtime::sparse_kernel]
    fn assigned(x: &[f64], mut by: usize) -> Vec<f64> {
        let scale = |v: f64| v * 10.0;
        let first = sum(|k| scale(x[k]) + x.get(k + by).unwrap_or(0.0));
        by += 1;
        let scale = |v: f64| -v;
        |i| first + scale(x[i]) + x.get(i + by).unwrap_or(0.0)
    }
    assert_eq!(shadowed(&X, 1.), [106., 206., 306.]);
    assert_eq!(assigned(&X, 1), [67., 63., 62.]);
}

#[test]
fn a_reduction_before_the_closure_may_shadow_a_parameter() {
    #[sparse_kernel]
    fn centred(x: &[f64], t: f64) -> Vec<f64> {
        let t = sum(|k| x[k] * t);
        let t = t + 1.0;
        |i| x[i] - t
    }
    assert_eq!(centred(&X, 2.), [-12., -11., -10.]);
}

#[test]
fn a_statement_may_bind_a_reductions_name_for_itself() {
    #[sparse_runtime::sparse_kernel]
    fn shares(x: &[f64]) -> Vec<f64> {
        let total = sum(|k| x[k]);
        assert!(x.iter().all(|total| *total > 0.0));
        |i| x[i] / total
    }
    assert_eq!(shares(&[1., 3.]), [0.25, 0.75]);
}

#[test]
#[deny(unused_parens, non_snake_case)]
fn the_expansion_gives_no_lint_a_cause() {
    macro_rules! choosing {
        ($pattern:pat) => {
            #[sparse_runtime::sparse_kernel]
            fn choose(x: &[f64], mode: u8) -> Vec<f64> {
                let scale = match mode {
                    $pattern => 2.0,
                    _ => 1.0,
                };
                |i| {
                    #[allow(non_snake_case)]
                    let sigmaX = x[i];
                    sigmaX * scale
                }
            }
        };
    }
    choosing!(1 | 3);
    assert_eq!(choose(&X, 3), [2., 4., 6.]);
}

#[test]
fn an_extent_sees_the_parameters() {
    #[sparse_runtime::sparse_kernel(extent(i = n))]
    fn reversed(x: &[f64], n: usize) -> Vec<f64> {
        let n = n - 1;
        |i| x[n - i]
    }
    #[sparse_runtime::sparse_kernel(extent(i = n))]
    fn counted_down(mut n: usize) -> Vec<usize> {
        n += 10;
        |i| n - i
    }
    #[sparse_runtime::sparse_kernel(extent(i = x.len() - 1))]
    fn guarded(x: &[f64]) -> Vec<f64> {
        if x.is_empty() {
            return Vec::new();
        }
        |i| x[i + 1] - x[i]
    }
    #[sparse_runtime::sparse_kernel(extent(k = y.len() - 1))]
    fn guarded_target(mut y: ArrayViewMut1<f64>, x: &[f64]) {
        if y.is_empty() {
            return;
        }
        |i| y[i] = sum(|k| x[k + 1])
    }
    guarded_target(Array1::zeros(0).view_mut(), &[]);
    assert_eq!(reversed(&X, 3), [3., 2., 1.]);
    assert_eq!(counted_down(2), [12, 11]);
    assert_eq!((guarded(&X), guarded(&[])), (vec![1., 1.], vec![]));
}

#[test]
fn a_raw_name_is_the_plain_one() {
    #[sparse_kernel]
    fn raw(x: &[f64], t: f64) -> Vec<f64> {
        |i| {
            let r#t = x[r#i] * t;
            t + 1.0
        }
    }
    assert_eq!(raw(&X, 2.), [3., 5., 7.]);
}

#[test]
fn a_parameter_may_be_a_pattern() {
    #[sparse_runtime::sparse_kernel]
    fn scaled_tail(x: &[f64], (from, scale): (usize, f64)) -> Vec<f64> {
        |i| x[from + i] * scale
    }
    assert_eq!(scaled_tail(&X, (1, 2.)), [4., 6.]);
}

#[test]
fn a_function_of_the_users_hides_a_reduction_and_a_number_does_not() {
    #[sparse_runtime::sparse_kernel]
    fn passed(x: &[f64], sum: fn(fn(usize) -> f64) -> f64) -> Vec<f64> {
        |i| x[i] + sum(|k| k as f64)
    }
    #[sparse_kernel]
    fn capped(x: &[f64], max: f64) -> f64 {
        let top = max(|k| x[k]);
        top.min(max)
    }
    #[sparse_runtime::sparse_kernel]
    fn declared(x: &[f64]) -> Vec<f64> {
        fn sum(term: impl Fn(usize) -> f64) -> f64 {
            term(0)
        }
        |i| x[i] + sum(|k| x[k])
    }
    assert_eq!(declared(&X), [2., 3., 4.]);
    assert_eq!(passed(&X, |f| f(10)), [11., 12., 13.]);
    assert_eq!((capped(&X, 2.5), capped(&X, 9.)), (2.5, 3.));
}

#[test]
fn the_result_type_of_a_closure_holds() {
    #[sparse_kernel]
    fn total(x: &[bool]) -> f64 {
        sum(|k| -> i64 {
            if x[k] { 2_000_000_000 } else { 0 }
        }) as f64
    }
    #[sparse_kernel]
    fn optional(x: &[bool]) -> f64 {
        sum(|k: usize| -> Option<u8> { x[k].then_some(200) }).unwrap_or(0) as f64
    }
    #[sparse_kernel]
    fn mapped(x: &[bool]) -> Vec<f64> {
        |i| x[i].then_some(100_000).map(|v| -> i64 { v * v }).unwrap_or(0) as f64
    }
    assert_eq!(total(&[true, true]), 4e9);
    assert_eq!(optional(&[true, true]), 144.);
    assert_eq!(mapped(&[true, false]), [1e10, 0.]);
}

#[test]
fn the_type_of_a_tuple_an_option_or_a_reference_holds() {
    #[sparse_kernel]
    fn tuple(x: &[bool]) -> Vec<f64> {
        |i| {
            let (p, (q, _)): (i64, (_, bool)) = (100_000, (if x[i] { 100_000 } else { 1 }, true));
            (p * q) as f64
        }
    }
    #[sparse_kernel]
    fn option(x: &[bool]) -> Vec<f64> {
        |i| {
            let p: Option<i64> = x[i].then_some(100_000);
            p.map_or(0, |v| v * v) as f64
        }
    }
    #[sparse_kernel]
    fn constructor(x: &[bool]) -> Vec<f64> {
        |i| {
            let p = if x[i] { Some(100_000) } else { None::<i64> };
            (p.map_or(0, |v| v * v) as f64) + Some::<u8>(255).map_or(0, |v| v + 1) as f64
        }
    }
    #[sparse_kernel]
    fn reference(x: &[bool]) -> Vec<f64> {
        |i| x[i].then_some(100_000).filter(|v: &i64| *v > 0).map_or(0, |v| v * v) as f64
    }
    assert_eq!(tuple(&[true, false]), [1e10, 1e5]);
    for kernel in [option, constructor, reference] {
        assert_eq!(kernel(&[true, false]), [1e10, 0.]);
    }
}

#[test]
fn a_cast_types_a_literal_but_not_a_variable() {
    #[sparse_kernel]
    fn tripled(x: &[f64]) -> Vec<f64> {
        |i| {
            let v = 100;
            x[i] * (v as u8) as f64 + (v * 3) as f64 + (3_000_000_000 as u64) as f64
        }
    }
    assert_eq!(tripled(&[1.]), [3_000_000_400.]);
}

#[test]
fn a_number_in_a_subscript_is_a_usize() {
    #[sparse_kernel]
    fn far(x: &[f64]) -> Vec<f64> {
        |i| {
            let by = 100_000;
            x[i] + x.get(i + by).unwrap_or(0.0) + (by * by) as f64
        }
    }
    assert_eq!(far(&[1.]), [1e10 + 1.]);
}

#[test]
fn a_lint_attribute_changes_nothing() {
    #[sparse_kernel]
    fn doubled(x: &[f64]) -> Vec<f64> {
        |i| {
            #[allow(unused_mut)]
            let mut v = x[i];
            v + v
        }
    }
    assert_eq!(doubled(&X), [2., 4., 6.]);
}

#[test]
fn a_field_in_a_branch_that_is_not_taken_is_not_read() {
    #[sparse_runtime::sparse_kernel]
    fn scaled(x: &[f64], scales: &std::collections::VecDeque<(f64,)>, has_scale: bool) -> Vec<f64> {
        |i| if has_scale { x[i] * scales[0].0 } else { x[i] }
    }
    assert_eq!(scaled(&X, &[].into(), false), X);
    assert_eq!(scaled(&X, &[(2.,)].into(), true), [2., 4., 6.]);
}

#[test]
fn a_macro_fragment_stays_one_operand() {
    fn same(x: f64) -> f64 {
        x
    }
    macro_rules! identity {
        ($e:expr) => {
            $e
        };
    }
    macro_rules! kernels {
        ($sum:expr, $negative:expr, $count:expr) => {
            #[sparse_runtime::sparse_kernel(extent(i = $count * 2))]
            fn in_rust(x: &[f64]) -> Vec<f64> {
                let w = $sum * 4.0;
                let size = $negative.abs();
                |i| x[i] * w + size + same($sum * 100.0) + identity!($sum * 1000.0)
            }
            #[sparse_runtime::sparse_kernel(extent(i = $count * 2))]
            fn in_the_kernel(x: &[f64]) -> Vec<f64> {
                |i| x[i] * $sum + x[$count / 2 + i]
            }
        };
    }
    kernels!(1.0 + 1.0, -3.0_f64, 3 - 2);
    assert_eq!(in_rust(&X), [2211., 2219.]);
    assert_eq!(in_the_kernel(&X), [3., 6.]);
}

#[test]
fn a_macro_and_its_caller_may_each_have_a_scalar_of_one_name() {
    macro_rules! scaled {
        ($by:ident) => {
            #[sparse_runtime::sparse_kernel]
            fn scale(x: &[f64], $by: f64) -> Vec<f64> {
                let t = 10.0;
                assert!($by < t);
                |i| x[i] * $by
            }
        };
    }
    scaled!(t);
    assert_eq!(scale(&X, 2.), [2., 4., 6.]);
}

#[test]
fn a_subscript_that_starts_outside_its_dimension_is_an_error() {
    #[sparse_kernel]
    fn shifted(x: &[f64], by: usize) -> Result<Vec<f64>, Error> {
        |i| x[i - by]
    }
    #[sparse_kernel]
    fn convolve(x: &[f64], f: &[f64]) -> Result<Vec<f64>, Error> {
        |i| sum(|p| x[i + 1 - p] * f[p])
    }
    #[sparse_kernel]
    fn reversed(x: &[f64]) -> Result<Vec<f64>, Error> {
        |i| x[x.len() as i64 - 1 - i]
    }
    #[sparse_kernel]
    fn off_by_one(x: &[f64]) -> Result<Vec<f64>, Error> {
        |i| x[x.len() - i]
    }
    assert!(off_by_one(&X).unwrap_err().to_string().contains("starts at 3"));
    assert_eq!(shifted(&X, 0).unwrap(), X);
    let message = shifted(&X, 1).unwrap_err().to_string();
    assert!(message.contains("`i - by` starts at -1") && message.contains("`get`"), "{message}");
    assert_eq!(convolve(&X, &[1., 10.]).unwrap(), [12., 23.]);
    assert!(matches!(convolve(&X, &[1.; 3]), Err(Error::Shape { .. })));
    // No start would make these fit.
    assert_eq!(convolve(&X, &[1.; 4]).unwrap(), []);
    assert_eq!(reversed(&[]).unwrap(), []);
}
