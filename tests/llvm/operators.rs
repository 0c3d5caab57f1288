//! Every operator on every element type, against plain Rust, at the values where they go wrong.
#![allow(clippy::redundant_closure_call, clippy::unnecessary_cast, clippy::eq_op)]

use sparse_runtime::jit::Kernel;
use sparse_runtime::prelude::*;

/// Tries every pair of values, both in the scalar loops and in the vectors of a merge. The kernel is `strict`, so that its
/// elementary functions are the standard library's. `tests/batches.rs` checks the others.
#[track_caller]
fn check<T: Element, R: Element>(values: &[T], body: &str, expected: impl Fn(T, T) -> R) {
    let t = T::LABEL;
    let r = R::LABEL;
    let text = format!(
        "#[sparse_kernel(strict)] fn f(a: &SparseVec<{t}>, b: &SparseVec<{t}>) -> SparseVec<{r}> {{ |i| {{ let (x, y) = (a.get(i)?, b.get(i)?); Some({body}) }} }}"
    );
    let kernel = Kernel::compile(&text).unwrap_or_else(|error| panic!("{t}: {body}: {error}"));
    let pairs = Vec::from_iter(values.iter().flat_map(|&x| values.iter().map(move |&y| [x, y])));
    let run = |pairs: &[[T; 2]]| {
        let [a, b] = [0, 1].map(|side| {
            SparseVec::<T>::from_entries([pairs.len()], pairs.iter().enumerate().map(|(k, pair)| ([k], pair[side])))
                .unwrap()
        });
        kernel.call::<SparseVec<R>>((&a, &b)).unwrap().values().to_vec()
    };
    for found in [run(&pairs), pairs.chunks(7).flat_map(run).collect()] {
        assert_eq!(found.len(), pairs.len());
        for (&[x, y], found) in pairs.iter().zip(found) {
            assert_eq!(format!("{found:?}"), format!("{:?}", expected(x, y)), "{t}: `{body}` of {x:?} and {y:?}");
        }
    }
}

/// Each case is what the kernel says and, if that differs, what Rust says for the same.
macro_rules! cases {
    ($values:expr, |$x:ident, $y:ident| $($kernel:expr $(=> $rust:expr)?;)*) => {$(
        #[allow(unused_variables)]
        check(&$values, stringify!($kernel), |$x, $y| cases!(@first $($rust,)? $kernel,));
    )*};
    (@first $first:expr, $($rest:expr,)*) => { $first };
}

macro_rules! casts {
    ($values:expr, $wide:expr) => {
        cases! { $values, |x, y|
            x as i8 => $wide(x) as i8; x as u16 => $wide(x) as u16; x as i64 => $wide(x) as i64; x as u64 => $wide(x) as u64;
            x as f32 => $wide(x) as f32; x as f64 => $wide(x) as f64; x as bool => $wide(x) as f64 != 0.0;
            x as f16 => f16::from_f32($wide(x) as f32); x as bf16 => bf16::from_f32($wide(x) as f32);
        }
    };
}

macro_rules! integers {
    ($($t:ident)*) => {$(
        #[test]
        fn $t() {
            let values = [0, 1, 2, 7, 65, !0, !6, $t::MIN, $t::MIN + 1, $t::MAX];
            cases! { values, |x, y|
                x + y => x.wrapping_add(y); x - y => x.wrapping_sub(y); x * y => x.wrapping_mul(y);
                if y != 0 { x / y } else { 9 } => if y != 0 { x.wrapping_div(y) } else { 9 };
                if y != 0 { x % y } else { 9 } => if y != 0 { x.wrapping_rem(y) } else { 9 };
                x / 3; x % 3; (x & y) ^ (!x | 5); x << y => x.wrapping_shl(y as u32); x >> y => x.wrapping_shr(y as u32);
                x < y; x >= y; x.min(y); x.max(y); x.clamp(2, 9);
                x.abs() => x.abs_diff(0) as $t; x.signum() => (x as i128).signum() as $t;
            }
            casts!(values, |x| x);
        }
    )*};
}

integers!(i8 u8 i16 u16 i32 u32 i64 u64);

/// Gives each function of a 16-bit float the meaning that it has in a kernel.
macro_rules! floats {
    ($($name:ident: $t:ident in $wide:ident by $narrow:expr;)*) => {$(
        #[test]
        fn $name() {
            let values = [0.0, -0.0, 1.0, -2.5, 0.5, 0.3, 1e-6, 257.0, 3e9, -1e30, $wide::INFINITY, $wide::NAN].map($narrow);
            let wide = <$wide as From<$t>>::from;
            let narrow = $narrow;
            cases! { values, |x, y|
                x + y; x - y; x * y; x / y; x % y; -x; x < y; x != y; x.is_nan(); x.is_finite();
                cmp::ule(x, y) => x <= y || x.is_nan() || y.is_nan();
                x.min(y) + 0.0 => narrow(wide(x).min(wide(y)) + 0.0); x.max(y) + 0.0 => narrow(wide(x).max(wide(y)) + 0.0);
                x.clamp(0.5, 1.0) => narrow(wide(x).clamp(0.5, 1.0)); x.to_bits();
                x.powi(3) => narrow(wide(x).powi(3)); x.powf(y) => narrow(wide(x).powf(wide(y)));
            }
            macro_rules! functions {
                ($method:ident) => { cases!(values, |x, y| x.$method() => narrow($wide::$method(wide(x)));) };
            }
            functions!(abs); functions!(signum); functions!(ceil); functions!(floor); functions!(round); functions!(trunc);
            functions!(sqrt); functions!(exp); functions!(exp_m1); functions!(ln); functions!(ln_1p);
            functions!(sin); functions!(cos); functions!(tan); functions!(tanh);
            casts!(values, wide);
        }
    )*};
}

floats! {
    half: f16 in f32 by f16::from_f32;
    brain: bf16 in f32 by bf16::from_f32;
    single: f32 in f32 by |x: f32| x;
    double: f64 in f64 by |x: f64| x;
}

macro_rules! complex {
    ($($name:ident: $t:ident;)*) => {$(
        #[test]
        fn $name() {
            let values = [(0.0, 0.0), (1.0, -0.0), (-2.5, 0.3), (0.1, 7.0), ($t::INFINITY, 1.0), (2.0, $t::NAN)].map(|(re, im)| Complex::<$t>::new(re, im));
            cases! { values, |x, y|
                x + y; x - y; x * y; x / y; -x; x == y; x != y; x.is_nan(); x.re; x.im; x.conj(); x * y.re; x.norm();
                x.sqrt(); x.exp(); x.sin(); x.tanh();
            }
            cases!(values[..3], |x, y| (x.exp_m1().ln_1p() - x).norm() < 1e-5 => true;);
        }
    )*};
}

complex!(complex32: f32; complex64: f64;);

#[test]
fn bool() {
    cases! { [false, true, true], |x, y|
        x & y; x | y; x ^ y; !x; x && y; x || y; x == y; x < y => !x & y; x.min(y); x.max(y); x as i8; x as f32 => f32::from(x);
    }
}
