//! The least and the greatest value that an expression can have, at any values of its indices.
//!
//! They come from the extremes of its operands by interval arithmetic, and so take time linear in those, where the
//! expression may range over rows times columns. They are expressions too, and only those that are used get computed.
//! Rounding never reverses an order, so a float operator has its extremes at those of its operands.

use crate::expr::{Arena, Constant, Grouping, Kinds, Node, Op, Reduction, Subscript, Type};
use crate::ids::{ExprId, TensorId};
use crate::kernel::Kernel;
use std::collections::HashMap;

/// Every value but NaN lies between the two. `false` is less than `true`.
#[derive(Clone, Copy)]
pub struct Extremes {
    pub least: ExprId,
    pub greatest: ExprId,
    pub may_be_nan: ExprId,
}

/// Integers up to this are exact in `f64`, which is how an overflow is noticed.
const EXACT: i128 = 1 << 52;

/// `None` if nothing could be said of it. What it gives can neither fail nor call, and has no index.
pub fn of(kernel: &mut Kernel, e: ExprId) -> Option<Extremes> {
    Finder { kernel, done: HashMap::new(), operands: HashMap::new() }.of(e)
}

struct Finder<'a> {
    kernel: &'a mut Kernel,
    done: HashMap<ExprId, Option<Extremes>>,
    /// Those of whole operands, so that `x[i]` and `x[j]` share a scan.
    operands: HashMap<TensorId, Extremes>,
}

impl Finder<'_> {
    fn of(&mut self, e: ExprId) -> Option<Extremes> {
        if let Some(&known) = self.done.get(&e) {
            return known;
        }
        let is_ordered = self.kernel.exprs.ty(e).is(Kinds::ORDERED);
        let found = if is_ordered && !self.kernel.exprs.budget.is_exhausted() { self.find(e) } else { None };
        self.done.insert(e, found);
        found
    }

    /// A test that says nothing can be either, which the other side of an `&&` may still settle.
    fn or_any(&mut self, e: ExprId) -> Extremes {
        self.of(e).unwrap_or_else(|| whole_type(&mut self.kernel.exprs, Type::Bool))
    }

    fn find(&mut self, e: ExprId) -> Option<Extremes> {
        let arena = &mut self.kernel.exprs;
        let facts = arena.facts(e);
        if facts.free.is_empty() && !facts.effects {
            return Some(Extremes { least: e, greatest: e, may_be_nan: is_nan(arena, e) }.without_nan(arena));
        }
        if let Some(tensor) = self.whole_operand(e) {
            return Some(*self.operands.entry(tensor).or_insert_with(|| scanned(&mut self.kernel.exprs, e)));
        }
        if self.is_cheap_to_scan(e) {
            return Some(scanned(&mut self.kernel.exprs, e));
        }
        match self.kernel.exprs.node(e).clone() {
            Node::Index(index) => {
                let arena = &mut self.kernel.exprs;
                Some(Extremes {
                    least: arena.zero(Type::Usize),
                    greatest: arena.extent(index),
                    may_be_nan: arena.truth(false),
                })
            }
            Node::If([condition, then, otherwise]) => {
                let then = self.of(then)?;
                let otherwise = self.of(otherwise)?;
                let condition = self.or_any(condition);
                let arena = &mut self.kernel.exprs;
                let either = then.with(otherwise, arena);
                let unless_never = either.or_else(otherwise, condition.greatest, arena);
                Some(then.or_else(unless_never, condition.least, arena))
            }
            Node::Apply(op @ (Op::And | Op::Or), sides) if facts.ty == Type::Bool => {
                let [x, y] = [0, 1].map(|side| self.of(sides[side]));
                x.or(y)?;
                let [x, y] = [0, 1].map(|side| self.or_any(sides[side]));
                let arena = &mut self.kernel.exprs;
                Some(Extremes {
                    least: arena.apply(op, &[x.least, y.least]),
                    greatest: arena.apply(op, &[x.greatest, y.greatest]),
                    ..x
                })
            }
            Node::Apply(op, operands) => match operands[..] {
                [x] => unary(op, self.of(x)?, facts.ty, &mut self.kernel.exprs),
                [x, y] if op == Op::Powi && self.kernel.exprs.known(y) == Some(Constant::Int(2)) => {
                    let size = unary(Op::Abs, self.of(x)?, facts.ty, &mut self.kernel.exprs)?;
                    binary(Op::Mul, size, size, &mut self.kernel.exprs)
                }
                [x, y] => binary(op, self.of(x)?, self.of(y)?, &mut self.kernel.exprs),
                _ => None,
            },
            _ => None,
        }
    }

    /// The parameter of which it reads every place.
    fn whole_operand(&self, e: ExprId) -> Option<TensorId> {
        let &Node::Read(access) = self.kernel.exprs.node(e) else { return None };
        let access = self.kernel.exprs.access(access);
        let spans = |(dimension, subscript): (usize, &Subscript)| {
            subscript
                .whole()
                .is_some_and(|index| self.kernel.indices[index].dimensions.contains(&(access.tensor, dimension)))
        };
        let are_distinct = access.indices().iter().count() == access.subscripts.len();
        (!access.is_padded && are_distinct && access.subscripts.iter().enumerate().all(spans)).then_some(access.tensor)
    }

    /// An operand is, and so is a formula along one index that a dense operand pays for.
    fn is_cheap_to_scan(&self, e: ExprId) -> bool {
        let arena = &self.kernel.exprs;
        let facts = arena.facts(e);
        let is_along_one = matches!(Vec::from_iter(facts.free.iter())[..], [only] if self.kernel.has_dense_range(only));
        matches!(arena.node(e), Node::Read(_)) || (is_along_one && !facts.effects)
    }
}

