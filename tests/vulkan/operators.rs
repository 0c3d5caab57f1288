//! Every operator on every element type, against plain Rust, at the values where drivers go wrong.
#![allow(clippy::redundant_closure_call, clippy::unnecessary_cast, clippy::eq_op, unused_variables)]

use on_device::on_device;
use sparse_runtime::prelude::*;

fn same<R: Element>(found: R, expected: R) -> bool {
    format!("{found:?}") == format!("{expected:?}")
}

/// Within this share of the value, or of `floor` if that is larger.
fn near<R: Into<f64>>(share: f64, floor: f64) -> impl Fn(R, R) -> bool {
    move |found, expected| {
        let x = found.into();
        let y = expected.into();
        same(x, y) || (y.is_finite() && (x - y).abs() <= share * y.abs().max(floor))
    }
}

/// One kernel has a row for each case, and a column for each pair of values. A case is what the kernel
/// says and, if that differs, what Rust says for the same.
macro_rules! cases {
    ($values:expr, $agree:expr, |$x:ident, $y:ident: $t:ty| -> $r:ty { $($kernel:expr $(=> $rust:expr)?;)* }) => {{
        #[on_device(extent(k = rows))]
        fn kernel(a: &[$t], b: &[$t], start: $r, rows: usize) -> Array2<$r> {
            |k, i| {
                let ($x, $y, found, row) = (a[i], b[i], start, 0_usize);
                $(let (found, row) = (if k == row { $kernel } else { found }, row + 1);)*
                found
            }
        }
        let (a, b): (Vec<$t>, Vec<$t>) = $values.iter().flat_map(|&x| $values.iter().map(move |&y| (x, y))).unzip();
        let texts = [$(stringify!($kernel)),*];
        let found = kernel(&a, &b, Default::default(), texts.len());
        for (i, (&$x, &$y)) in a.iter().zip(&b).enumerate() {
            let expected: &[$r] = &[$(cases!(@first $($rust,)? $kernel,)),*];
            for (k, (&expected, text)) in expected.iter().zip(texts).enumerate() {
                let found = found[[k, i]];
                assert!($agree(found, expected), "`{text}` of {:?} and {:?} is {found:?}, not {expected:?}", $x, $y);
            }
        }
    }};
    (@first $first:expr, $($rest:expr,)*) => { $first };
}

/// Widening to `f64` or `i64` afterwards loses nothing.
macro_rules! casts {
    ($values:expr, $t:ident, $wide:expr) => {
        cases! { $values, same, |x, y: $t| -> i64 {
            x as i8 as i64 => $wide(x) as i8 as i64; x as u16 as i64 => $wide(x) as u16 as i64;
            x as i32 as i64 => $wide(x) as i32 as i64; x as u32 as i64 => $wide(x) as u32 as i64;
            x as i64 => $wide(x) as i64; x as u64 as i64 => $wide(x) as u64 as i64;
            x as bool as i64 => i64::from($wide(x) as f64 != 0.0);
        }}
        cases! { $values, same, |x, y: $t| -> f64 {
            x as f32 as f64 => $wide(x) as f32 as f64; x as f64 => $wide(x) as f64;
            x as f16 as f64 => f16::from_f32($wide(x) as f32).into(); x as bf16 as f64 => bf16::from_f32($wide(x) as f32).into();
        }}
    };
}

macro_rules! integers {
    ($($t:ident)*) => {$(
        #[test]
        fn $t() {
            let values = [0, 1, 2, 3, 7, 65, !0, !2, !6, $t::MIN, $t::MIN + 1, $t::MAX / 3, $t::MAX];
            cases! { values, same, |x, y: $t| -> $t {
                x + y => x.wrapping_add(y); x - y => x.wrapping_sub(y); x * y => x.wrapping_mul(y);
                if y != 0 { x / y } else { 9 } => if y != 0 { x.wrapping_div(y) } else { 9 };
                if y != 0 { x % y } else { 9 } => if y != 0 { x.wrapping_rem(y) } else { 9 };
                x / 3; x % 3; (x & y) ^ (!x | 5); x << y => x.wrapping_shl(y as u32); x >> y => x.wrapping_shr(y as u32);
                (x < y) as $t; (x >= y) as $t; x.min(y); x.max(y); x.clamp(2, 9);
                x.abs() => x.abs_diff(0) as $t; x.signum() => (x as i128).signum() as $t;
            }}
            casts!(values, $t, |x| x);
        }
    )*};
}

