//! Conditions on indices, as sparse operands.
//!
//! A condition is *thin* along an index if it bounds that from both sides, as `j == i + 1`, `c == label[i]` and
//! `i <= j && j < i + w` do. Such a condition becomes an access that has an entry wherever it holds, and no arrays. The
//! rules for sparse operands then keep a result sparse and order the loops, and the merger turns it into an interval.
//! A condition such as `j < i` stays an ordinary expression, which bounds a loop all the same.

mod intervals;

use crate::expr::{Access, Arena, Condition, Guarded, Kinds, Node, Op, Presence, Type};
use crate::format::{Container, Format, LevelKind};
use crate::ids::{AccessId, ExprId, IndexId, IndexSet, TensorId};
use crate::kernel::{Kernel, Role, Tensor};
pub use intervals::Interval;
use intervals::{Comparison, Sides, opposite};
use std::collections::HashMap;

/// What some conditions, all of which hold, say of an index.
pub struct Solution {
    pub interval: Interval,
    pub is_thin: bool,
}

/// `None` if none of them bounds the index. Those that could fail, call or loop are passed over.
pub fn solve(kernel: &mut Kernel, conditions: &[ExprId], index: IndexId) -> Option<Solution> {
    let comparisons = comparisons(kernel, conditions, index);
    let arena = &mut kernel.exprs;
    let intervals = Vec::from_iter(comparisons.iter().map(|comparison| comparison.interval(arena)));
    let interval = intervals.into_iter().reduce(|all, interval| all.within(interval, arena))?;
    Some(Solution { interval, is_thin: sides(&comparisons).are_both() })
}

fn comparisons(kernel: &mut Kernel, conditions: &[ExprId], index: IndexId) -> Vec<Comparison> {
    let mut found = Vec::new();
    for &condition in conditions {
        let comparison = Comparison::of(&mut kernel.exprs, condition, index);
        found.extend(comparison.filter(|_| is_plain(kernel, condition)));
    }
    found
}

fn sides(comparisons: &[Comparison]) -> Sides {
    comparisons.iter().map(Comparison::sides).fold(Sides::default(), Sides::with)
}

/// Whether it can be evaluated before a loop, anywhere that its indices have values.
fn is_plain(kernel: &Kernel, e: ExprId) -> bool {
    let arena = &kernel.exprs;
    let is_settled = |access: AccessId| !arena.access(access).is_sparse() && !kernel.tensor_of(access).is_target();
    !arena.facts(e).effects && !arena.facts(e).loops && arena.accesses_under(&[e]).into_iter().all(is_settled)
}

/// Replaces a thin condition, or the opposite of one, by its access. The parts of `e` have been through this already.
pub fn recognised(kernel: &mut Kernel, e: ExprId) -> ExprId {
    let op = match *kernel.exprs.node(e) {
        Node::Apply(op @ (Op::And | Op::Or), _) => op,
        _ => return comparison(kernel, e).unwrap_or(e),
    };
    // The two sides of a band are in one chain of `&&`, and those of what lies outside it in one of `||`.
    let mut parts = kernel.exprs.parts(op, e);
    let mut groups = Vec::<Vec<usize>>::new();
    for (place, &part) in parts.iter().enumerate() {
        if opposite(&mut kernel.exprs, part).is_some() && is_plain(kernel, part) {
            let arena = &kernel.exprs;
            match groups.iter_mut().find(|group| arena.free(parts[group[0]]) == arena.free(part)) {
                Some(group) => group.push(place),
                None => groups.push(vec![place]),
            }
        }
    }
    let nothing = kernel.exprs.truth(op == Op::And);
    let mut has_band = false;
    for group in groups.into_iter().filter(|group| group.len() > 1) {
        let arena = &mut kernel.exprs;
        let each = group.iter().map(|&place| parts[place]);
        let sides =
            Vec::from_iter(each.filter_map(|part| if op == Op::Or { opposite(arena, part) } else { Some(part) }));
        let band = arena.and_all(sides);
        let Some(has) = as_access(kernel, band) else { continue };
        group.iter().for_each(|&place| parts[place] = nothing);
        // In the place of the first, it still comes before whatever either side guards.
        parts[group[0]] = if op == Op::Or { kernel.exprs.not(has) } else { has };
        has_band = true;
    }
    if has_band { parts.into_iter().fold(nothing, |all, part| kernel.exprs.apply(op, &[all, part])) } else { e }
}

/// One that divides, as `j == (i + 1) % n` does, may fail. It is then a test of its divisors, and a comparison that cannot.
fn comparison(kernel: &mut Kernel, e: ExprId) -> Option<ExprId> {
    let mut tests = Vec::new();
    let safe = with_safe_divisors(&mut kernel.exprs, e, &mut tests);
    let found = as_access(kernel, safe).or_else(|| as_opposite(kernel, safe))?;
    Some(kernel.exprs.and_all(tests.into_iter().chain([found])))
}