impl Extremes {
    fn with(self, other: Self, arena: &mut Arena) -> Self {
        Self {
            least: lesser(arena, self.least, other.least),
            greatest: greater(arena, self.greatest, other.greatest),
            may_be_nan: arena.or(self.may_be_nan, other.may_be_nan),
        }
    }

    /// These if `condition` holds, and otherwise the others.
    fn or_else(self, other: Self, condition: ExprId, arena: &mut Arena) -> Self {
        Self {
            least: arena.choose(condition, self.least, other.least),
            greatest: arena.choose(condition, self.greatest, other.greatest),
            may_be_nan: arena.choose(condition, self.may_be_nan, other.may_be_nan),
        }
    }

    /// An extreme that has come out as NaN, as `inf - inf` does, says nothing.
    fn without_nan(self, arena: &mut Arena) -> Self {
        let whole = whole_type(arena, arena.ty(self.least));
        let [least, greatest] = [(self.least, whole.least), (self.greatest, whole.greatest)].map(|(found, unknown)| {
            let is_lost = is_nan(arena, found);
            arena.choose(is_lost, unknown, found)
        });
        Self { least, greatest, ..self }
    }

    fn may_be_infinite(self, arena: &mut Arena) -> ExprId {
        let are_finite = [self.least, self.greatest].map(|end| arena.apply(Op::IsFinite, &[end]));
        let are_finite = arena.and_all(are_finite);
        arena.not(are_finite)
    }
}

fn lesser(arena: &mut Arena, x: ExprId, y: ExprId) -> ExprId {
    arena.apply(if arena.ty(x) == Type::Bool { Op::And } else { Op::Min }, &[x, y])
}

fn greater(arena: &mut Arena, x: ExprId, y: ExprId) -> ExprId {
    arena.apply(if arena.ty(x) == Type::Bool { Op::Or } else { Op::Max }, &[x, y])
}

fn is_nan(arena: &mut Arena, e: ExprId) -> ExprId {
    arena.apply(Op::IsNan, &[e])
}

fn whole_type(arena: &mut Arena, ty: Type) -> Extremes {
    let [least, greatest] = [false, true].map(|is_greatest| match ty {
        Type::Bool => arena.truth(is_greatest),
        _ => arena.constant(Constant::extreme(ty, is_greatest), ty),
    });
    Extremes { least, greatest, may_be_nan: arena.truth(ty.is(Kinds::FLOAT)) }
}

