//! Builds a tensor from entries in any order.

use super::duplicates::{Merge, summed};
use super::levels::Point;
use super::{Layout, Levels, Storage, Tensor, Walk, counting, point};
use crate::buffer::{Buffer, Raw};
use crate::error::{Outcome, or_panic};
use crate::list::List;
use crate::{Element, Error, IndexType};
use ndarray::{ArrayRef, Dimension, IntoDimension};

#[inline]
pub(crate) fn check_entry<P: Point>(at: P, shape: P) -> Outcome {
    let is_inside = at.as_ref().iter().zip(shape.as_ref()).all(|(index, size)| index < size);
    if is_inside { Ok(()) } else { Err(outside(at, shape)) }
}

#[cold]
fn outside<P: Point>(at: P, shape: P) -> Box<Error> {
    Box::new(Error::OutOfBounds { message: format!("the entry at {at:?} lies outside the shape {shape:?}") })
}

impl<T: Element, L: Levels, I: IndexType> Tensor<T, L, I> {
    /// Builds a tensor from `([i, j, ..], value)` pairs in any order.
    ///
    /// Duplicates are summed: integers exactly, and floats in the order given, as `f64`s, with one
    /// rounding to `T` at the end. `bool`s are or-ed. Explicit zeros are kept.
    ///
    /// # Errors
    /// [`Error::OutOfBounds`] for an entry outside `shape`, and [`Error::TooLarge`] if the index
    /// type or memory cannot hold the tensor, or an integer type the total of some duplicates.
    pub fn from_entries(shape: L::Shape, entries: impl IntoIterator<Item = (L::Shape, T)>) -> Result<Self, Error> {
        Self::assemble(shape, entries, T::absent(), summed)
    }

    /// Stores the elements of an array, of any strides, that are not zero.
    ///
    /// # Panics
    /// If the index type or memory cannot hold the tensor.
    #[track_caller]
    pub fn from_dense(array: &ArrayRef<T, L::Dim>) -> Self {
        let stored = array.indexed_iter().filter(|(_, value)| **value != T::absent());
        let entries = stored.map(|(at, &value)| (point(at.into_dimension().slice()), value));
        or_panic(Self::from_entries(point(array.shape()), entries).map_err(Box::new))
    }

    /// Dense slots with no entry hold `fill`.
    pub(crate) fn assemble(
        shape: L::Shape,
        entries: impl IntoIterator<Item = (L::Shape, T)>,
        fill: T,
        merge: impl Merge<T>,
    ) -> Result<Self, Error> {
        if const { counting::outer(L::LEVELS).is_some() } {
            Self::collect(shape, L::LEVELS[0].dimension, entries.into_iter(), merge)
        } else {
            Self::assemble_listed(shape, entries.into_iter(), fill, merge)
        }
    }

    /// The same for any format.
    pub(super) fn assemble_listed(
        shape: L::Shape,
        entries: impl Iterator<Item = (L::Shape, T)>,
        fill: T,
        merge: impl Merge<T>,
    ) -> Result<Self, Error> {
        let layout = Layout::of::<L>(shape);
        let mut assembly = Assembly::new(layout, Storage::of::<T, I>(), entries.size_hint().0)?;
        for (at, value) in entries {
            check_entry(at, shape)?;
            assembly.list.push(|level| layout.coordinate(level, at.as_ref()), Raw::of(&value))?;
        }
        let mut storage = assembly.finish(Raw::of(&fill), &|at, values, others| {
            let first = values.view_mut::<T>().last_mut().expect("the first duplicate has been stored");
            *first = merge(&at[..L::UNBLOCKED.len()], T::total(*first, others.map(Raw::get)))?;
            Ok(())
        })?;
        storage.convert_levels(&layout, Raw::of(&fill))?;
        storage.buffers().for_each(Buffer::trim);
        // SAFETY: the storage was assembled in order for this layout, from entries inside the shape, with indices of `I`.
        Ok(unsafe { Self::from_storage(shape, storage) })
    }
}

