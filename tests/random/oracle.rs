//! What each operation means on dense arrays, in plain Rust. It shares no code with the compiler.

use crate::formats::{Data, Ty};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Presence {
    Gap,
    Stored,
    /// The manual does not say, or the oracle does not follow it that far.
    Unsure,
}

#[derive(Clone, Copy, Debug)]
pub struct Value {
    pub x: f64,
    pub presence: Presence,
    pub is_none: bool,
}

impl Value {
    pub const NONE: Self = Self { is_none: true, ..Self::GAP };
    pub const GAP: Self = Self { x: 0.0, presence: Presence::Gap, is_none: false };

    pub fn of(x: impl Into<f64>) -> Self {
        Self { x: x.into(), presence: Presence::Unsure, is_none: false }
    }

    pub fn holds(self) -> bool {
        self.x != 0.0
    }

    pub fn option(self) -> Option<Self> {
        (!self.is_none).then_some(Self::of(self.x))
    }
}

pub struct World<'a> {
    pub inputs: &'a [Data],
    /// The range of each index, and its present value.
    pub sizes: &'a [usize],
    pub at: Vec<usize>,
    pub names: Vec<Value>,
    /// Whether to take every sparse operand as absent.
    pub is_blank: bool,
    /// Set where more than one result is allowed: a sum rounds, or an unsure zero meets a NaN.
    pub is_open: bool,
    pub rounding: Rounding,
    /// Set where a reduction rounds, so that other nudges have to be tried.
    pub is_nudged: bool,
}

/// What to make of a sum or a product whose result depends on the order of its terms.
#[derive(Clone, Copy)]
pub enum Rounding {
    /// Any result is allowed.
    Open,
    /// The kernel is `strict`, so the order is known.
    InOrder,
    /// Moves it by this fraction of a generous bound on its error, and by a factor that the seed and the reduction decide.
    /// Whatever stays put under several such nudges has one right answer.
    Nudged { fraction: f64, seed: u8 },
}

impl World<'_> {
    /// `exact` as some order of `terms` might round it. The same reduction at the same place always gets the same.
    fn nudged(&mut self, ty: Ty, exact: f64, size: f64, terms: &[f64], site: &Site) -> f64 {
        let Rounding::Nudged { fraction, seed } = self.rounding else { return exact };
        // Even one term may round otherwise, once its factors are bracketed anew.
        if terms.is_empty() || !exact.is_finite() {
            return exact;
        }
        self.is_nudged = true;
        let hasher = &mut DefaultHasher::new();
        (seed, &site.text, Vec::from_iter(site.indices.iter().map(|&index| self.at[index]))).hash(hasher);
        terms.iter().for_each(|term| term.to_bits().hash(hasher));
        let factor = hasher.finish() as i64 as f64 / i64::MAX as f64;
        let bound = if ty == Ty::F32 { 2e-4 } else { 1e-11 };
        ty.rounded(exact + fraction * (factor + factor.signum()) * bound * size)
    }
}

/// Where a reduction stands.
pub struct Site {
    pub text: String,
    /// The indices around it that it uses.
    pub indices: Vec<usize>,
}