/// By reductions over all its values. A sparse operand is taken to have a gap.
fn scanned(arena: &mut Arena, e: ExprId) -> Extremes {
    let ty = arena.ty(e);
    let indices = Vec::from_iter(arena.free(e).iter());
    let sparse = match *arena.node(e) {
        Node::Read(access) if arena.access(access).is_sparse() => Some(arena.has(access)),
        _ => None,
    };
    let guard = sparse.unwrap_or(arena.truth(true));
    let anywhere = |arena: &mut Arena, holds: ExprId| {
        let holds = arena.and(guard, holds);
        arena.any(&indices, holds, false)
    };
    let nan = is_nan(arena, e);
    let may_be_nan = anywhere(arena, nan);
    let [least, greatest] = if ty == Type::Bool {
        let fails = arena.not(e);
        let fails = anywhere(arena, fails);
        [arena.not(fails), anywhere(arena, e)]
    } else {
        [Op::Min, Op::Max].map(|op| {
            let monoid = arena.monoid(op, ty, Grouping::Free);
            arena.reduced(Reduction { indices: indices.clone(), guard, term: e, monoid, conditional: false })
        })
    };
    let stored = Extremes { least, greatest, may_be_nan };
    let zero = arena.zero(ty);
    let gap = Extremes { least: zero, greatest: zero, may_be_nan: arena.truth(false) };
    if sparse.is_some() { stored.with(gap, arena) } else { stored }
}

fn unary(op: Op, x: Extremes, ty: Type, arena: &mut Arena) -> Option<Extremes> {
    let from = arena.ty(x.least);
    let zero = arena.zero(from);
    let rising = |arena: &mut Arena, x: Extremes| Extremes {
        least: arena.apply_as(op, &[x.least], ty),
        greatest: arena.apply_as(op, &[x.greatest], ty),
        ..x
    };
    let swapped = Extremes { least: x.greatest, greatest: x.least, ..x };
    Some(match op {
        Op::Not if ty == Type::Bool => rising(arena, swapped),
        Op::Neg if ty.is(Kinds::FLOAT) => rising(arena, swapped),
        Op::Neg => binary(Op::Sub, Extremes { least: zero, greatest: zero, ..x }, x, arena)?,
        Op::Abs if ty.is(Kinds::UNSIGNED) => x,
        Op::Abs => {
            let negated = unary(Op::Neg, x, ty, arena)?;
            let nearest = greater(arena, x.least, negated.least);
            let sizes = Extremes {
                least: greater(arena, nearest, zero),
                greatest: greater(arena, x.greatest, negated.greatest),
                ..x
            };
            if ty.is(Kinds::FLOAT) {
                return Some(sizes);
            }
            let whole = whole_type(arena, ty);
            let is_in_range = arena.apply(Op::Gt, &[x.least, whole.least]);
            sizes.or_else(whole, is_in_range, arena)
        }
        Op::Sqrt => {
            let may_be_negative = arena.apply(Op::Lt, &[x.least, zero]);
            let may_be_nan = arena.or(x.may_be_nan, may_be_negative);
            let [least, greatest] = [x.least, x.greatest].map(|end| greater(arena, end, zero));
            rising(arena, Extremes { least, greatest, may_be_nan })
        }
        // A library's `exp` need not be monotonic to the last bit, but it is never negative.
        Op::Exp => Extremes { least: zero, greatest: whole_type(arena, ty).greatest, ..x },
        Op::Ceil | Op::Floor | Op::Round | Op::Trunc | Op::Widen => rising(arena, x),
        Op::Cast if ty.is(Kinds::FLOAT) || from == Type::Bool => rising(arena, x),
        Op::Cast if from.is(Kinds::INTEGER) => {
            let exact = [x.least, x.greatest].map(|end| arena.apply_as(Op::Cast, &[end], Type::F64));
            unless_it_wraps(rising(arena, x), &exact, &[], arena)
        }
        _ => return None,
    })
}

