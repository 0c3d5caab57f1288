//! The one table of operators. Given an [`Op`], it says how that is written, typed, evaluated, simplified and
//! differentiated.

use super::Constant::{self, Bool, Complex, Float, Int};
use super::derivatives::{Derivative, to_the_chosen};
use super::{Arena, Kinds, Type};
use crate::ids::ExprId;
use num_complex::Complex64;
use std::cmp::Ordering::{self, Equal, Greater, Less};

/// How an operator is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notation {
    Infix(&'static str),
    Prefix(&'static str),
    /// `x.name(..)`
    Method,
    /// `x.name`
    Field,
    /// `cmp::name(x, y)`
    Predicate,
    /// Only the compiler writes it.
    Internal,
}

/// The types that an operator takes and gives. `T` is the type of its first operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signature {
    /// This many of `T`, giving `T`.
    Closed(usize),
    /// This many of `T`, giving `bool`.
    Test(usize),
    /// `T` and a count of the given type, giving `T`.
    Counted(Type),
    /// A complex `T`, giving the type of its parts.
    Part,
    /// A float `T`, giving the unsigned integer of its width.
    Raw,
    /// The result's type is given with the operator.
    Converts,
}

/// What an absent operand does to the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Absent {
    /// It takes part as a zero. The result can differ from its absent value wherever any operand is
    /// stored: a disjunction, or for one operand a map.
    IsZero,
    /// Either operand makes the result absent: a conjunction.
    Annihilates,
    /// The first operand makes the result absent.
    AnnihilatesFromLeft,
}

/// Where a zero operand leaves an integer or a `bool` as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Identity {
    None,
    ZeroOnRight,
    ZeroOnEitherSide,
}

pub struct Law {
    pub name: &'static str,
    pub notation: Notation,
    pub accepts: Kinds,
    pub signature: Signature,
    pub absent: Absent,
    pub identity: Identity,
    /// Whether it fails on integers when the second operand is zero.
    pub divides: bool,
    /// Whether only a library computes it. Vulkan has none of those for `f64`.
    pub is_transcendental: bool,
    pub meaning: Meaning,
    /// `None` if it passes no gradient, as a comparison and a rounding do not.
    pub derivative: Option<Derivative>,
}

#[derive(Clone, Copy)]
pub enum Meaning {
    /// Each back end has a way to compute it.
    Primitive(Evaluate),
    /// In terms of other operators. The plan has those instead, so no back end meets it.
    Defined(fn(&mut Arena, &[ExprId]) -> ExprId),
}

/// Takes the operands and their type. The result still has to be converted to its own.
type Evaluate = fn(&[Constant], Type) -> Constant;

const fn law(notation: Notation, accepts: Kinds, signature: Signature, evaluate: Evaluate) -> Law {
    with_meaning(notation, accepts, signature, Meaning::Primitive(evaluate))
}

const fn with_meaning(notation: Notation, accepts: Kinds, signature: Signature, meaning: Meaning) -> Law {
    let absent = Absent::IsZero;
    let identity = Identity::None;
    Law {
        name: "",
        notation,
        accepts,
        signature,
        absent,
        identity,
        divides: false,
        is_transcendental: false,
        meaning,
        derivative: None,
    }
}

const fn defined(accepts: Kinds, operands: usize, define: fn(&mut Arena, &[ExprId]) -> ExprId) -> Law {
    with_meaning(Notation::Method, accepts, Signature::Closed(operands), Meaning::Defined(define))
}

const fn transcendental(accepts: Kinds, operands: usize, evaluate: Evaluate) -> Law {
    Law { is_transcendental: true, ..method(accepts, operands, evaluate) }
}

const fn infix(symbol: &'static str, accepts: Kinds, evaluate: Evaluate) -> Law {
    law(Notation::Infix(symbol), accepts, Signature::Closed(2), evaluate)
}

const fn method(accepts: Kinds, operands: usize, evaluate: Evaluate) -> Law {
    law(Notation::Method, accepts, Signature::Closed(operands), evaluate)
}

const fn comparison(symbol: &'static str, accepts: Kinds, evaluate: Evaluate) -> Law {
    law(Notation::Infix(symbol), accepts, Signature::Test(2), evaluate)
}

const fn predicate(evaluate: Evaluate) -> Law {
    law(Notation::Predicate, Kinds::FLOAT, Signature::Test(2), evaluate)
}

