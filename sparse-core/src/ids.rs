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
pub struct IndexSet([u128; WORDS]);

const WORDS: usize = 4;
const WORD: usize = u128::BITS as usize;

impl IndexSet {
    /// How many indices a kernel may have, with those that the compiler adds.
    pub const CAPACITY: usize = WORDS * WORD - 1;
    pub const EMPTY: Self = Self([0; WORDS]);
    /// Stands for the arguments of a reduction's step, which vary as an index does.
    pub const ARGUMENTS: Self = Self::EMPTY.with_number(Self::CAPACITY);

    const fn with_number(mut self, number: usize) -> Self {
        self.0[number / WORD] |= 1 << (number % WORD);
        self
    }

    pub fn of(indices: &[IndexId]) -> Self {
        indices.iter().fold(Self::EMPTY, |set, index| set.with_number(index.number()))
    }

    pub fn is_empty(self) -> bool {
        self == Self::EMPTY
    }

    pub fn has(self, index: IndexId) -> bool {
        self.0[index.number() / WORD] >> (index.number() % WORD) & 1 == 1
    }

    pub fn meets(self, other: Self) -> bool {
        !self.within(other).is_empty()
    }

    pub fn covers(self, other: Self) -> bool {
        other.without(self).is_empty()
    }

    pub fn with(self, other: Self) -> Self {
        let [a, b, c, d] = self.0;
        let [e, f, g, h] = other.0;
        Self([a | e, b | f, c | g, d | h])
    }

    pub fn without(self, other: Self) -> Self {
        let [a, b, c, d] = other.0;
        self.within(Self([!a, !b, !c, !d]))
    }

    pub fn within(self, other: Self) -> Self {
        let [a, b, c, d] = self.0;
        let [e, f, g, h] = other.0;
        Self([a & e, b & f, c & g, d & h])
    }

    pub fn iter(self) -> impl Iterator<Item = IndexId> + Clone {
        let Self(mut left) = self.without(Self::ARGUMENTS);
        std::iter::from_fn(move || {
            let word = left.iter().position(|&bits| bits != 0)?;
            let bit = left[word].trailing_zeros() as usize;
            left[word] &= left[word] - 1;
            Some(IndexId::new(word * WORD + bit))
        })
    }

    /// Those of `indices` that are in the set, in their order.
    pub fn pick(self, indices: &[IndexId]) -> Vec<IndexId> {
        indices.iter().copied().filter(|&index| self.has(index)).collect()
    }
}

impl From<IndexId> for IndexSet {
    fn from(index: IndexId) -> Self {
        Self::EMPTY.with_number(index.number())
    }
}
