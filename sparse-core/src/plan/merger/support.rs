//! Sets of coordinates, as unions and intersections of simpler ones.

use crate::budget::Budget;

/// It is kept flat, and without parts that others make redundant.
#[derive(Clone, Debug, PartialEq)]
pub enum Support<Leaf> {
    Never,
    All,
    Leaf(Leaf),
    And(Vec<Self>),
    Or(Vec<Self>),
}

#[derive(Clone, Copy, PartialEq)]
enum Connective {
    And,
    Or,
}

impl<Leaf: Clone + PartialEq> Support<Leaf> {
    pub fn all_of(parts: impl IntoIterator<Item = Self>, budget: &Budget) -> Self {
        Self::joined(Connective::And, parts, budget)
    }

    pub fn any_of(parts: impl IntoIterator<Item = Self>, budget: &Budget) -> Self {
        Self::joined(Connective::Or, parts, budget)
    }

    fn joined(connective: Connective, parts: impl IntoIterator<Item = Self>, budget: &Budget) -> Self {
        let is_redundant = |part: &Self, beside: &Self| match connective {
            Connective::And => beside.is_within(part, budget),
            Connective::Or => part.is_within(beside, budget),
        };
        let mut kept = Vec::<Self>::new();
        for part in parts.into_iter().flat_map(|part| part.parts(connective)) {
            budget.spend(4 * part.size());
            if !kept.iter().any(|other| is_redundant(&part, other)) {
                kept.retain(|other| !is_redundant(other, &part));
                kept.push(part);
            }
        }
        match (kept.len(), connective) {
            (0, Connective::And) => Self::All,
            (0, Connective::Or) => Self::Never,
            (1, _) => kept.remove(0),
            (_, Connective::And) => Self::And(kept),
            (_, Connective::Or) => Self::Or(kept),
        }
    }

    /// The sets that this is the intersection of.
    pub fn conjuncts(self) -> Vec<Self> {
        self.parts(Connective::And)
    }

    fn parts(self, connective: Connective) -> Vec<Self> {
        match (self, connective) {
            (Self::And(parts), Connective::And) | (Self::Or(parts), Connective::Or) => parts,
            (other, _) => vec![other],
        }
    }

    fn size(&self) -> usize {
        match self {
            Self::And(parts) | Self::Or(parts) => 1 + parts.iter().map(Self::size).sum::<usize>(),
            _ => 1,
        }
    }

    /// True only if this set is sure to lie inside the other. With no budget left, nothing is sure.
    fn is_within(&self, other: &Self, budget: &Budget) -> bool {
        budget.spend(1);
        match (self, other) {
            (Self::Never, _) | (_, Self::All) => true,
            _ if budget.is_exhausted() => false,
            (Self::Or(parts), _) => parts.iter().all(|part| part.is_within(other, budget)),
            (_, Self::And(parts)) => parts.iter().all(|part| self.is_within(part, budget)),
            (Self::And(parts), _) if parts.iter().any(|part| part.is_within(other, budget)) => true,
            (_, Self::Or(parts)) => parts.iter().any(|part| self.is_within(part, budget)),
            _ => self == other,
        }
    }

    /// Whether it has a coordinate that is in just the leaves which `has` picks.
    pub fn holds(&self, has: impl Fn(&Leaf) -> bool) -> bool {
        *self != Self::Never && self.evaluate(&|leaf| leaf.is_none_or(&has), |x, y| x & y, |x, y| x | y)
    }

    /// Whether it has all the coordinates of this leaf.
    pub fn includes(&self, leaf: &Leaf) -> bool {
        self.holds(|other| other == leaf)
    }

    /// Whether it has only coordinates of this leaf.
    pub fn requires(&self, leaf: &Leaf) -> bool {
        !self.holds(|other| other != leaf)
    }

    pub fn leaves(&self) -> Vec<&Leaf> {
        match self {
            Self::Never | Self::All => Vec::new(),
            Self::Leaf(leaf) => vec![leaf],
            Self::And(parts) | Self::Or(parts) => parts.iter().flat_map(Self::leaves).collect(),
        }
    }

    pub fn map<New: Clone + PartialEq>(
        &self,
        replace: &mut dyn FnMut(&Leaf) -> Support<New>,
        budget: &Budget,
    ) -> Support<New> {
        let mut each = |parts: &[Self]| Vec::from_iter(parts.iter().map(|part| part.map(replace, budget)));
        match self {
            Self::Never => Support::Never,
            Self::All => Support::All,
            Self::Leaf(leaf) => replace(leaf),
            Self::And(parts) => Support::all_of(each(parts), budget),
            Self::Or(parts) => Support::any_of(each(parts), budget),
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
            Self::Leaf(only) => Some(leaf(Some(only))),
            Self::And(parts) => each(parts, &and),
            Self::Or(parts) => each(parts, &or),
        };
        result.expect("an empty support has no loop")
    }
}