/// The same, but that an unsigned divisor with no index is at least 1. Each of the `tests` is true, unless it fails as the
/// division would have.
pub fn with_safe_divisors(arena: &mut Arena, e: ExprId, tests: &mut Vec<ExprId>) -> ExprId {
    arena.rewrite(e, &mut |arena, e| match arena.node(e).clone() {
        Node::Apply(op @ (Op::Div | Op::Rem), sides) if arena.may_divide_by_zero(op, &sides) => {
            let ty = arena.ty(e);
            if !ty.is(Kinds::INTEGER) || ty.is(Kinds::SIGNED) || !arena.free(sides[1]).is_empty() {
                return Some(e);
            }
            let [zero, one] = [0, 1].map(|number| arena.int(number, ty));
            let nothing = arena.apply(Op::Rem, &[sides[1], sides[1]]);
            tests.push(arena.apply(Op::Eq, &[nothing, zero]));
            let dividend = with_safe_divisors(arena, sides[0], tests);
            let divisor = arena.apply(Op::Max, &[sides[1], one]);
            Some(arena.apply(op, &[dividend, divisor]))
        }
        Node::Apply(..) if arena.facts(e).effects => None,
        _ => Some(e),
    })
}

/// The access for two comparisons that are thin together, where each has the truth that is given with it.
pub fn band(kernel: &mut Kernel, path: [(ExprId, bool); 2]) -> Option<ExprId> {
    let arena = &mut kernel.exprs;
    let [first, second] = path.map(|(e, holds)| {
        let other = opposite(arena, e).filter(|_| !matches!(arena.node(e), Node::Apply(Op::Not, _)))?;
        Some(if holds { e } else { other })
    });
    let both = kernel.exprs.and(first?, second?);
    if is_plain(kernel, both) { as_access(kernel, both) } else { None }
}

fn as_opposite(kernel: &mut Kernel, e: ExprId) -> Option<ExprId> {
    let other = opposite(&mut kernel.exprs, e)?;
    as_access(kernel, other).map(|has| kernel.exprs.not(has))
}

fn as_access(kernel: &mut Kernel, holds: ExprId) -> Option<ExprId> {
    let indices = Vec::from_iter(kernel.exprs.free(holds).iter());
    let parts = kernel.exprs.parts(Op::And, holds);
    let thin =
        Vec::from_iter(indices.iter().copied().filter(|&index| sides(&comparisons(kernel, &parts, index)).are_both()));
    let innermost = *thin.last()?;
    let tensor = tensor_of_rank(kernel, indices.len());
    let condition = Some(Condition { holds, thin_along: IndexSet::of(&thin) });
    let access = kernel
        .exprs
        .add_access(Access { condition, ..Access::plain(tensor, &indices, Presence::Iterated, Type::Bool) });
    let access = with_innermost(&mut kernel.exprs, access, innermost);
    Some(kernel.exprs.has(access))
}

/// All conditions on so many indices share one tensor, whose last level is an interval.
fn tensor_of_rank(kernel: &mut Kernel, rank: usize) -> TensorId {
    let known =
        kernel.tensors.iter().find(|(_, tensor)| tensor.role == Role::Condition && tensor.format.rank() == rank);
    known.map(|(id, _)| id).unwrap_or_else(|| {
        let mut format = Format::uniform(Container::Tensor, LevelKind::Dense, rank);
        format.levels[rank - 1].kind = LevelKind::Interval;
        kernel.tensors.add(Tensor::new("interval".to_owned(), Role::Condition, format, Type::Bool))
    })
}

/// The same condition, with this index in its last level. It has no arrays, so any order is as good as another.
pub fn with_innermost(arena: &mut Arena, condition: AccessId, index: IndexId) -> AccessId {
    let mut access = arena.access(condition).clone();
    access.subscripts.sort_by_key(|subscript| (subscript.whole() == Some(index), subscript.whole()));
    arena.add_access(access)
}

/// Turns a condition back into a plain expression wherever it cannot spare a loop any step, so that it has no say in the
/// order of the loops there. `if i != j { d[[i, j]] } else { 0.0 }` is then planned as `d[[i, j]]` is.
pub struct Confiner<'a> {
    arena: &'a mut Arena,
    done: HashMap<(ExprId, Place), ExprId>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    /// Work is skipped where this is false.
    Guard,
    Value,
}

impl<'a> Confiner<'a> {
    pub fn new(arena: &'a mut Arena) -> Self {
        Self { arena, done: HashMap::new() }
    }

    pub fn body(&mut self, body: Guarded) -> Guarded {
        Guarded { guard: self.at(body.guard, Place::Guard), value: self.value(body.value) }
    }

    pub fn value(&mut self, e: ExprId) -> ExprId {
        self.at(e, Place::Value)
    }

    fn at(&mut self, e: ExprId, place: Place) -> ExprId {
        if let Some(&known) = self.done.get(&(e, place)) {
            return known;
        }
        let arena = &*self.arena;
        let children = arena.children(e);
        let is_bool = arena.ty(e) == Type::Bool;
        let (first, later) = match *arena.node(e) {
            Node::Has(access) if place == Place::Value => {
                return arena.access(access).condition.map_or(e, |it| it.holds);
            }
            Node::Reduce(_) | Node::NonEmpty(_) => (Place::Guard, Place::Value),
            Node::Apply(Op::And | Op::Or, _) | Node::If(_) if is_bool && place == Place::Guard => (place, place),
            // It masks a reduction.
            Node::Apply(Op::And, _) | Node::If(_) if arena.facts(children[1]).loops => (Place::Guard, Place::Value),
            _ => (Place::Value, Place::Value),
        };
        let places = [first].into_iter().chain(std::iter::repeat(later));
        let children = Vec::from_iter(children.into_iter().zip(places).map(|(child, place)| self.at(child, place)));
        let confined = self.arena.with_children(e, &children);
        self.done.insert((e, place), confined);
        confined
    }
}

#[cfg(test)]
mod tests;
