//! `exp`, `ln`, `sin` and the like, for a batch of numbers at a time.
//!
//! The standard library's take one number, and the crates that take vectors need nightly Rust or choose their instructions
//! when they are built. These are within two units in the last place, and leave unusual arguments to the standard library,
//! as they leave all on a processor with no fused multiply-add. A number gets the same bits alone as in any batch.
#![allow(missing_docs)]

mod formulas;
mod real;
#[cfg(test)]
mod tests;

use super::Scalar;
#[cfg(target_arch = "x86_64")]
use crate::support::simd::{Avx2, Avx512};
use real::Binary;

/// The numbers that are computed together, and then checked for unusual ones.
const GROUP: usize = 16;
/// Fewer than this are computed sooner one by one.
const LEAST_GROUP: usize = 3;

/// A function of one argument ignores the second.
pub struct Routines<T> {
    pub one: fn(T, T) -> T,
    /// Replaces so many of the first arguments by their values, and perhaps later ones by any number.
    pub each: fn(&mut [T], &[T], usize),
}

pub trait Routined: Sized {
    fn routines(function: Elementary) -> Routines<Self>;
}

/// `standard` serves the types that have no routines.
#[inline(always)]
pub fn one<T: Scalar, const N: usize>(function: Elementary, standard: impl Fn([T; N]) -> T, arguments: [T; N]) -> T {
    match T::elementary(function) {
        Some(routines) => (routines.one)(arguments[0], arguments[N - 1]),
        None => standard(arguments),
    }
}

/// The same for the first `count` lanes. The values replace the first arguments.
#[inline(always)]
pub fn each<T: Scalar, const N: usize, const LANES: usize>(
    function: Elementary,
    standard: impl Fn([T; N]) -> T,
    mut arguments: [&mut [T; LANES]; N],
    count: usize,
) {
    match (T::elementary(function), &mut arguments[..]) {
        (Some(routines), [xs]) => (routines.each)(*xs, &[], count),
        (Some(routines), [xs, ys]) => (routines.each)(*xs, *ys, count),
        _ => (0..count).for_each(|lane| arguments[0][lane] = standard(arguments.each_ref().map(|it| it[lane]))),
    }
}

trait Function<T> {
    /// NaN if it does not cover the arguments.
    fn formula(x: T, y: T) -> T;
    fn standard(x: T, y: T) -> T;
}

macro_rules! functions {
    ($($name:ident $method:ident($x:ident $(, $y:ident)?);)*) => {
        #[derive(Clone, Copy, Debug)]
        pub enum Elementary {
            $($name),*
        }

        impl Elementary {
            pub const ALL: &[Self] = &[$(Self::$name),*];
        }

        $(struct $name;

        impl<T: Binary> Function<T> for $name {
            #[inline(always)]
            fn formula($x: T, _second: T) -> T {
                $(let $y = _second;)?
                formulas::$method($x $(, $y)?)
            }

            fn standard($x: T, _second: T) -> T {
                $(let $y = _second;)?
                $x.$method($($y)?)
            }
        })*

        functions!(for f32: $($name)*);
        functions!(for f64: $($name)*);
    };
    (for $t:ident: $($name:ident)*) => {
        impl Routined for $t {
            #[inline(always)]
            fn routines(function: Elementary) -> Routines<$t> {
                match function {
                    $(Elementary::$name => {
                        // These are not generic, so they are compiled once, and not with each kernel.
                        #[inline(never)]
                        fn one(x: $t, y: $t) -> $t {
                            alone::<$t, $name>(x, y)
                        }
                        #[inline(never)]
                        fn each(xs: &mut [$t], ys: &[$t], count: usize) {
                            batch::<$t, $name>(xs, ys, count);
                        }
                        Routines { one, each }
                    })*
                }
            }
        }
    };
}

functions! {
    Exp exp(x); ExpM1 exp_m1(x); Ln ln(x); Ln1p ln_1p(x); Tanh tanh(x); Sin sin(x); Cos cos(x); Powf powf(x, y);
}

/// Calls `work` with instructions that fuse, if the processor has any, and with the widest vectors if they are `WIDE`.
#[inline(always)]
fn with_fusion<const WIDE: bool, R>(work: impl FnOnce() -> R) -> Option<R> {
    #[cfg(target_arch = "x86_64")]
    return Avx2::detect().map(|narrow| match WIDE.then(|| Avx512::detect(narrow)).flatten() {
        Some(wide) if const { WIDE } => wide.enable(work),
        _ => narrow.enable(work),
    });
    #[cfg(not(target_arch = "x86_64"))]
    cfg!(target_arch = "aarch64").then(work)
}

#[inline(always)]
fn covered_or_standard<T: Binary, F: Function<T>>(x: T, y: T) -> T {
    let value = F::formula(x, y);
    if value.is_nan() { F::standard(x, y) } else { value }
}

#[inline(always)]
fn alone<T: Binary, F: Function<T>>(x: T, y: T) -> T {
    let fused = with_fusion::<false, _>(
        #[inline(always)]
        move || covered_or_standard::<T, F>(x, y),
    );
    fused.unwrap_or_else(|| F::standard(x, y))
}

#[inline(always)]
fn batch<T: Binary, F: Function<T>>(xs: &mut [T], ys: &[T], count: usize) {
    let grouped = with_fusion::<true, _>(
        #[inline(always)]
        || in_groups::<T, F>(xs, ys, count),
    );
    for (lane, x) in xs[..count].iter_mut().enumerate().skip(grouped.unwrap_or(0)) {
        *x = alone::<T, F>(*x, ys.get(lane).copied().unwrap_or(T::zero()));
    }
}

/// Gives how many it has done.
#[inline(always)]
fn in_groups<T: Binary, F: Function<T>>(xs: &mut [T], ys: &[T], count: usize) -> usize {
    let ignored = [T::zero(); GROUP];
    let mut done = 0;
    for (number, xs) in xs.as_chunks_mut::<GROUP>().0.iter_mut().enumerate() {
        let wanted = (count - done).min(GROUP);
        if wanted < LEAST_GROUP {
            break;
        }
        let ys = ys.as_chunks::<GROUP>().0.get(number).unwrap_or(&ignored);
        let arguments = *xs;
        let mut is_unusual = false;
        for lane in 0..GROUP {
            xs[lane] = F::formula(arguments[lane], ys[lane]);
            is_unusual |= xs[lane].is_nan() & ((lane as u32) < wanted as u32);
        }
        if is_unusual {
            mend::<T, F>(&mut xs[..wanted], arguments, ys);
        }
        done += wanted;
    }
    done
}

#[cold]
fn mend<T: Binary, F: Function<T>>(values: &mut [T], xs: [T; GROUP], ys: &[T]) {
    for (lane, value) in values.iter_mut().enumerate().filter(|(_, value)| value.is_nan()) {
        *value = F::standard(xs[lane], ys[lane]);
    }
}
