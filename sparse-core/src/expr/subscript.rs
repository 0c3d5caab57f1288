//! Subscripts. Most are affine: whole multiples of indices and of run-time scalars, and a constant.

use crate::ids::{ExprId, IndexId, IndexSet, ScalarId};

/// Each list is sorted, and holds no zero. Values are exact integers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Subscript {
    pub terms: Vec<(IndexId, i128)>,
    /// The terms that are also multiplied by a number that is known only at run time. Their coefficients are 1 or -1.
    pub strides: Vec<(IndexId, Stride)>,
    pub shift: Shift,
    /// If it has this, it has nothing else.
    pub computed: Option<Computed>,
}

/// The part of a subscript that no loop of its statement changes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Shift {
    pub scalars: Vec<(ScalarId, i128)>,
    pub constant: i128,
}

/// It is never negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Stride {
    Scalar(ScalarId),
    Extent(IndexId),
}

/// A subscript that is not affine, as `p[i]` and `i / m` are not. It can neither fail, call nor loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Computed {
    pub value: ExprId,
    pub free: IndexSet,
}

impl From<IndexId> for Subscript {
    fn from(index: IndexId) -> Self {
        Self { terms: vec![(index, 1)], ..Self::default() }
    }
}

impl From<Shift> for Subscript {
    fn from(shift: Shift) -> Self {
        Self { shift, ..Self::default() }
    }
}

impl Subscript {
    /// Within these, no arithmetic on subscripts can overflow `i128`.
    pub const LARGEST_FACTOR: i128 = 1 << 32;
    const LARGEST_CONSTANT: i128 = 1 << 64;
    const MOST_STRIDES: usize = 3;

    pub fn all_of(indices: &[IndexId]) -> Vec<Self> {
        indices.iter().map(|&index| index.into()).collect()
    }

    pub fn strided(index: IndexId, stride: Stride) -> Self {
        Self { strides: vec![(index, stride)], ..index.into() }
    }

    /// The index, if the subscript is only that.
    pub fn whole(&self) -> Option<IndexId> {
        self.terms.first().map(|&(index, _)| index).filter(|&index| *self == index.into())
    }

    pub fn constant(&self) -> Option<i128> {
        (self.is_shift() && self.shift.scalars.is_empty()).then_some(self.shift.constant)
    }

    /// The scalar, if the subscript is only that.
    pub fn scalar(&self) -> Option<ScalarId> {
        let [(scalar, 1)] = self.shift.scalars[..] else { return None };
        (self.is_shift() && self.shift.constant == 0).then_some(scalar)
    }

    /// Those of its shift and of its strides.
    pub fn scalars(&self) -> impl Iterator<Item = ScalarId> {
        let strides =
            self.strides.iter().filter_map(|&(_, it)| if let Stride::Scalar(it) = it { Some(it) } else { None });
        self.shift.scalars.iter().map(|&(scalar, _)| scalar).chain(strides)
    }

    pub fn is_shift(&self) -> bool {
        self.terms.is_empty() && self.computed.is_none()
    }

    pub fn indices(&self) -> IndexSet {
        let computed = self.computed.map_or(IndexSet::EMPTY, |computed| computed.free);
        self.terms.iter().fold(computed, |all, &(index, _)| all.with(index.into()))
    }

    /// Without its stride, if it has one.
    pub fn coefficient(&self, index: IndexId) -> i128 {
        self.terms.iter().find(|&&(other, _)| other == index).map_or(0, |&(_, coefficient)| coefficient)
    }

    pub fn stride(&self, index: IndexId) -> Option<Stride> {
        self.strides.iter().find(|&&(other, _)| other == index).map(|&(_, stride)| stride)
    }

    /// Without the term of one index.
    pub fn without(&self, index: IndexId) -> Self {
        let mut rest = self.clone();
        rest.terms.retain(|&(other, _)| other != index);
        rest.strides.retain(|&(other, _)| other != index);
        rest
    }

    /// With the indices of its terms replaced, each by a different one.
    pub fn renamed(&self, name: impl Fn(IndexId) -> IndexId) -> Self {
        let mut renamed = self.clone();
        renamed.terms.iter_mut().for_each(|(index, _)| *index = name(*index));
        renamed.strides.iter_mut().for_each(|(index, _)| *index = name(*index));
        renamed.terms.sort_unstable();
        renamed.strides.sort_unstable();
        renamed
    }

    /// Whether [`plus`](Self::plus) would keep the rules for strides.
    pub fn may_add(&self, factor: i128, other: &Self) -> bool {
        let is_apart =
            |strided: &Self, rest: &Self| strided.strides.iter().all(|&(index, _)| !rest.indices().has(index));
        (other.strides.is_empty() || factor.unsigned_abs() == 1)
            && self.strides.len() + other.strides.len() <= Self::MOST_STRIDES
            && is_apart(self, other)
            && is_apart(other, self)
    }

    /// `self + factor * other`, for affine ones that [may be added](Self::may_add). `None` if a number in that is past
    /// the limits.
    pub fn plus(&self, factor: i128, other: &Self) -> Option<Self> {
        let constant = self.shift.constant.checked_add(factor.checked_mul(other.shift.constant)?)?;
        let shift = Shift { scalars: added(&self.shift.scalars, factor, &other.shift.scalars)?, constant };
        let mut strides = [&self.strides[..], &other.strides].concat();
        strides.sort_unstable();
        let sum = Self { terms: added(&self.terms, factor, &other.terms)?, strides, shift, computed: None };
        (constant.unsigned_abs() <= Self::LARGEST_CONSTANT as u128).then_some(sum)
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
