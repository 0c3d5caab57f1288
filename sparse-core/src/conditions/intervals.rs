//! Solves a comparison of integers for one index: `i <= j + 1` holds only for `j` in `i - 1..`.
//!
//! Integers wrap, so the solutions are an arc of the circle of their type. An [`Interval`] covers at least the part of
//! that arc which is in the index's range. It may cover more, since the comparison is still made at each step.

use crate::expr::{Arena, Constant, Kinds, Node, Op, Type};
use crate::ids::{ExprId, IndexId};

/// Of an index. `start` is at most `end`, which is at most its extent.
#[derive(Clone, Copy)]
pub struct Interval {
    pub start: ExprId,
    pub end: ExprId,
}

impl Interval {
    pub fn within(self, other: Self, arena: &mut Arena) -> Self {
        let end = arena.apply(Op::Min, &[self.end, other.end]);
        let start = arena.apply(Op::Max, &[self.start, other.start]);
        Self { start: arena.apply(Op::Min, &[start, end]), end }
    }
}

/// The sides from which something bounds an index.
#[derive(Clone, Copy, Default)]
pub struct Sides {
    pub below: bool,
    pub above: bool,
}

impl Sides {
    pub fn with(self, other: Self) -> Self {
        Self { below: self.below || other.below, above: self.above || other.above }
    }

    pub fn are_both(self) -> bool {
        self.below && self.above
    }
}

/// `offset + index` or `offset - index`, in an unsigned type.
#[derive(Clone, Copy)]
struct Line {
    offset: ExprId,
    falls: bool,
}

/// `line op limit`, `line.abs() op limit` or `line / divisor == limit`, where only `line` has the index.
pub struct Comparison {
    index: IndexId,
    line: Line,
    is_absolute: bool,
    divisor: Option<ExprId>,
    op: Op,
    limit: ExprId,
}

/// The comparison of integers that holds where this one does not.
pub fn opposite(arena: &mut Arena, e: ExprId) -> Option<ExprId> {
    let Node::Apply(op, operands) = arena.node(e).clone() else { return None };
    let other = match op {
        Op::Not => return arena.ty(e).is(Kinds::BOOL).then_some(operands[0]),
        _ if !arena.ty(operands[0]).is(Kinds::INTEGER) => return None,
        Op::Lt => Op::Ge,
        Op::Le => Op::Gt,
        Op::Gt => Op::Le,
        Op::Ge => Op::Lt,
        Op::Ne => Op::Eq,
        _ => return None,
    };
    Some(arena.apply(other, &operands))
}

impl Comparison {
    /// `None` unless `e` is a comparison that bounds the index.
    pub fn of(arena: &mut Arena, e: ExprId, index: IndexId) -> Option<Self> {
        let Node::Apply(op, operands) = arena.node(e).clone() else { return None };
        let mirrored = match op {
            Op::Not => return opposite(arena, operands[0]).and_then(|other| Self::of(arena, other, index)),
            Op::Eq => Op::Eq,
            Op::Lt => Op::Gt,
            Op::Le => Op::Ge,
            Op::Gt => Op::Lt,
            Op::Ge => Op::Le,
            _ => return None,
        };
        let ty = arena.ty(operands[0]);
        let unsigned = unsigned(ty)?;
        let (op, varying, limit) = match [0, 1].map(|side| arena.free(operands[side]).has(index)) {
            [true, false] => (op, operands[0], operands[1]),
            [false, true] => (mirrored, operands[1], operands[0]),
            _ => return None,
        };
        let limit = arena.apply_as(Op::Cast, &[limit], unsigned);
        if let Node::Apply(Op::Abs, inside) = arena.node(varying).clone() {
            let line = line(arena, inside[0], index, unsigned)?;
            let is_near = ty.is(Kinds::SIGNED) && matches!(op, Op::Eq | Op::Lt | Op::Le);
            return is_near.then_some(Self { index, line, is_absolute: true, divisor: None, op, limit });
        }
        if let Some([x, y]) = distance(arena, varying).filter(|_| matches!(op, Op::Eq | Op::Lt | Op::Le)) {
            let difference = arena.apply(Op::Sub, &[x, y]);
            let line = line(arena, difference, index, unsigned)?;
            // No two numbers are more than half a circle apart.
            let half = arena.int(unsigned.range().1 / 2, unsigned);
            let limit = arena.apply(Op::Min, &[limit, half]);
            return Some(Self { index, line, is_absolute: true, divisor: None, op, limit });
        }
        if let Node::Apply(Op::Div, sides) = arena.node(varying).clone() {
            let is_block = op == Op::Eq && ty == unsigned && !arena.free(sides[1]).has(index);
            let line = if is_block { line(arena, sides[0], index, unsigned)? } else { return None };
            return Some(Self { index, line, is_absolute: false, divisor: Some(sides[1]), op, limit });
        }
        // Signed numbers are in the order of the unsigned ones half a circle on.
        let bias = arena.int(ty.range().0, unsigned);
        let line = line(arena, varying, index, unsigned)?;
        let line = Line { offset: arena.apply(Op::Add, &[line.offset, bias]), ..line };
        Some(Self { index, line, is_absolute: false, divisor: None, op, limit: arena.apply(Op::Add, &[limit, bias]) })
    }