/// Takes a place that has duplicates, the values so far, which end with the first duplicate, and the others.
type Combine<'a> = dyn Fn(&[usize], &mut Buffer, &mut dyn Iterator<Item = Raw<'_>>) -> Result<(), Error> + 'a;

/// Entries on their way into a storage. Their keys are their coordinates in each level.
pub(crate) struct Assembly {
    layout: Layout,
    storage: Storage,
    list: List,
}

impl Assembly {
    fn new(layout: Layout, storage: Storage, expected: usize) -> Outcome<Self> {
        layout.check(storage.index_limit())?;
        let mut list = List::new(layout.levels.len(), storage.values.item());
        list.reserve(expected)?;
        Ok(Self { layout, storage, list })
    }

    /// The entries that `walk` finds among `values`, in another layout of the same shape, as
    /// [`finish`](Self::finish) leaves them.
    pub fn convert(
        mut walk: Walk<'_>,
        values: &Buffer,
        layout: Layout,
        into: Storage,
        fill: Raw<'_>,
    ) -> Outcome<Storage> {
        let mut assembly = Self::new(layout, into, values.len())?;
        while let Some(position) = walk.advance() {
            assembly.list.push(|level| layout.coordinate(level, &walk.at), values.at(position))?;
        }
        assembly.finish(fill, &|_, _, _| unreachable!("a tensor holds no duplicates"))
    }

    /// The storage is closed, and its sparse levels are all still compressed ones.
    fn finish(self, fill: Raw<'_>, combine: &Combine<'_>) -> Outcome<Storage> {
        let Self { layout, mut storage, mut list } = self;
        let sizes = Vec::from_iter((0..layout.levels.len()).map(|level| layout.size(level)));
        list.sort(&sizes)?;
        storage.values.reserve(list.len())?;
        let last = layout.levels.last().filter(|last| last.is_sparse());
        if let Some(last) = last {
            storage.levels[last.arrays].coordinates.reserve(list.len())?;
        }
        // The position of the previous entry in each level, after that of the root.
        let mut positions = vec![0; sizes.len() + 1];
        let mut records = list.iter();
        while let Some((key, value, shared)) = records.next() {
            // Most entries only lengthen the segment of the one before.
            if let Some(last) = last.filter(|_| shared + 1 == sizes.len() && storage.values.len() > 0) {
                positions[sizes.len()] += 1;
                storage.levels[last.arrays].coordinates.push_index(key[shared])?;
                storage.values.push(value)?;
                continue;
            }
            for (k, level) in layout.levels.iter().enumerate().skip(shared) {
                let parent = positions[k];
                let arrays = &mut storage.levels[level.arrays];
                positions[k + 1] = if level.is_sparse() {
                    if arrays.positions.len() <= parent {
                        arrays.open(parent)?;
                    }
                    arrays.coordinates.push_index(key[k])?;
                    arrays.coordinates.len() - 1
                } else {
                    layout.below(parent, k)? + key[k]
                };
            }
            if shared < sizes.len() {
                storage.values.resize(positions[sizes.len()], fill)?;
                storage.values.push(value)?;
            } else {
                let later = records.clone().take_while(|&(.., shared)| shared == sizes.len());
                let mut others = std::iter::once(value).chain(later.clone().map(|(_, value, _)| value));
                combine(&place(&layout, key), &mut storage.values, &mut others)?;
                later.for_each(|_| _ = records.next());
            }
        }
        drop(records);
        drop(list);
        storage.close(&layout, fill)?;
        Ok(storage)
    }
}

/// The place that has these coordinates in the levels, with zeros past the rank.
fn place(layout: &Layout, key: &[usize]) -> [usize; super::MAX_RANK] {
    let mut at = [0; super::MAX_RANK];
    for (level, coordinate) in layout.levels.iter().zip(key) {
        at[level.dimension] += coordinate * if level.is_block { 1 } else { level.block };
    }
    at
}