integers!(i8 u8 i16 u16 i32 u32 i64 u64);

macro_rules! floats {
    ($($name:ident: $t:ident in $wide:ident by $narrow:expr;)*) => {$(
        #[test]
        fn $name() {
            let finite = [0.0, -0.0, 1.0, -2.5, 0.5, -0.3, 1.5, 3.0, 1e-6, 257.0, 65_519.0, 16_777_217.5, 1e10, -1e20];
            let values = Vec::from_iter(finite.into_iter().chain([$wide::INFINITY, $wide::NEG_INFINITY, $wide::NAN]).map($narrow));
            let wide = <$wide as From<$t>>::from;
            let narrow = $narrow;
            cases! { values, same, |x, y: $t| -> $t {
                x + y; x - y; x * y; x % y; -x; (x + y) - x;
                x * 0.0 => x * narrow(0.0); x / 0.0 => x / narrow(0.0); 0.0 / x => narrow(0.0) / x; x + 0.0 => x + narrow(0.0);
                x.min(y) + 0.0 => narrow(wide(x).min(wide(y)) + 0.0); x.max(y) + 0.0 => narrow(wide(x).max(wide(y)) + 0.0);
                x.clamp(0.5, 1.0) => narrow(wide(x).clamp(0.5, 1.0)); x.powi(3) => narrow(wide(x).powi(3));
                x.abs() => narrow(wide(x).abs()); x.signum() => narrow(wide(x).signum());
                x.ceil() => narrow(wide(x).ceil()); x.floor() => narrow(wide(x).floor());
                x.round() => narrow(wide(x).round()); x.trunc() => narrow(wide(x).trunc());
            }}
            cases! { values, near(f64::from(f32::EPSILON).max($t::EPSILON.into()) * 4.0, 0.0), |x, y: $t| -> $t {
                x / y; x.sqrt() => narrow(wide(x).sqrt()); x.powi(-1) => narrow(wide(x).powi(-1));
            }}
            cases! { values, same, |x, y: $t| -> u64 {
                (x < y) as u64; (x != y) as u64; x.is_nan() as u64; x.is_finite() as u64; x.to_bits() as u64;
                cmp::ule(x, y) as u64 => (x <= y || x.is_nan() || y.is_nan()) as u64;
            }}
            casts!(values, $t, wide);
        }
    )*};
}

floats! {
    half: f16 in f32 by f16::from_f32;
    brain: bf16 in f32 by bf16::from_f32;
    single: f32 in f32 by |x: f32| x;
    double: f64 in f64 by |x: f64| x;
}

#[test]
fn every_16_bit_float_is_read_and_rounded_exactly() {
    macro_rules! check {
        ($t:ident) => {{
            #[on_device]
            fn between(a: &[$t], share: &[f32]) -> Array2<$t> {
                |i, k| (a[i] as f32 * share[k]) as $t
            }
            // Products by these fall on ties and on both sides of them.
            let all = Vec::from_iter((0..=u16::MAX).map($t::from_bits));
            let shares = [1.0, 1.5, 1.000_3, 0.75];
            let is_normal = |x: f32| !x.is_subnormal();
            for ((i, k), &found) in between(&all, &shares).indexed_iter() {
                let exact = all[i].to_f32() * shares[k];
                assert!(
                    same(found, $t::from_f32(exact)) || !is_normal(exact) || !is_normal(all[i].to_f32()),
                    "{exact} is {found}"
                );
            }
        }};
    }
    check!(f16);
    check!(bf16);
}

