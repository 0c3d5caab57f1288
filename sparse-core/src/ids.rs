//! Typed ids, and the tables that hand them out.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

pub trait Id: Copy {
    fn new(number: usize) -> Self;
    fn number(self) -> usize;
}

macro_rules! ids {
    ($($name:ident)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);

        impl Id for $name {
            fn new(number: usize) -> Self {
                Self(number as u32)
            }
            fn number(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

ids!(AccessId CallId ExprId FailureId HiddenId IndexId LabelId ReductionId ScalarId TensorId TermId TypeVar VarId);
ids!(FlagsId ItemsId WordsId);

#[derive(Clone, Debug)]
pub struct Table<K, V>(Vec<V>, PhantomData<K>);

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self(Vec::new(), PhantomData)
    }
}

impl<K: Id, V> Table<K, V> {
    pub fn add(&mut self, item: V) -> K {
        self.0.push(item);
        K::new(self.0.len() - 1)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn ids(&self) -> impl Iterator<Item = K> + use<K, V> {
        (0..self.0.len()).map(K::new)
    }

    pub fn iter(&self) -> impl Iterator<Item = (K, &V)> {
        self.ids().zip(&self.0)
    }
}

impl<K, V> FromIterator<V> for Table<K, V> {
    fn from_iter<Items: IntoIterator<Item = V>>(items: Items) -> Self {
        Self(Vec::from_iter(items), PhantomData)
    }
}

impl<K: Id, V> Index<K> for Table<K, V> {
    type Output = V;
    fn index(&self, id: K) -> &V {
        &self.0[id.number()]
    }
}

impl<K: Id, V> IndexMut<K> for Table<K, V> {
    fn index_mut(&mut self, id: K) -> &mut V {
        &mut self.0[id.number()]
    }
}

/// A set of a kernel's indices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct IndexSet(u128);

impl IndexSet {
    /// How many indices a kernel may have.
    pub const CAPACITY: usize = 127;
    pub const EMPTY: Self = Self(0);
    /// Stands for the arguments of a reduction's step, which vary as an index does.
    pub const ARGUMENTS: Self = Self(1 << Self::CAPACITY);

    pub fn of(indices: &[IndexId]) -> Self {
        Self(indices.iter().fold(0, |set, index| set | 1 << index.number()))
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn has(self, index: IndexId) -> bool {
        self.meets(index.into())
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn covers(self, other: Self) -> bool {
        other.without(self).is_empty()
    }

    pub fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn within(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn iter(self) -> impl Iterator<Item = IndexId> {
        (0..Self::CAPACITY).map(IndexId::new).filter(move |&index| self.has(index))
    }

    /// Those of `indices` that are in the set, in their order.
    pub fn pick(self, indices: &[IndexId]) -> Vec<IndexId> {
        indices.iter().copied().filter(|&index| self.has(index)).collect()
    }
}

impl From<IndexId> for IndexSet {
    fn from(index: IndexId) -> Self {
        Self::of(&[index])
    }
}