const fn shift(symbol: &'static str, evaluate: Evaluate) -> Law {
    law(Notation::Infix(symbol), Kinds::INTEGER, Signature::Counted(Type::U32), evaluate)
        .absent(Absent::AnnihilatesFromLeft)
        .identity(Identity::ZeroOnRight)
}

const fn division(symbol: &'static str, accepts: Kinds, evaluate: Evaluate) -> Law {
    Law { divides: true, ..infix(symbol, accepts, evaluate).absent(Absent::AnnihilatesFromLeft) }
}

const fn conversion(accepts: Kinds, evaluate: Evaluate) -> Law {
    law(Notation::Internal, accepts, Signature::Converts, evaluate)
}

impl Law {
    const fn absent(self, absent: Absent) -> Self {
        Self { absent, ..self }
    }

    const fn identity(self, identity: Identity) -> Self {
        Self { identity, ..self }
    }

    const fn derivative(self, derivative: Derivative) -> Self {
        Self { derivative: Some(derivative), ..self }
    }
}

macro_rules! operators {
    ($($op:ident $name:literal = $law:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op { $($op),* }

        static LAWS: &[(Op, Law)] = &[$((Op::$op, Law { name: $name, ..$law })),*];
    };
}

operators! {
    Add "add" = infix("+", Kinds::NUMBER, |x, _| arithmetic(x, i128::wrapping_add, |x, y| x + y, |z, w| z + w))
        .identity(Identity::ZeroOnEitherSide)
        .derivative(|g, _, _| vec![g, g]);
    Sub "sub" = infix("-", Kinds::NUMBER, |x, _| arithmetic(x, i128::wrapping_sub, |x, y| x - y, |z, w| z - w))
        .identity(Identity::ZeroOnRight)
        .derivative(|g, _, _| vec![g, -g]);
    Mul "mul" = infix("*", Kinds::NUMBER, |x, _| arithmetic(x, i128::wrapping_mul, |x, y| x * y, |z, w| z * w))
        .absent(Absent::Annihilates)
        .derivative(|g, x, _| vec![g * x[1], g * x[0]]);
    Div "div" = division("/", Kinds::NUMBER, |x, _| arithmetic(x, i128::wrapping_div, |x, y| x / y, quotient))
        .derivative(|g, x, r| vec![g / x[1], -(g * r) / x[1]]);
    Rem "rem" = division("%", Kinds::REAL, |x, _| arithmetic(x, i128::wrapping_rem, |x, y| x % y, |z, w| z % w))
        .derivative(|g, x, _| vec![g, -(g * (x[0] / x[1]).apply(Op::Trunc, &[]))]);
    Neg "neg" = law(Notation::Prefix("-"), Kinds::SIGNED.or(Kinds::INEXACT), Signature::Closed(1),
        |x, _| arithmetic(&[x[0]; 2], |x, _| -x, |x, _| -x, |z, _| -z))
        .derivative(|g, _, _| vec![-g]);

    And "and" = infix("&", Kinds::BITS, |x, _| Int(x[0].int() & x[1].int())).absent(Absent::Annihilates);
    Or "or" = infix("|", Kinds::BITS, |x, _| Int(x[0].int() | x[1].int())).identity(Identity::ZeroOnEitherSide);
    Xor "xor" = infix("^", Kinds::BITS, |x, _| Int(x[0].int() ^ x[1].int())).identity(Identity::ZeroOnEitherSide);
    Not "not" = law(Notation::Prefix("!"), Kinds::BITS, Signature::Closed(1),
        |x, ty| if ty == Type::Bool { Bool(x[0].is_zero()) } else { Int(!x[0].int()) });
    Shl "shl" = shift("<<", |x, ty| Int(x[0].int() << (x[1].int() as u32 % ty.bits())));
    Shr "shr" = shift(">>", |x, ty| Int(x[0].int() >> (x[1].int() as u32 % ty.bits())));

    Eq "oeq" = comparison("==", Kinds::ANY, |x, _| related(x, &[Some(Equal)]));
    Ne "une" = comparison("!=", Kinds::ANY, |x, _| related(x, &[Some(Less), Some(Greater), None]));
    Lt "olt" = comparison("<", Kinds::ORDERED, |x, _| related(x, &[Some(Less)]));
    Le "ole" = comparison("<=", Kinds::ORDERED, |x, _| related(x, &[Some(Less), Some(Equal)]));
    Gt "ogt" = comparison(">", Kinds::ORDERED, |x, _| related(x, &[Some(Greater)]));
    Ge "oge" = comparison(">=", Kinds::ORDERED, |x, _| related(x, &[Some(Greater), Some(Equal)]));
    One "one" = predicate(|x, _| related(x, &[Some(Less), Some(Greater)]));
    Ord "ord" = predicate(|x, _| related(x, &[Some(Less), Some(Equal), Some(Greater)]));
    Ueq "ueq" = predicate(|x, _| related(x, &[Some(Equal), None]));
    Ult "ult" = predicate(|x, _| related(x, &[Some(Less), None]));
    Ule "ule" = predicate(|x, _| related(x, &[Some(Less), Some(Equal), None]));
    Ugt "ugt" = predicate(|x, _| related(x, &[Some(Greater), None]));
    Uge "uge" = predicate(|x, _| related(x, &[Some(Greater), Some(Equal), None]));
    Uno "uno" = predicate(|x, _| related(x, &[None]));

    Abs "abs" = method(Kinds::REAL, 1, |x, _| real(&[x[0]; 2], |x, _| x.abs(), |x, _| x.abs()))
        .derivative(|g, x, _| vec![g.only(x[0].is_nonzero()) * x[0].apply(Op::Signum, &[])]);
    Signum "signum" = method(Kinds::REAL, 1, |x, _| real(&[x[0]; 2], |x, _| x.signum(), |x, _| x.signum()));
    Min "min" = method(Kinds::ORDERED, 2, |x, _| real(x, i128::min, f64::min))
        .derivative(to_the_chosen);
    Max "max" = method(Kinds::ORDERED, 2, |x, _| real(x, i128::max, f64::max))
        .derivative(to_the_chosen);
    Clamp "clamp" = defined(Kinds::REAL, 3, |arena, x| {
        let is_low = arena.apply(Op::Lt, &[x[0], x[1]]);
        let raised = arena.choose(is_low, x[1], x[0]);
        let is_high = arena.apply(Op::Gt, &[raised, x[2]]);
        arena.choose(is_high, x[2], raised)
    }).derivative(|g, x, r| {
        let is_inside = x[0].test(Op::Eq, &[r]);
        let is_low = x[1].test(Op::Eq, &[r]);
        vec![g.only(is_inside), g.unless(is_inside).only(is_low), g.unless(is_inside).unless(is_low)]
    });
    Ceil "ceil" = method(Kinds::FLOAT, 1, |x, _| Float(x[0].float().ceil()));
    Floor "floor" = method(Kinds::FLOAT, 1, |x, _| Float(x[0].float().floor()));
    Round "round" = method(Kinds::FLOAT, 1, |x, _| Float(x[0].float().round()));
    Trunc "trunc" = method(Kinds::FLOAT, 1, |x, _| Float(x[0].float().trunc()));
    Sqrt "sqrt" = method(Kinds::INEXACT, 1, |x, _| inexact(x, f64::sqrt, Complex64::sqrt))
        .derivative(|g, _, r| vec![g / (r + r)]);
    Exp "exp" = transcendental(Kinds::INEXACT, 1, |x, _| inexact(x, f64::exp, Complex64::exp))
        .derivative(|g, _, r| vec![g.times_unbounded(r)]);
    ExpM1 "exp_m1" = transcendental(Kinds::INEXACT, 1, |x, _| inexact(x, f64::exp_m1, |z| z.exp() - 1.0))
        .derivative(|g, x, _| vec![g.times_unbounded(x[0].apply(Op::Exp, &[]))]);
    Ln "ln" = transcendental(Kinds::FLOAT, 1, |x, _| Float(x[0].float().ln()))
        .derivative(|g, x, _| vec![g / x[0]]);
    Ln1p "ln_1p" = transcendental(Kinds::INEXACT, 1, |x, _| inexact(x, f64::ln_1p, |z| (z + 1.0).ln()))
        .derivative(|g, x, _| vec![g / (x[0] + g.number(1))]);
    Sin "sin" = transcendental(Kinds::INEXACT, 1, |x, _| inexact(x, f64::sin, Complex64::sin))
        .derivative(|g, x, _| vec![g * x[0].apply(Op::Cos, &[])]);
    Cos "cos" = transcendental(Kinds::FLOAT, 1, |x, _| Float(x[0].float().cos()))
        .derivative(|g, x, _| vec![-(g * x[0].apply(Op::Sin, &[]))]);
    Tan "tan" = transcendental(Kinds::FLOAT, 1, |x, _| Float(x[0].float().tan()))
        .derivative(|g, _, r| vec![g * (r.number(1) + r * r)]);
    Tanh "tanh" = transcendental(Kinds::INEXACT, 1, |x, _| inexact(x, f64::tanh, Complex64::tanh))
        .derivative(|g, _, r| vec![g * (r.number(1) - r * r)]);
    Powf "powf" = transcendental(Kinds::FLOAT, 2, |x, _| Float(x[0].float().powf(x[1].float())))
        .derivative(|g, x, r| vec![
            g.only(x[1].is_nonzero()) * (x[1] * x[0].apply(Op::Powf, &[x[1] - r.number(1)])),
            g.only(x[0].is_nonzero()) * (r * x[0].apply(Op::Ln, &[])),
        ]);
    Powi "powi" = law(Notation::Method, Kinds::FLOAT, Signature::Counted(Type::I32),
        |x, _| Float(x[0].float().powi(x[1].int() as i32)))
        .derivative(|g, x, r| {
            vec![g.only(x[1].is_nonzero()) * (x[1].cast_like(r) * x[0].apply(Op::Powi, &[x[1] - x[1].number(1)]))]
        });
    IsNan "is_nan" = law(Notation::Method, Kinds::INEXACT, Signature::Test(1), |x, _| Bool(x[0].complex().is_nan()));
    IsFinite "is_finite" = law(Notation::Method, Kinds::FLOAT, Signature::Test(1),
        |x, _| Bool(x[0].float().is_finite()));
    ToBits "to_bits" = law(Notation::Method, Kinds::FLOAT, Signature::Raw, |x, ty| Int(x[0].raw(ty).into()));

    Re "re" = law(Notation::Field, Kinds::COMPLEX, Signature::Part, |x, _| Float(x[0].complex().re));
    Im "im" = law(Notation::Field, Kinds::COMPLEX, Signature::Part, |x, _| Float(x[0].complex().im));
    Norm "norm" = law(Notation::Method, Kinds::COMPLEX, Signature::Part, |x, _| Float(x[0].complex().norm()));
    Conj "conj" = method(Kinds::COMPLEX, 1, |x, _| inexact(x, |x| x, |z| z.conj()))
        .derivative(|g, _, _| vec![g]);

    Cast "cast" = conversion(Kinds::ORDERED, |x, _| x[0])
        .derivative(|g, x, _| vec![g.cast_like(x[0])]);
    Widen "widen" = conversion(Kinds::ANY, |x, _| x[0]);
    Narrow "narrow" = conversion(Kinds::ANY, |x, _| x[0]);
    ToDouble "to_double" = conversion(Kinds::ANY, |x, _| x[0]);
    FromDouble "from_double" = conversion(Kinds::ANY, |x, _| x[0]);
    Join "join" = conversion(Kinds::FLOAT, |x, _| Complex(Complex64::new(x[0].float(), x[1].float())));

    // These reach a back end only for a generic type, and so only the one for Rust.
    Lowest "lowest" = law(Notation::Internal, Kinds::ORDERED, Signature::Closed(1), |_, ty| Constant::extreme(ty, false));
    Highest "highest" = law(Notation::Internal, Kinds::ORDERED, Signature::Closed(1), |_, ty| Constant::extreme(ty, true));
    Difference "difference" = law(Notation::Internal, Kinds::NUMBER, Signature::Closed(2),
        |x, _| arithmetic(x, i128::wrapping_sub, |x, y| x - y, |z, w| z - w));
    IsFalse "is_false" = law(Notation::Internal, Kinds::ANY, Signature::Test(1),
        |x, ty| Bool(ty == Type::Bool && x[0].is_zero()));
    IsZeroDivisor "is_zero_divisor" = law(Notation::Internal, Kinds::ANY, Signature::Test(1),
        |x, ty| Bool(ty.is(Kinds::INTEGER) && x[0].is_zero()));
}

impl Op {
    pub fn law(self) -> &'static Law {
        &LAWS[self as usize].1
    }

    /// Those that the runtime computes in vectors, for `f32` and `f64`. Its `Elementary` has the same names, in this order.
    pub const ELEMENTARY: [Self; 8] =
        [Self::Exp, Self::ExpM1, Self::Ln, Self::Ln1p, Self::Tanh, Self::Sin, Self::Cos, Self::Powf];

    pub fn is_elementary(self) -> bool {
        Self::ELEMENTARY.contains(&self)
    }

    pub fn all() -> impl Iterator<Item = Self> {
        LAWS.iter().map(|row| row.0)
    }

    /// The value of type `result` that the operator gives for operands of type `ty`. `None` if it
    /// fails, is not primitive, or if that depends on what a hidden type is.
    pub fn evaluate(self, operands: &[Constant], ty: Type, result: Type) -> Option<Constant> {
        if ty.is_hidden() || result.is_hidden() {
            // That much follows from the laws of `OwnElement`, or is done by the runtime.
            let is_lawful = matches!(self, Self::Add | Self::Mul | Self::Eq | Self::Ne)
                || self.law().notation == Notation::Internal;
            return self.on_built_in_zeros(operands, ty, result).filter(|_| is_lawful || !ty.may_be_own());
        }
        Some(self.primitive(operands, ty)?(operands, ty).to(result))
    }

    /// `None` if it is not one, or may fail.
    fn primitive(self, operands: &[Constant], ty: Type) -> Option<Evaluate> {
        let Meaning::Primitive(evaluate) = self.law().meaning else { return None };
        (!self.law().divides || !ty.may_be(Kinds::INTEGER) || !operands[1].is_zero()).then_some(evaluate)
    }

    /// What it gives for a hidden type, provided that is a built-in one.
    pub(super) fn on_built_in_zeros(self, operands: &[Constant], ty: Type, result: Type) -> Option<Constant> {
        let law = self.law();
        let evaluate = self.primitive(operands, ty)?;
        // Every type that the operator accepts must agree. That can be shown only for zeros.
        if !operands[0].is_zero() || !(self == Self::Powi || operands.iter().all(|x| x.is_zero())) {
            return None;
        }
        let samples = [Type::Bool, Type::I32, Type::U8, Type::F64, Type::Complex64];
        let mut answers = samples
            .into_iter()
            .filter(|ty| ty.is(law.accepts))
            .map(|ty| evaluate(&Vec::from_iter(operands.iter().map(|x| x.to(ty))), ty).is_zero());
        let is_zero = answers.next()?;
        let known = answers.all(|other| other == is_zero) && (is_zero || result == Type::Bool);
        known.then(|| Bool(!is_zero).to(result))
    }
}

