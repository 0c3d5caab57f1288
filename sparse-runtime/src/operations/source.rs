//! An operand of an everyday operation, whether it owns its arrays or borrows them.

use crate::error::{Outcome, or_panic};
use crate::tensor::{Kind, check_count, counting};
use crate::{Compressed, CsrView, Dense, Element, Error, IndexType, Levels, Tensor, View};

/// A [`Tensor`], a [`View`], or a reference to either. This trait is sealed.
pub trait Sparse {
    /// What it holds.
    type Element: Element;
    /// Its format.
    type Levels: Levels;
    /// The type of its positions and coordinates.
    type Index: IndexType;

    /// No other crate can name its result, which seals the trait.
    #[doc(hidden)]
    fn source(&self) -> Source<'_, Self::Element, Self::Levels, Self::Index>;

    /// Its pattern, with a new value for each old one.
    #[doc(hidden)]
    fn with_values<U: Element>(&self, values: Vec<U>) -> Tensor<U, Self::Levels, Self::Index>;
}

/// The tensor with the format and the types of `S`. For a [`CsrView`] that is a [`Csr`](crate::Csr).
pub type Owned<S> = Tensor<<S as Sparse>::Element, <S as Sparse>::Levels, <S as Sparse>::Index>;

pub struct Source<'a, T, L: Levels, I> {
    pub(super) shape: L::Shape,
    pub(super) arrays: Arrays<'a, T, L, I>,
}

pub(super) enum Arrays<'a, T, L: Levels, I> {
    /// For just the formats that [are direct](Source::IS_DIRECT).
    Direct(CsrView<'a, T, I>),
    Other(&'a Tensor<T, L, I>),
}

impl<T: Element, L: Levels, I: IndexType> Sparse for Tensor<T, L, I> {
    type Element = T;
    type Levels = L;
    type Index = I;

    fn source(&self) -> Source<'_, T, L, I> {
        if !Source::<T, L, I>::IS_DIRECT {
            return Source { shape: self.shape, arrays: Arrays::Other(self) };
        }
        let last = L::LEVELS.len() - 1;
        let lines = View {
            shape: Source::<T, L, I>::lines_shape(self.shape),
            positions: self.positions(last),
            coordinates: self.coordinates(last),
            values: &self.values,
        };
        Source { shape: self.shape, arrays: Arrays::Direct(lines) }
    }

    fn with_values<U: Element>(&self, values: Vec<U>) -> Tensor<U, L, I> {
        assert_eq!(values.len(), self.values.len());
        Tensor { shape: self.shape, pattern: self.pattern.clone(), values, count: self.count, index: self.index }
    }
}

impl<T: Element, const OUTER: usize, const INNER: usize, I: IndexType> Sparse for View<'_, T, OUTER, INNER, I> {
    type Element = T;
    type Levels = (Dense<OUTER>, Compressed<INNER>);
    type Index = I;

    fn source(&self) -> Source<'_, T, Self::Levels, I> {
        let Self { shape, positions, coordinates, values } = *self;
        let lines = View { shape: [shape[OUTER], shape[INNER]], positions, coordinates, values };
        Source { shape, arrays: Arrays::Direct(lines) }
    }

    fn with_values<U: Element>(&self, values: Vec<U>) -> Tensor<U, Self::Levels, I> {
        or_panic(self.to_tensor_with(values))
    }
}

impl<S: Sparse> Sparse for &S {
    type Element = S::Element;
    type Levels = S::Levels;
    type Index = S::Index;

    fn source(&self) -> Source<'_, S::Element, S::Levels, S::Index> {
        S::source(self)
    }

    fn with_values<U: Element>(&self, values: Vec<U>) -> Tensor<U, S::Levels, S::Index> {
        S::with_values(self, values)
    }
}

impl<'a, T: Element, L: Levels, I: IndexType> Source<'a, T, L, I> {
    pub(super) const RANK: usize = L::UNBLOCKED.len();
    /// The dimension that a matrix is stored by. It numbers the lines.
    pub(super) const OUTER: usize = L::LEVELS[0].dimension;
    /// Whether its arrays are those of a `CsrView`, as those of `Csr`, `Csc` and `SparseVec` are.
    pub(super) const IS_DIRECT: bool = match L::LEVELS {
        [only] => matches!(only.kind, Kind::Compressed),
        levels => counting::outer(levels).is_some(),
    };

