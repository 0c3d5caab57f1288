//! Complex operators, written out on real and imaginary parts. Arithmetic follows `num_complex`, so that all back ends
//! round alike.

use super::term::Term;
use crate::expr::{Op, Type};

pub fn apply<'m>(op: Op, z: Term<'m>, w: Term<'m>) -> Term<'m> {
    let [a, b] = z.parts();
    let [c, d] = w.parts();
    // A real number stays real, even if the factor of its sine is infinite.
    let turned = |size: Term<'m>| (size * b.sin()).unless(b.eq(0.0), b);
    match op {
        Op::Add => (a + c).join(b + d),
        Op::Sub => (a - c).join(b - d),
        Op::Mul => (a * c - b * d).join(a * d + b * c),
        Op::Div => quotient(z, w),
        Op::Neg => a.negated().join(b.negated()),
        Op::Conj => a.join(b.negated()),
        Op::Eq => a.eq(c) & b.eq(d),
        Op::Ne => a.ne(c) | b.ne(d),
        Op::IsNan => a.is_nan() | b.is_nan(),
        Op::Re => a,
        Op::Im => b,
        Op::Norm => a.hypot(b),
        Op::Sqrt => {
            // The norm may be out of range although its root is not.
            let is_huge = a.abs().max(b.abs()).gt(a.ty.safe_factor());
            let shrink = a.like(1.0).unless(is_huge, 1.0 / 16.0);
            let mean = (a * shrink).abs() * 0.5 + (a * shrink).hypot(b * shrink) * 0.5;
            let larger = mean.sqrt() * a.like(1.0).unless(is_huge, 4.0);
            let smaller = (b.abs() / (larger * 2.0)).unless(b.eq(0.0), 0.0);
            a.lt(0.0).select(smaller.join(larger.with_sign_of(b)), larger.join(smaller.with_sign_of(b)))
        }
        Op::Exp => (a.exp() * b.cos()).join(turned(a.exp())),
        Op::ExpM1 => {
            let half_sine = (b * 0.5).sin();
            (a.exp_m1() * b.cos() - half_sine * half_sine * 2.0).join(turned(a.exp()))
        }
        Op::Ln1p => {
            let near_zero = (a * (a + 2.0) + b * b).ln_1p() * 0.5;
            (a + 1.0).hypot(b).ln().unless((a * a + b * b).lt(0.25), near_zero).join(b.atan2(a + 1.0))
        }
        Op::Sin => (a.sin() * b.cosh()).join(a.cos() * b.sinh()),
        Op::Tanh => {
            let a = a * 2.0;
            let b = b * 2.0;
            let size = a.cosh() + b.cos();
            (a.sinh() / size).join(b.sin() / size)
        }
        _ => unreachable!("complex numbers have no `{op:?}`"),
    }
}

/// A number whose parts have been multiplied by a power of two, so that their products stay in range.
struct Scaled<'m> {
    parts: [Term<'m>; 2],
    factor: Term<'m>,
    inverse: Term<'m>,
}

fn scaled(z: Term<'_>) -> Scaled<'_> {
    let [re, im] = z.parts();
    let limit = re.ty.safe_factor();
    let step = 2_f64.powi(if re.ty == Type::F64 { 600 } else { 90 });
    let largest = re.abs().max(im.abs());
    let factor = |step: f64| re.like(1.0).unless(largest.gt(limit), 1.0 / step).unless(largest.lt(1.0 / limit), step);
    Scaled { parts: [re * factor(step), im * factor(step)], factor: factor(step), inverse: factor(1.0 / step) }
}

fn quotient<'m>(z: Term<'m>, w: Term<'m>) -> Term<'m> {
    let dividend = scaled(z);
    let divisor = scaled(w);
    let [a, b] = dividend.parts;
    let [c, d] = divisor.parts;
    let size = c * c + d * d;
    // Factors that would cancel must not be applied in turn, since the first could overflow.
    let cancels = dividend.factor.eq(divisor.factor);
    let unscaled = |part: Term<'m>| (part * dividend.inverse * divisor.factor).unless(cancels, part);
    unscaled((a * c + b * d) / size).join(unscaled((b * c - a * d) / size))
}
