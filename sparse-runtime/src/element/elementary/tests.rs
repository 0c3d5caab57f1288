use super::*;
use std::fmt::Debug;

const SAMPLES: u64 = 40_000;

/// Numbers of every size, and many in the ranges where reductions change course.
fn arguments<T: Binary>() -> Vec<T> {
    let special =
        [0.0, 1.0, 0.5, 2.0, 5e-324, 1e-42, 87.5, 103.0, 709.5, 745.0, 1e22, f64::MAX, f64::INFINITY, f64::NAN];
    let spread = (0..SAMPLES).map(|n| n.wrapping_mul(0x9E37_79B9_7F4A_7C15));
    let any_size = spread.clone().map(|bits| T::pick(f32::from_bits((bits >> 32) as u32).into(), f64::from_bits(bits)));
    let fractions = spread.map(|bits| bits as f64 / u64::MAX as f64);
    let moderate =
        fractions.flat_map(|t| [t, 2.0 * t, 1e-6 * t, 1.0 - 1e-5 * t, 25.0 * t, 800.0 * t, 1e4 * t, 1e8 * t]);
    let right_angles = (0..SAMPLES).map(|turns| turns as f64 * std::f64::consts::FRAC_PI_2);
    special.into_iter().chain(any_size).chain(moderate).chain(right_angles).flat_map(|x| [x, -x]).map(T::of).collect()
}

fn check<T: Binary + Routined + Debug>(function: Elementary, exact: fn(f64, f64) -> f64, allowed: f64) {
    let Routines { one, each } = T::routines(function);
    let xs = arguments::<T>();
    // Exponents that are arbitrary, special, and as large as the result allows.
    let exponent = |(at, &x): (usize, &T)| match at / 2 % 3 {
        0 => xs[at * 7919 % xs.len()],
        1 => xs[at / 6 % 28],
        _ => T::of((at % 201) as f64 / 100.0 - 1.0) * T::of(T::pick(87.0, 708.0)) / x.ln(),
    };
    let ys = Vec::from_iter(xs.iter().enumerate().map(exponent));
    let mut batched = xs.clone();
    for (number, (xs, ys)) in batched.chunks_mut(48).zip(ys.chunks(48)).enumerate() {
        let count = xs.len().min(number % 49);
        let later = xs[count..].to_vec();
        each(xs, ys, count);
        xs[count..].copy_from_slice(&later);
        each(&mut xs[count..], &ys[count..], later.len());
    }
    let wide = T::double;
    for ((&x, &y), &in_batch) in xs.iter().zip(&ys).zip(&batched) {
        let found = one(x, y);
        let expected = exact(wide(x), wide(y));
        let rounded = T::of(expected);
        let same = |x: T, y: T| wide(x).to_bits() == wide(y).to_bits() || (x.is_nan() && y.is_nan());
        assert!(same(found, in_batch), "{function:?}({x:?}, {y:?}) is {found:?} alone, and {in_batch:?} in a batch");
        if !rounded.is_finite() || expected == 0.0 {
            assert!(same(found, rounded), "{function:?}({x:?}, {y:?}) is {found:?}, not {rounded:?}");
            continue;
        }
        let unit =
            2_f64.powi(wide(rounded.abs().max(T::min_positive_value())).log2().floor() as i32) * wide(T::epsilon());
        let error = (wide(found) - expected).abs() / unit;
        assert!(error <= allowed, "{function:?}({x:?}, {y:?}) is {found:?}, {error} places from {expected:?}");
    }
}

/// The standard library's doubles are exact enough to judge singles by. Beside doubles, its own error counts too.
#[test]
fn each_is_within_two_places_and_has_the_special_values_of_the_standard_library() {
    let both = |function, exact| {
        check::<f32>(function, exact, 2.0);
        check::<f64>(function, exact, 2.0);
    };
    both(Elementary::Exp, |x, _| x.exp());
    both(Elementary::ExpM1, |x, _| x.exp_m1());
    both(Elementary::Ln, |x, _| x.ln());
    both(Elementary::Ln1p, |x, _| x.ln_1p());
    both(Elementary::Tanh, |x, _| x.tanh());
    both(Elementary::Sin, |x, _| x.sin());
    both(Elementary::Cos, |x, _| x.cos());
    both(Elementary::Powf, f64::powf);
}

#[test]
fn a_power_that_a_float_holds_is_exact() {
    let power = f64::routines(Elementary::Powf).one;
    for base in 1..200 {
        let base = f64::from(base);
        assert_eq!([power(base, 1.0), power(base, 2.0), power(base, 3.0)], [base, base * base, base * base * base]);
        assert_eq!([power(base * base, 0.5), power(base, 0.0)], [base, 1.0]);
    }
}
