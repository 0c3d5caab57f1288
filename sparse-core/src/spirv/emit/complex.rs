//! An operator on complex terms goes in, and operations on their parts come out. Arithmetic follows `num_complex`, so
//! that all back ends round alike.

use super::term::Term;
use crate::expr::Op;

pub fn apply<'m>(op: Op, z: Term<'m>, w: Term<'m>) -> Term<'m> {
    let ([a, b], [c, d]) = (z.parts(), w.parts());
    // A real number stays real, even if the factor of its sine is infinite.
    let turned = |size: Term<'m>| (size * b.sin()).unless(b.eq(0.0), b);
    match op {
        Op::Add => (a + c).join(b + d),
        Op::Sub => (a - c).join(b - d),
        Op::Mul => (a * c - b * d).join(a * d + b * c),
        Op::Div => {
            let size = c * c + d * d;
            ((a * c + b * d) / size).join((b * c - a * d) / size)
        }
        Op::Neg => a.negated().join(b.negated()),
        Op::Conj => a.join(b.negated()),
        Op::Eq => a.eq(c) & b.eq(d),
        Op::Ne => a.ne(c) | b.ne(d),
        Op::IsNan => a.is_nan() | b.is_nan(),
        Op::Re => a,
        Op::Im => b,
        Op::Norm => a.hypot(b),
        Op::Sqrt => {
            let larger = (a.abs() * 0.5 + a.hypot(b) * 0.5).sqrt();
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
            let (a, b) = (a * 2.0, b * 2.0);
            let size = a.cosh() + b.cos();
            (a.sinh() / size).join(b.sin() / size)
        }
        _ => unreachable!("complex numbers have no `{op:?}`"),
    }
}