    pub fn sides(&self) -> Sides {
        if self.is_absolute || self.op == Op::Eq {
            return Sides { below: true, above: true };
        }
        let above = matches!(self.op, Op::Lt | Op::Le) != self.line.falls;
        Sides { below: !above, above }
    }

    pub fn interval(&self, arena: &mut Arena) -> Interval {
        let ty = arena.ty(self.limit);
        let wide = if ty == Type::Usize { ty } else { Type::U64 };
        let extent = arena.extent(self.index);
        let extent = arena.apply_as(Op::Cast, &[extent], wide);
        let zero = arena.zero(wide);
        let one = arena.int(1, wide);

        let arc = self.arc(arena);
        let ends = if self.line.falls { [arc.last, arc.first] } else { [arc.first, arc.last] };
        let [first, last] = ends.map(|value| self.index_at(arena, value, wide));
        let is_straight = arena.apply(Op::Le, &[first, last]);
        let starts_outside = arena.apply(Op::Ge, &[first, extent]);
        let is_one_piece = arena.or(is_straight, starts_outside);
        let ends_inside = arena.apply(Op::Lt, &[last, extent]);
        let ends_early = arena.and(is_one_piece, ends_inside);
        let after_last = arena.apply(Op::Add, &[last, one]);
        let end = arena.choose(ends_early, after_last, extent);
        let end = arena.choose(arc.is_empty, zero, end);
        let start = arena.choose(is_straight, first, zero);
        let start = arena.apply(Op::Min, &[start, end]);

        let has_others = self.has_other_solutions(arena, extent);
        let [start, end] = [(zero, start), (extent, end)].map(|(whole, solved)| {
            let bound = arena.choose(has_others, whole, solved);
            arena.apply_as(Op::Cast, &[bound], Type::Usize)
        });
        Interval { start, end }
    }

    /// The values of the line for which the comparison holds.
    fn arc(&self, arena: &mut Arena) -> Arc {
        let ty = arena.ty(self.limit);
        let limit = self.limit;
        let lowest = arena.zero(ty);
        let highest = arena.constant(Constant::extreme(ty, true), ty);
        let one = arena.int(1, ty);
        let never = arena.truth(false);
        let (first, last, is_empty) = match self.op {
            _ if self.is_absolute => (negated(arena, limit), limit, never),
            _ if let Some(divisor) = self.divisor => {
                let first = arena.apply(Op::Mul, &[limit, divisor]);
                let after = arena.apply(Op::Add, &[first, divisor]);
                (first, arena.apply(Op::Sub, &[after, one]), never)
            }
            Op::Lt => (lowest, arena.apply(Op::Sub, &[limit, one]), arena.apply(Op::Eq, &[limit, lowest])),
            Op::Le => (lowest, limit, never),
            Op::Gt => (arena.apply(Op::Add, &[limit, one]), highest, arena.apply(Op::Eq, &[limit, highest])),
            Op::Ge => (limit, highest, never),
            _ => (limit, limit, never),
        };
        Arc { first, last, is_empty }
    }