pub type Meaning = Rc<dyn Fn(&mut World<'_>) -> Value>;

pub fn arithmetic(op: &str, ty: Ty, a: Value, b: Value, world: &mut World<'_>) -> Value {
    use Presence::{Gap, Stored, Unsure};
    let is_product = matches!(op, "*" | "&");
    let presence = match (a.presence, b.presence) {
        (Gap, _) | (_, Gap) if is_product => return Value::GAP,
        (Gap, Gap) => Gap,
        (Stored, Stored) => Stored,
        // It is absent if the extremes of the operands show that it is zero.
        (Gap, _) | (_, Gap) if (op == "min" && a.x.min(b.x) == 0.0) || (op == "max" && a.x.max(b.x) == 0.0) => Unsure,
        (Stored, _) | (_, Stored) if !is_product || (a.holds() && b.holds()) => Stored,
        _ => Unsure,
    };
    let cancels = |zero: Value, other: Value| zero.presence == Unsure && !zero.holds() && !other.x.is_finite();
    world.is_open |= is_product && (cancels(a, b) || cancels(b, a));
    let m = a.x as i64;
    let n = b.x as i64;
    let x = match op {
        "min" => a.x.min(b.x),
        "max" => a.x.max(b.x),
        "+" if ty.is_float() => ty.rounded(a.x + b.x),
        "-" if ty.is_float() => ty.rounded(a.x - b.x),
        "*" if ty.is_float() => ty.rounded(a.x * b.x),
        "+" => ty.wrapped(m + n),
        "-" => ty.wrapped(m - n),
        "*" => ty.wrapped(m * n),
        "&" => ty.wrapped(m & n),
        "|" => ty.wrapped(m | n),
        "^" => ty.wrapped(m ^ n),
        _ => unreachable!("{op}"),
    };
    Value { presence, ..Value::of(x) }
}

/// `/` and `%`. With `keeps_gaps`, an absent dividend stays absent.
pub fn division(op: &str, ty: Ty, a: Value, b: Value, keeps_gaps: bool, world: &mut World<'_>) -> Value {
    if keeps_gaps && a.presence == Presence::Gap {
        return Value::GAP;
    }
    let is_unsure_zero = a.presence == Presence::Unsure && !a.holds();
    world.is_open |= (!b.holds() || b.x.is_nan()) && (is_unsure_zero || !ty.is_float());
    Value::of(match (op, ty.is_float()) {
        ("/", true) => ty.rounded(a.x / b.x),
        (_, true) => a.x % b.x,
        ("/", false) => ty.wrapped((a.x as i64).checked_div(b.x as i64).unwrap_or(0)),
        (_, false) => ty.wrapped((a.x as i64).checked_rem(b.x as i64).unwrap_or(0)),
    })
}

pub fn unary(op: &str, ty: Ty, a: Value) -> Value {
    let x = match op {
        "abs" if ty.is_float() => a.x.abs(),
        "-" if ty.is_float() => -a.x,
        "abs" => ty.wrapped((a.x as i64).abs()),
        "-" => ty.wrapped(-(a.x as i64)),
        "!" => return Value::of(if ty == Ty::Bool { f64::from(!a.holds()) } else { ty.wrapped(!(a.x as i64)) }),
        "signum" => (a.x as i64).signum() as f64,
        "floor" => a.x.floor(),
        "ceil" => a.x.ceil(),
        "round" => a.x.round(),
        "trunc" => a.x.trunc(),
        "sqrt" => ty.rounded(a.x.sqrt()),
        _ => unreachable!("{op}"),
    };
    Value { x, ..a }
}

pub fn comparison(op: &str, x: f64, y: f64) -> bool {
    let is_unordered = x.is_nan() || y.is_nan();
    match op {
        "<" | "olt" => x < y,
        "<=" | "ole" => x <= y,
        ">" | "ogt" => x > y,
        ">=" | "oge" => x >= y,
        "==" | "oeq" => x == y,
        "!=" | "une" => x != y,
        "one" => x != y && !is_unordered,
        "ord" => !is_unordered,
        "uno" => is_unordered,
        _ => is_unordered || comparison(&op.replacen('u', "o", 1), x, y),
    }
}

/// `terms` are the values in the range, each with its place. `None`s are among them if `is_optional`.
pub fn reduction(
    name: &str,
    ty: Ty,
    terms: &[(usize, Value)],
    is_optional: bool,
    site: &Site,
    world: &mut World<'_>,
) -> Value {
    let kept = Vec::from_iter(terms.iter().filter(|term| !term.1.is_none));
    if is_optional && kept.is_empty() {
        return Value::NONE;
    }
    let values = || kept.iter().map(|term| if is_optional { Value::of(term.1.x) } else { term.1 });
    let [lowest, highest] = [f64::NEG_INFINITY, f64::INFINITY].map(|x| ty.rounded(x));
    let least = values().fold(highest, |x, y| x.min(y.x));
    let greatest = values().fold(lowest, |x, y| x.max(y.x));
    let place = |best: f64| kept.iter().find(|term| term.1.x == best).map_or(0, |term| term.0) as f64;
    let finite = || values().map(|value| value.x).filter(|x| x.is_finite() && *x != 0.0);
    let factors = Vec::from_iter(finite());
    let is_open = ty.is_float() && matches!(world.rounding, Rounding::Open);
    let is_regrouped = ty.is_float() && !matches!(world.rounding, Rounding::InOrder);
    match name {
        "sum" => {
            let size = finite().map(f64::abs).sum::<f64>();
            world.is_open |= is_open && (finite().any(|x| (x * 64.0).fract() != 0.0) || size > 1e5);
            let total = values().fold(Value::GAP, |total, value| arithmetic("+", ty, total, value, world));
            // An infinite factor may be taken out of the sum.
            world.is_open |= is_regrouped && total.x.is_nan() && values().any(|value| value.x.is_infinite());
            if !is_regrouped || is_open || !total.x.is_finite() {
                return total;
            }
            // In sorted order, sums of the same terms are equal, as they may be in the kernel.
            let mut sorted = factors.clone();
            sorted.sort_by(f64::total_cmp);
            let exact = ty.rounded(sorted.iter().fold(0.0, |total, x| total + x));
            Value { x: world.nudged(ty, exact, size, &factors, site), ..total }
        }
        "product" => {
            let is_power = |x: f64| x.abs().log2().fract() == 0.0;
            world.is_open |= is_open && finite().filter(|&x| !is_power(x)).count() > 1;
            world.is_open |= ty.is_float() && finite().map(|x| x.abs().log2().abs()).sum::<f64>() > 100.0;
            let one = Value { presence: Presence::Stored, ..Value::of(1) };
            let total = values().fold(one, |total, value| arithmetic("*", ty, total, value, world)).x;
            Value::of(if is_regrouped { world.nudged(ty, total, total.abs(), &factors, site) } else { total })
        }
        "xor" => Value::of(values().fold(0, |total, value| total ^ value.x as i32)),
        "min" => Value::of(least),
        "max" => Value::of(greatest),
        "argmin" => Value::of(place(least)),
        "argmax" => Value::of(place(greatest)),
        "any" => Value::of(values().any(Value::holds)),
        "all" => Value::of(values().all(Value::holds)),
        "count" => Value::of(values().filter(|value| value.holds()).count() as f64),
        _ => unreachable!("{name}"),
    }
}

/// The function that kernels call opaquely.
pub fn halve(x: f64) -> f64 {
    x / 2.0
}
