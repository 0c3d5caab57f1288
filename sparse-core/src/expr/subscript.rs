//! Affine subscripts: whole multiples of indices and of run-time scalars, and a constant.

use crate::ids::{IndexId, IndexSet, ScalarId};

/// Each list is sorted, and holds no zero. Values are exact integers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Subscript {
    pub terms: Vec<(IndexId, i128)>,
    pub shift: Shift,
}

/// The part of a subscript that is known on entry.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Shift {
    pub scalars: Vec<(ScalarId, i128)>,
    pub constant: i128,
}

impl From<IndexId> for Subscript {
    fn from(index: IndexId) -> Self {
        Self { terms: vec![(index, 1)], shift: Shift::default() }
    }
}

impl From<Shift> for Subscript {
    fn from(shift: Shift) -> Self {
        Self { terms: Vec::new(), shift }
    }
}

impl Subscript {
    /// Within these, no arithmetic on subscripts can overflow `i128`.
    pub const LARGEST_FACTOR: i128 = 1 << 32;
    const LARGEST_CONSTANT: i128 = 1 << 64;

    pub fn all_of(indices: &[IndexId]) -> Vec<Self> {
        indices.iter().map(|&index| index.into()).collect()
    }

    /// The index, if the subscript is only that.
    pub fn whole(&self) -> Option<IndexId> {
        self.terms.first().map(|&(index, _)| index).filter(|&index| *self == index.into())
    }

    pub fn constant(&self) -> Option<i128> {
        (self.terms.is_empty() && self.shift.scalars.is_empty()).then_some(self.shift.constant)
    }

    pub fn indices(&self) -> IndexSet {
        self.terms.iter().fold(IndexSet::EMPTY, |all, &(index, _)| all.with(index.into()))
    }

    pub fn coefficient(&self, index: IndexId) -> i128 {
        self.terms.iter().find(|&&(other, _)| other == index).map_or(0, |&(_, coefficient)| coefficient)
    }

    pub fn without(&self, index: IndexId) -> Self {
        Self {
            terms: self.terms.iter().copied().filter(|&(other, _)| other != index).collect(),
            shift: self.shift.clone(),
        }
    }

    pub fn renamed(&self, from: IndexId, to: IndexId) -> Self {
        self.without(from).plus(self.coefficient(from), &to.into()).expect("no number in it grows")
    }

    /// `self + factor * other`, unless a number in that is past the limits.
    pub fn plus(&self, factor: i128, other: &Self) -> Option<Self> {
        let constant = self.shift.constant.checked_add(factor.checked_mul(other.shift.constant)?)?;
        let shift = Shift { scalars: added(&self.shift.scalars, factor, &other.shift.scalars)?, constant };
        (constant.unsigned_abs() <= Self::LARGEST_CONSTANT as u128)
            .then_some(Self { terms: added(&self.terms, factor, &other.terms)?, shift })
    }
}

fn added<K: Copy + Ord>(terms: &[(K, i128)], factor: i128, other: &[(K, i128)]) -> Option<Vec<(K, i128)>> {
    let mut sums = std::collections::BTreeMap::from_iter(terms.iter().copied());
    for &(key, multiple) in other {
        let sum = sums.entry(key).or_default();
        *sum = factor
            .checked_mul(multiple)?
            .checked_add(*sum)
            .filter(|sum| sum.unsigned_abs() <= Subscript::LARGEST_FACTOR as u128)?;
    }
    Some(sums.into_iter().filter(|&(_, multiple)| multiple != 0).collect())
}