fn arithmetic(
    x: &[Constant],
    int: fn(i128, i128) -> i128,
    float: fn(f64, f64) -> f64,
    complex: fn(Complex64, Complex64) -> Complex64,
) -> Constant {
    match x[0] {
        Complex(z) => Complex(complex(z, x[1].complex())),
        _ => real(x, int, float),
    }
}

/// Dividing by the norm twice is slower to leave the range than dividing by its square, but rounds more often.
fn quotient(z: Complex64, w: Complex64) -> Complex64 {
    let plain = z / w;
    if w.norm_sqr().is_normal() && plain.is_finite() || !w.norm().is_normal() { plain } else { z.fdiv(w) }
}

fn real(x: &[Constant], int: fn(i128, i128) -> i128, float: fn(f64, f64) -> f64) -> Constant {
    match x[0] {
        Float(first) => Float(float(first, x[1].float())),
        first => Int(int(first.int(), x[1].int())),
    }
}

fn inexact(x: &[Constant], float: fn(f64) -> f64, complex: fn(Complex64) -> Complex64) -> Constant {
    match x[0] {
        Complex(z) => Complex(complex(z)),
        other => Float(float(other.float())),
    }
}

fn order(x: Constant, y: Constant) -> Option<Ordering> {
    match x {
        Complex(z) => (z == y.complex()).then_some(Equal),
        Float(x) => x.partial_cmp(&y.float()),
        _ => Some(x.int().cmp(&y.int())),
    }
}

/// Whether the two operands stand in one of these relations. `None` is "unordered".
fn related(x: &[Constant], relations: &[Option<Ordering>]) -> Constant {
    Bool(relations.contains(&order(x[0], x[1])))
}