    /// The least index at which the line has this value.
    fn index_at(&self, arena: &mut Arena, value: ExprId, wide: Type) -> ExprId {
        let Line { offset, falls } = self.line;
        let index = arena.apply(Op::Sub, &if falls { [offset, value] } else { [value, offset] });
        arena.apply_as(Op::Cast, &[index], wide)
    }

    /// Whether the range goes round the circle more than once, or reaches the one number whose `abs` is negative.
    fn has_other_solutions(&self, arena: &mut Arena, extent: ExprId) -> ExprId {
        let ty = arena.ty(self.limit);
        let wide = arena.ty(extent);
        let mut found = arena.truth(false);
        if ty != wide {
            let circle = arena.int(1 << ty.bits(), wide);
            found = arena.apply(Op::Gt, &[extent, circle]);
        }
        if self.is_absolute {
            let most_negative = arena.int(1 << (ty.bits() - 1), ty);
            let index = self.index_at(arena, most_negative, wide);
            let is_reached = arena.apply(Op::Lt, &[index, extent]);
            found = arena.or(found, is_reached);
        }
        found
    }
}

/// From `first` up to `last`, and through zero if need be.
struct Arc {
    first: ExprId,
    last: ExprId,
    is_empty: ExprId,
}

/// The two numbers, if this is the greater less the lesser, as `abs_diff` is.
fn distance(arena: &Arena, e: ExprId) -> Option<[ExprId; 2]> {
    let Node::Apply(Op::Sub, ends) = arena.node(e) else { return None };
    match (arena.node(ends[0]), arena.node(ends[1])) {
        (Node::Apply(Op::Max, sides), Node::Apply(Op::Min, same))
            if sides == same && !arena.ty(e).is(Kinds::SIGNED) =>
        {
            Some([sides[0], sides[1]])
        }
        _ => None,
    }
}

fn unsigned(ty: Type) -> Option<Type> {
    let as_wide = [Type::U8, Type::U16, Type::U32, Type::U64].into_iter().find(|other| other.bits() == ty.bits());
    if ty == Type::Usize { Some(ty) } else { as_wide.filter(|_| ty.is(Kinds::INTEGER)) }
}

/// An unsigned type has no `-`.
fn negated(arena: &mut Arena, x: ExprId) -> ExprId {
    let complement = arena.apply(Op::Not, &[x]);
    let one = arena.int(1, arena.ty(x));
    arena.apply(Op::Add, &[complement, one])
}

/// `e` has the index, and is as wide as `ty`.
fn line(arena: &mut Arena, e: ExprId, index: IndexId, ty: Type) -> Option<Line> {
    let rising = Line { offset: arena.zero(ty), falls: false };
    let Node::Apply(op, operands) = arena.node(e).clone() else {
        return (*arena.node(e) == Node::Index(index)).then_some(rising);
    };
    let reversed = |arena: &mut Arena, line: Line| Line { offset: negated(arena, line.offset), falls: !line.falls };
    match (op, &operands[..]) {
        // No type is wider than an index's, so a cast from that keeps sums.
        (Op::Cast, &[inside]) if arena.ty(inside) == Type::Usize => line(arena, inside, index, ty),
        (Op::Neg, &[inside]) => line(arena, inside, index, ty).map(|line| reversed(arena, line)),
        (Op::Add | Op::Sub, &[left, right]) if arena.free(left).has(index) != arena.free(right).has(index) => {
            let is_on_left = arena.free(left).has(index);
            let varying = line(arena, if is_on_left { left } else { right }, index, ty)?;
            let other = arena.apply_as(Op::Cast, &[if is_on_left { right } else { left }], ty);
            let (varying, op) =
                if op == Op::Sub && !is_on_left { (reversed(arena, varying), Op::Add) } else { (varying, op) };
            Some(Line { offset: arena.apply(op, &[varying.offset, other]), ..varying })
        }
        _ => None,
    }
}
