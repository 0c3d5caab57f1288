//! A guard and an index go in, and the coordinates at which the guard can hold come out, as unions and intersections of
//! operands.

use crate::budget;
use crate::expr::{Arena, Node, Op};
use crate::ids::{AccessId, ExprId, IndexId};
use std::collections::HashMap;

/// A set of coordinates, made from the sets of its leaves.
#[derive(Clone, Debug, PartialEq)]
pub enum Support<Leaf> {
    Never,
    All,
    Leaf(Leaf),
    And(Vec<Self>),
    Or(Vec<Self>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Atom {
    /// The coordinates that this operand stores.
    Operand(AccessId),
    /// All coordinates or none, by something that does not depend on the index.
    Condition(ExprId),
}

impl Support<Atom> {
    /// `filling` gives the guard of the loops that fill a temporary.
    pub fn of(arena: &Arena, guard: ExprId, index: IndexId, filling: &dyn Fn(AccessId) -> ExprId) -> Self {
        Self::of_shared(arena, guard, index, filling, &mut HashMap::new())
    }

    fn of_shared(
        arena: &Arena,
        guard: ExprId,
        index: IndexId,
        filling: &dyn Fn(AccessId) -> ExprId,
        done: &mut HashMap<ExprId, Self>,
    ) -> Self {
        if let Some(known) = done.get(&guard) {
            return known.clone();
        }
        let mut of = |e| Self::of_shared(arena, e, index, filling, done);
        let support = match arena.node(guard) {
            Node::Const(value) if value.is_zero() => Self::Never,
            Node::Const(_) => Self::All,
            _ if !arena.free(guard).has(index) => Self::Leaf(Atom::Condition(guard)),
            &Node::Has(access) if arena.access(access).context.has(index) => of(filling(access)),
            &Node::Has(access) => Self::Leaf(Atom::Operand(access)),
            &Node::Found(fold) => of(arena.fold(fold).guard),
            Node::Apply(Op::And, parts) => Self::all_of([of(parts[0]), of(parts[1])]),
            Node::Apply(Op::Or, parts) => Self::any_of([of(parts[0]), of(parts[1])]),
            &Node::If([condition, then, otherwise]) => {
                Self::any_of([Self::all_of([of(condition), of(then)]), of(otherwise)])
            }
            _ => Self::All,
        };
        done.insert(guard, support.clone());
        support
    }
}

impl<Leaf: Clone + PartialEq> Support<Leaf> {
    pub fn all_of(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::joined(true, parts)
    }

    pub fn any_of(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::joined(false, parts)
    }

    /// Flattens, and drops every part that another makes redundant.
    fn joined(is_and: bool, parts: impl IntoIterator<Item = Self>) -> Self {
        let mut kept = Vec::<Self>::new();
        for part in parts.into_iter().flat_map(|part| part.parts(is_and)) {
            let redundant = |x: &Self, given: &Self| if is_and { given.is_within(x) } else { x.is_within(given) };
            if !kept.iter().any(|other| redundant(&part, other)) {
                kept.retain(|other| !redundant(other, &part));
                kept.push(part);
            }
        }
        match (kept.len(), is_and) {
            (0, true) => Self::All,
            (0, false) => Self::Never,
            (1, _) => kept.remove(0),
            (_, true) => Self::And(kept),
            (_, false) => Self::Or(kept),
        }
    }

    /// The sets that this is the intersection of, or else the union of.
    pub fn parts(self, is_and: bool) -> Vec<Self> {
        match (self, is_and) {
            (Self::And(parts), true) | (Self::Or(parts), false) => parts,
            (other, _) => vec![other],
        }
    }

    /// True only if this set is sure to lie inside the other.
    pub fn is_within(&self, other: &Self) -> bool {
        budget::spend(1);
        match (self, other) {
            (Self::Never, _) | (_, Self::All) => true,
            (Self::Or(parts), _) => parts.iter().all(|part| part.is_within(other)),
            (_, Self::And(parts)) => parts.iter().all(|part| self.is_within(part)),
            (Self::And(parts), _) if parts.iter().any(|part| part.is_within(other)) => true,
            (_, Self::Or(parts)) => parts.iter().any(|part| self.is_within(part)),
            _ => self == other,
        }
    }

    pub fn any_leaf(&self, test: &dyn Fn(&Leaf) -> bool) -> bool {
        *self != Self::Never && self.evaluate(&|leaf| leaf.is_some_and(test), |x, y| x | y, |x, y| x | y)
    }

    pub fn map<New: Clone + PartialEq>(&self, leaf: &mut dyn FnMut(&Leaf) -> Support<New>) -> Support<New> {
        match self {
            Self::Never => Support::Never,
            Self::All => Support::All,
            Self::Leaf(own) => leaf(own),
            Self::And(parts) => Support::all_of(Vec::from_iter(parts.iter().map(|part| part.map(leaf)))),
            Self::Or(parts) => Support::any_of(Vec::from_iter(parts.iter().map(|part| part.map(leaf)))),
        }
    }

    /// Evaluates the formula in some other algebra. `leaf` is given `None` for [`Support::All`].
    pub fn evaluate<R>(
        &self,
        leaf: &dyn Fn(Option<&Leaf>) -> R,
        and: impl Fn(R, R) -> R + Copy,
        or: impl Fn(R, R) -> R + Copy,
    ) -> R {
        let each = |parts: &[Self], join: &dyn Fn(R, R) -> R| {
            parts.iter().map(|part| part.evaluate(leaf, and, or)).reduce(join)
        };
        let result = match self {
            Self::Never => None,
            Self::All => Some(leaf(None)),
            Self::Leaf(own) => Some(leaf(Some(own))),
            Self::And(parts) => each(parts, &and),
            Self::Or(parts) => each(parts, &or),
        };
        result.expect("an empty support has no loop")
    }
}