    /// A place or a shape, as the line and the coordinate in that. `line` stands in for the first where a vector has none.
    #[inline]
    pub(super) fn split(at: L::Shape, outer: usize, line: usize) -> [usize; 2] {
        match *at.as_ref() {
            [only] => [line, only],
            ref at => [at[outer], at[1 - outer]],
        }
    }

    /// The number of lines, and their length.
    pub(super) fn lines_shape(shape: L::Shape) -> [usize; 2] {
        Self::split(shape, Self::OUTER, 1)
    }

    /// The place of a coordinate in a line.
    #[inline]
    pub(super) fn place([line, coordinate]: [usize; 2]) -> L::Shape {
        let mut at = L::Shape::default();
        match at.as_mut() {
            [only] => *only = coordinate,
            at => {
                at[Self::OUTER] = line;
                at[1 - Self::OUTER] = coordinate;
            }
        }
        at
    }

    /// Refuses more entries than `I` can number, before any are made. Beneath a last sparse level it numbers only blocks.
    pub(super) fn check_room(count: usize) -> Outcome {
        if L::LEVELS[L::LEVELS.len() - 1].is_sparse() { check_count(count, I::LIMIT) } else { Ok(()) }
    }

    /// # Panics
    /// Unless its format is direct.
    pub(super) fn direct(&self) -> CsrView<'a, T, I> {
        match self.arrays {
            Arrays::Direct(lines) => lines,
            Arrays::Other(_) => unreachable!("the format has been looked at"),
        }
    }

    pub(super) fn count(&self) -> usize {
        match self.arrays {
            Arrays::Direct(lines) => lines.nnz(),
            Arrays::Other(tensor) => tensor.nnz(),
        }
    }

    /// With those that are not entries, in gaps and in blocks that overhang.
    pub(super) fn values(&self) -> &'a [T] {
        match self.arrays {
            Arrays::Direct(lines) => lines.values,
            Arrays::Other(tensor) => &tensor.values,
        }
    }

    pub(super) fn get(&self, at: L::Shape) -> Option<T> {
        match self.arrays {
            Arrays::Direct(lines) => lines.get(Self::split(at, Self::OUTER, 0)),
            Arrays::Other(tensor) => Some(tensor.values[tensor.layout().locate(&tensor.pattern, at.as_ref())?]),
        }
    }

    /// In storage order.
    pub(super) fn entries(&self) -> impl ExactSizeIterator<Item = (L::Shape, T)> + use<'a, T, L, I> {
        match self.arrays {
            Arrays::Direct(lines) => Entries::Direct { lines, line: 0, next: 0 },
            Arrays::Other(tensor) => Entries::Other(tensor.iter()),
        }
    }

    /// The size of an axis that may not exist.
    pub(super) fn size(&self, axis: usize) -> Result<usize, Error> {
        let shape = self.shape;
        let size = shape.as_ref().get(axis).copied();
        size.ok_or_else(|| Error::OutOfBounds { message: format!("a tensor of shape {shape:?} has no axis {axis}") })
    }
}

#[allow(clippy::large_enum_variant, reason = "it lives on the stack, and the format says which it is")]
enum Entries<'a, T, L: Levels, I> {
    Direct { lines: CsrView<'a, T, I>, line: usize, next: usize },
    Other(crate::Entries<'a, T, L, I>),
}

impl<T: Element, L: Levels, I: IndexType> Iterator for Entries<'_, T, L, I> {
    type Item = (L::Shape, T);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        match self {
            Self::Direct { lines, line, next } if const { Source::<T, L, I>::IS_DIRECT } => {
                let value = *lines.values.get(*next)?;
                while lines.positions[*line + 1].widen_index() - lines.base() <= *next {
                    *line += 1;
                }
                *next += 1;
                Some((Source::<T, L, I>::place([*line, lines.coordinates[*next - 1].widen_index()]), value))
            }
            Self::Other(entries) if const { !Source::<T, L, I>::IS_DIRECT } => entries.next(),
            _ => unreachable!("the format says which it is"),
        }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        match self {
            Self::Direct { lines, next, .. } => (*next..lines.nnz()).size_hint(),
            Self::Other(entries) => entries.size_hint(),
        }
    }
}

impl<T: Element, L: Levels, I: IndexType> ExactSizeIterator for Entries<'_, T, L, I> {}
