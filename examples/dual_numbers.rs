//! Finds how the temperature at the end of a cooling fin depends on its conductivity, by solving with dual numbers.
//!
//! A dual number carries a derivative beside its value. The kernels know nothing of that: they serve `f64` too.

use sparse_runtime::num_traits::Zero;
use sparse_runtime::prelude::*;
use std::ops::{Add, Div, Mul, Sub};

#[derive(Clone, Copy, Debug, PartialEq)]
struct Dual {
    value: f64,
    slope: f64,
}

impl OwnElement for Dual {}

impl From<f64> for Dual {
    fn from(value: f64) -> Self {
        Self { value, slope: 0.0 }
    }
}

impl Zero for Dual {
    fn zero() -> Self {
        0.0.into()
    }

    fn is_zero(&self) -> bool {
        *self == Self::zero()
    }
}

impl Add for Dual {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { value: self.value + other.value, slope: self.slope + other.slope }
    }
}

impl Sub for Dual {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { value: self.value - other.value, slope: self.slope - other.slope }
    }
}

impl Mul for Dual {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self { value: self.value * other.value, slope: self.slope * other.value + self.value * other.slope }
    }
}

impl Div for Dual {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        let value = self.value / other.value;
        Self { value, slope: (self.slope - value * other.slope) / other.value }
    }
}

/// Turns `a` into its LU factors, and `x` from the right-hand side into the solution. Elimination stays inside a band.
#[sparse_kernel]
fn solve<T: Element + Sub<Output = T> + Mul<Output = T> + Div<Output = T>>(a: &mut Banded<T>, x: &mut [T]) {
    for i in 0..x.len() {
        for k in 0..i {
            if let Some(entry) = a.get([i, k]) {
                let factor = entry / a[[k, k]];
                a[[i, k]] = factor;
                |j| a[[i, j]] -= if j > k && a.get([i, j]).is_some() { factor * a[[k, j]] } else { 0 };
            }
        }
    }
    for i in 0..x.len() {
        x[i] -= sum(|j| if j < i { a[[i, j]] * x[j] } else { 0 });
    }
    for i in (0..x.len()).rev() {
        x[i] = (x[i] - sum(|j| if j > i { a[[i, j]] * x[j] } else { 0 })) / a[[i, i]];
    }
}

const CELLS: usize = 1000;

/// The fin is held at 1 degree at its root, and loses heat along its length.
fn tip_temperature<T>(conductivity: T) -> Result<T, Error>
where
    T: Element + From<f64> + Sub<Output = T> + Mul<Output = T> + Div<Output = T>,
{
    let link = conductivity * T::from((CELLS * CELLS) as f64);
    let pull = T::from(0.0) - link;
    let losses = (0..CELLS).map(|i| ([i, i], T::from(1.0)));
    let links =
        (1..CELLS).flat_map(|i| [([i, i], link), ([i - 1, i - 1], link), ([i, i - 1], pull), ([i - 1, i], pull)]);
    let mut a = Banded::from_entries([CELLS; 2], losses.chain(links).chain([([0, 0], link)]))?;
    let mut x = vec![T::from(0.0); CELLS];
    x[0] = link;
    solve(&mut a, &mut x);
    Ok(x[CELLS - 1])
}

fn main() -> Result<(), Error> {
    let Dual { value, slope } = tip_temperature(Dual { value: 0.5, slope: 1.0 })?;
    println!("the tip is at {value:.4} degrees, and gains {slope:.4} for each unit of conductivity");
    println!("without the derivative: {:.4}", tip_temperature(0.5)?);
    Ok(())
}

#[test]
fn the_derivative_is_that_of_the_exact_solution() {
    let exact = |conductivity: f64| 1.0 / conductivity.sqrt().recip().cosh();
    let Dual { value, slope } = tip_temperature(Dual { value: 0.5, slope: 1.0 }).unwrap();
    assert!((value - exact(0.5)).abs() < 1e-3 && (value - tip_temperature(0.5).unwrap()).abs() < 1e-9);
    assert!((slope - (exact(0.501) - exact(0.499)) / 0.002).abs() < 1e-3);
}