#[test]
fn transcendental_functions_are_close_everywhere() {
    let finite = [0.0, -0.0, 1.0, -1.0, 2.0, -2.0, 3.0, 0.5, -0.3, 0.24, 1.000_1, 1.5e-5, -1e-12, 9.5, -20.0];
    let values = [&finite[..], &[f32::INFINITY, f32::NEG_INFINITY, f32::NAN]].concat();
    cases! { values, near(2e-5, 1e-30), |x, y: f32| -> f32 {
        x.exp(); x.exp_m1(); x.ln(); x.ln_1p(); x.tanh(); x.powf(y); (x * 100.0).exp(); (x * 1e-3).sin();
    }}
    // Vulkan promises these only to 2^-11, and only from -pi to pi.
    let large = [100.0, -355.0, 52_174.0, 1e7, 1e10, -3e20, f32::MAX];
    let values = Vec::from_iter(values.into_iter().chain(large).chain((2..126).map(|power| 1.37 * 2_f32.powi(power))));
    cases! { values, near(1e-5, 1.0), |x, y: f32| -> f32 { x.sin(); x.cos(); } }
    cases! { values, near(1e-4, 1.0), |x, y: f32| -> f32 { x.tan(); } }
}

#[test]
fn comparisons_and_remainders_are_exact_among_subnormals() {
    macro_rules! check {
        ($t:ident, $values:expr) => {{
            let least = $t::from_bits(1);
            let values =
                [&[0.0, -0.0, 1.0, least, -least, 3.0 * least, $t::MIN_POSITIVE, $t::NAN][..], &$values].concat();
            cases! { values, same, |x, y: $t| -> $t { x % y; } }
            cases! { values, same, |x, y: $t| -> bool { x < y; x <= y; x == y; x != y; x > 0.0; x >= y; } }
        }};
    }
    check!(f32, [7e-32, 5e-32, 1e-40, -2.5e-39, 1.3e-38, 3e38]);
    check!(f64, [7e-300, 5e-300, 1e-310, -2.5e-309, 2.3e-308, 1e308]);
}

macro_rules! complex {
    ($($name:ident: $t:ident;)*) => {$(
        #[test]
        fn $name() {
            let finite = [(0.0, 0.0), (1.0, -0.0), (-2.5, 0.3), (-4.0, 0.0), (0.1, 1.25), (1e-3, -2e-3)].map(|(re, im)| Complex::<$t>::new(re, im));
            let values = [&finite[..], &[Complex::new($t::INFINITY, 1.0), Complex::new(2.0, $t::NAN)]].concat();
            cases! { values, same, |x, y: Complex<$t>| -> Complex<$t> { x + y; x - y; x * y; -x; x.conj(); x * y.re; } }
            cases! { values, near(1e-6, 0.0), |x, y: Complex<$t>| -> $t {
                x.re; x.im; x.norm(); (x * 1e30).norm(); if x == y { 1.0 } else { 2.0 }; if x.is_nan() { 1.0 } else { 2.0 };
            }}
            let close = |x: Complex<$t>, y: Complex<$t>| same(x, y) || (x - y).norm() <= 2e-3 * y.norm().max(1e-3);
            cases! { finite, close, |x, y: Complex<$t>| -> Complex<$t> { x / y; x.sqrt(); } }
        }
    )*};
}

complex!(complex32: f32; complex64: f64;);

#[test]
fn transcendental_functions_of_complex_numbers() {
    let values =
        [(0.0, 0.0), (1.0, -0.0), (-2.5, 0.3), (0.1, 1.25), (0.03, -0.02)].map(|(re, im)| Complex::<f32>::new(re, im));
    let close = |x: Complex<f32>, y: Complex<f32>| (x - y).norm() <= 2e-3 * y.norm().max(1e-3);
    cases! { values, close, |x, y: Complex<f32>| -> Complex<f32> {
        x.exp(); x.sin(); x.tanh(); x.exp_m1() => x.exp() - 1.0; x.ln_1p() => (x + 1.0).ln();
    }}
}

#[test]
fn bool() {
    cases! { [false, true], same, |x, y: bool| -> bool {
        x & y; x | y; x ^ y; !x; x && y; x || y; x == y; x < y => !x & y; x.min(y); x.max(y); x as f32 > 0.5 => x;
    }}
}