fn binary(op: Op, x: Extremes, y: Extremes, arena: &mut Arena) -> Option<Extremes> {
    let either_is_nan = arena.or(x.may_be_nan, y.may_be_nan);
    let never = arena.truth(false);
    Some(match op {
        Op::Gt => binary(Op::Lt, y, x, arena)?,
        Op::Ge => binary(Op::Le, y, x, arena)?,
        Op::Lt | Op::Le => {
            let always = arena.apply(op, &[x.greatest, y.least]);
            let are_numbers = arena.not(either_is_nan);
            Extremes {
                least: arena.and(always, are_numbers),
                greatest: arena.apply(op, &[x.least, y.greatest]),
                may_be_nan: never,
            }
        }
        Op::Eq => {
            let at_most = binary(Op::Le, x, y, arena)?;
            let at_least = binary(Op::Le, y, x, arena)?;
            Extremes {
                least: arena.and(at_most.least, at_least.least),
                greatest: arena.and(at_most.greatest, at_least.greatest),
                may_be_nan: never,
            }
        }
        Op::Ne => unary(Op::Not, binary(Op::Eq, x, y, arena)?, Type::Bool, arena)?,
        Op::Min | Op::Max => {
            let numbers = Extremes {
                least: arena.apply(op, &[x.least, y.least]),
                greatest: arena.apply(op, &[x.greatest, y.greatest]),
                may_be_nan: never,
            };
            // With a NaN, it gives the other operand.
            x.with(y, arena).or_else(numbers, either_is_nan, arena)
        }
        Op::Add | Op::Sub | Op::Mul => arithmetic(op, x, y, arena),
        Op::Div if arena.ty(x.least).is(Kinds::FLOAT) => {
            let zero = arena.zero(arena.ty(y.least));
            let keeps_sign = [arena.apply(Op::Gt, &[y.least, zero]), arena.apply(Op::Lt, &[y.greatest, zero])];
            let keeps_sign = arena.or_all(keeps_sign);
            let whole = whole_type(arena, arena.ty(zero));
            arithmetic(op, x, y, arena).or_else(whole, keeps_sign, arena)
        }
        _ => return None,
    })
}

/// An operator that has its extremes where both its operands have one of theirs.
fn arithmetic(op: Op, x: Extremes, y: Extremes, arena: &mut Arena) -> Extremes {
    let pairs = [[x.least, y.least], [x.least, y.greatest], [x.greatest, y.least], [x.greatest, y.greatest]];
    let corners = pairs.map(|pair| arena.apply(op, &pair));
    let [least, greatest] = match op {
        Op::Add => [corners[0], corners[3]],
        Op::Sub => [corners[1], corners[2]],
        _ => [Op::Min, Op::Max]
            .map(|extreme| corners[1..].iter().fold(corners[0], |all, &corner| arena.apply(extreme, &[all, corner]))),
    };
    if arena.ty(least).is(Kinds::FLOAT) {
        let causes = [x.may_be_nan, y.may_be_nan, x.may_be_infinite(arena), y.may_be_infinite(arena)];
        return Extremes { least, greatest, may_be_nan: arena.or_all(causes) }.without_nan(arena);
    }
    let pairs = pairs.map(|pair| pair.map(|end| arena.apply_as(Op::Cast, &[end], Type::F64)));
    let exact = pairs.map(|pair| arena.apply(op, &pair));
    unless_it_wraps(Extremes { least, greatest, ..x }, &exact, pairs.as_flattened(), arena)
}

/// The extremes of an integer if its type holds these `exact` values, which were computed in `f64` from `operands`.
fn unless_it_wraps(found: Extremes, exact: &[ExprId], operands: &[ExprId], arena: &mut Arena) -> Extremes {
    let ty = arena.ty(found.least);
    // A `usize` may have only 32 bits.
    let (lowest, highest) = if ty == Type::Usize { Type::U32.range() } else { ty.range() };
    let mut tests = Vec::new();
    for (values, lowest, highest) in [(exact, lowest.max(-EXACT), highest.min(EXACT)), (operands, -EXACT, EXACT)] {
        let [lowest, highest] = [lowest, highest].map(|limit| arena.int(limit, Type::F64));
        tests.extend(
            values.iter().flat_map(|&value| [[lowest, value], [value, highest]]).map(|pair| arena.apply(Op::Le, &pair)),
        );
    }
    let fits = arena.and_all(tests);
    let whole = whole_type(arena, ty);
    found.or_else(whole, fits, arena)
}
