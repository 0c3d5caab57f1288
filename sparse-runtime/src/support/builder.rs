//! Builds a sparse result or temporary from entries that a kernel appends in storage order.
//!
//! Every sparse level is built as a compressed one, and blocks are left out. Finishing gives the
//! result its own format. Where it is built in chunks, each is put in blocks as it ends, so that the whole result is never
//! held in both forms.

use super::array::offset;
use super::{Array, Operand, Outcome, Split};
use crate::buffer::{Buffer, Item, Raw, Single, Typed};
use crate::error::too_large;
use crate::tensor::{Assembly, Description, Layout, LevelArrays, Storage, Walk, check_count};
use crate::{Element, IndexType, Levels, Tensor, memory};
use std::marker::PhantomData;

/// Slots past a reservation that a [`Writer`] may overwrite with whole vectors.
pub(crate) const SPARE: usize = 32;
/// Opening a segment writes this many positions, so that a few empty segments before it take no branch.
const RUN: usize = 8;

/// The part of a builder that does not depend on its types.
#[repr(C)]
pub(crate) struct UntypedBuilder {
    /// The coordinate of a dense first level that has position 0.
    pub origin: usize,
    pub storage: Storage,
    pub layout: Layout,
    /// What dense slots hold unless they are set.
    pub(super) fill: Single,
    /// The levels of the result, if it has blocks that `layout` still leaves out.
    pub blocked: Option<&'static [Description]>,
}

/// Its buffers hold `T` and `I`, so that a kernel's loops can append to them without a check.
#[repr(transparent)]
pub struct Builder<T, I>(UntypedBuilder, PhantomData<(T, I)>);

/// Appends to the last level without checks. It lives in registers.
pub struct Writer<T, I> {
    pub(super) coordinates: *mut I,
    pub(super) values: *mut T,
    pub(super) len: usize,
    /// Where the reservation ends, for debug builds to check.
    pub(super) end: usize,
}

impl<T: Element, I: IndexType> Writer<T, I> {
    /// Writes an entry whether or not it is to be kept, so that keeping it is not a branch.
    ///
    /// # Safety
    /// The builder has not been used since it gave this writer, and no more entries are kept than
    /// were reserved.
    #[inline(always)]
    pub unsafe fn push(&mut self, coordinate: usize, value: T, keep: bool) {
        debug_assert!(self.len + keep as usize <= self.end);
        // SAFETY: `reserve` left room for every entry kept, and `SPARE` more. Neither type has a destructor.
        unsafe {
            *offset(self.coordinates, self.len) = I::narrow_index(coordinate);
            *offset(self.values, self.len) = value;
        }
        self.len += keep as usize;
    }
}

impl UntypedBuilder {
    /// `layout` is that of a result with these `levels`, less their blocks.
    #[inline]
    pub fn new(layout: Layout, levels: &'static [Description], storage: Storage, fill: Raw<'_>) -> Outcome<Self> {
        layout.check(storage.index_limit())?;
        let blocked = (levels.len() > layout.levels.len()).then_some(levels);
        Ok(Self { layout, storage, fill: Single::new(fill)?, origin: 0, blocked })
    }

    /// An empty builder for the same result.
    pub fn fresh(&self) -> Self {
        Self { storage: self.storage.fresh(), fill: self.fill.clone(), ..*self }
    }

    pub fn split(&self) -> Split {
        match self.blocked {
            Some(levels) => Split::Blocks(levels[0].block),
            None if self.storage.values.capacity() == 0 => Split::Paced,
            None => Split::Freely,
        }
    }

    /// Reserves the positions of the first sparse level, and room for about `entries` in the last.
    pub fn expect(&mut self, entries: usize) -> Outcome {
        let dense = self.layout.levels.iter().take_while(|level| !level.is_sparse()).count();
        let segments = (0..dense).try_fold(1, |slots, level| self.layout.below(slots, level))?;
        self.storage.levels[dense].positions.reserve(segments.saturating_add(RUN))?;
        self.expect_more(entries);
        Ok(())
    }

    /// This is only an estimate, so having no room for it is no failure. Entries on their way into blocks get none.
    pub fn expect_more(&mut self, entries: usize) {
        let last = self.layout.levels.len() - 1;
        if self.layout.levels[last].is_sparse() && entries > 0 && self.blocked.is_none() {
            let _ = self.enlarge(last, entries.min(self.storage.index_limit()), Buffer::reserve);
        }
    }

    #[cold]
    pub fn make_room(&mut self, level: usize, count: usize) -> Outcome {
        self.enlarge(level, count, Buffer::grow)
    }

    fn enlarge(&mut self, level: usize, count: usize, to_hold: fn(&mut Buffer, usize) -> Outcome) -> Outcome {
        let Storage { levels, values } = &mut self.storage;
        let coordinates = &mut levels[level].coordinates;
        let len = values.len();
        check_count(len, coordinates.index_limit())?;
        let needed = len.saturating_add(count).saturating_add(SPARE);
        // Growing may hold the old buffers and the new at once.
        if !memory::fits(needed.saturating_add(len).saturating_mul(values.item().size() + coordinates.item().size())) {
            return Err(too_large(format_args!("there is not enough memory for {needed} entries")));
        }
        to_hold(coordinates, needed)?;
        to_hold(values, needed)
    }

    #[cold]
    pub fn open(&mut self, level: usize, parent: usize) -> Outcome {
        let arrays = &mut self.storage.levels[level];
        // Every chunk opens the first level's one segment.
        if level == 0 && arrays.positions.len() > 0 {
            return Ok(());
        }
        arrays.open(parent)
    }

    #[cold]
    pub fn set(&mut self, position: usize, value: Raw<'_>) -> Outcome {
        self.storage.values.resize(position, self.fill.get())?;
        self.storage.values.push(value)
    }

    pub fn close(&mut self) -> Outcome {
        self.storage.close(&self.layout, self.fill.get())
    }

    /// Puts a closed storage in the result's blocks, if it has any, with indices of this type. It is left closed.
    pub fn gather_blocks(&mut self, index: Item) -> Outcome {
        let Some(levels) = self.blocked else { return Ok(()) };
        self.storage.convert_levels(&self.layout, self.fill.get())?;
        let values = &self.storage.values;
        let walk = Walk::new(self.layout, &self.storage.levels);
        let into = Storage::new(values.item(), index);
        self.storage = Assembly::convert(walk, values, Layout { levels, ..self.layout }, into, self.fill.get())?;
        Ok(())
    }

    /// Leaves the storage as that of a tensor with this layout, and indices of this type.
    pub fn finish(&mut self, layout: &Layout, index: Item) -> Outcome {
        self.close()?;
        self.gather_blocks(index)?;
        if self.storage.index() != index {
            self.storage.convert_indices(layout, index)?;
        }
        self.storage.convert_levels(layout, self.fill.get())?;
        self.storage.values.trim();
        self.storage.levels.iter_mut().take(layout.levels.len()).flat_map(LevelArrays::buffers).for_each(Buffer::trim);
        Ok(())
    }
}

impl<T, I> Builder<T, I> {
    /// # Safety
    /// The buffers of `untyped` hold `T` and `I`.
    #[inline(always)]
    pub(super) unsafe fn from_untyped_mut(untyped: &mut UntypedBuilder) -> &mut Self {
        // SAFETY: `Builder` is a transparent wrapper, and the caller vouches for the types.
        unsafe { &mut *std::ptr::from_mut(untyped).cast() }
    }

    /// # Safety
    /// When the borrow ends, the buffers hold the types that they did.
    #[inline(always)]
    pub(super) unsafe fn as_untyped_mut(&mut self) -> &mut UntypedBuilder {
        &mut self.0
    }

    #[inline(always)]
    pub(super) fn into_untyped(self) -> UntypedBuilder {
        self.0
    }
}

impl<T: Element, I: IndexType> Builder<T, I> {
    /// `I` is the result's index type or, if it has blocks, `usize`. There is room for `entries` if
    /// memory allows.
    #[inline]
    pub fn new<L: Levels>(shape: L::Shape, fill: T, entries: usize) -> Outcome<Self> {
        let layout = Layout::new(L::UNBLOCKED, shape.as_ref());
        let mut untyped = UntypedBuilder::new(layout, L::LEVELS, Storage::of::<T, I>(), Raw::of(&fill))?;
        untyped.expect(entries)?;
        Ok(Self(untyped, PhantomData))
    }

    #[inline]
    pub fn split(&self) -> Split {
        self.0.split()
    }

    #[inline(always)]
    pub fn origin(&self) -> usize {
        self.0.origin
    }

    /// How many coordinates a level has, which is the position of its next one.
    #[inline(always)]
    pub fn count(&self, level: usize) -> usize {
        self.0.storage.levels[level].coordinates.len()
    }

    /// How many values there are so far.
    #[inline(always)]
    pub fn stored(&self) -> usize {
        self.0.storage.values.len()
    }

    #[inline(always)]
    fn positions(&mut self, level: usize) -> Typed<'_, I> {
        // SAFETY: `new` made the positions for `I`, and nothing changes the types of a builder's buffers.
        unsafe { self.0.storage.levels[level].positions.typed_unchecked() }
    }

    #[inline(always)]
    fn coordinates(&mut self, level: usize) -> Typed<'_, I> {
        // SAFETY: `new` made the coordinates for `I`, and nothing changes the types of a builder's buffers.
        unsafe { self.0.storage.levels[level].coordinates.typed_unchecked() }
    }

    #[inline(always)]
    fn values(&mut self) -> Typed<'_, T> {
        // SAFETY: `new` made the values for `T`, and nothing changes the types of a builder's buffers.
        unsafe { self.0.storage.values.typed_unchecked() }
    }

    /// Starts the segment of `level` that lies beneath `parent`.
    #[inline(always)]
    pub fn open(&mut self, level: usize, parent: usize) -> Outcome {
        let start = I::narrow_index(self.count(level));
        if level > 0 && self.positions(level).pad_through::<RUN>(parent, start) {
            return Ok(());
        }
        self.0.open(level, parent)
    }

    /// Keeps a coordinate of a level other than the last, once something is stored beneath it.
    #[inline(always)]
    pub fn keep(&mut self, level: usize, coordinate: usize) -> Outcome {
        self.coordinates(level).push(I::narrow_index(coordinate))
    }

    /// Sets a slot of a dense last level. Slots are set in increasing order.
    #[inline(always)]
    pub fn set(&mut self, position: usize, value: T) -> Outcome {
        if position == self.stored() && self.values().push_within_capacity(value) {
            return Ok(());
        }
        self.0.set(position, Raw::of(&{ value }))
    }

    /// Room for `count` more entries in the last level, which is `level`.
    #[inline(always)]
    pub fn reserve(&mut self, level: usize, count: usize) -> Outcome<Writer<T, I>> {
        let Storage { levels, values } = &self.0.storage;
        let len = self.stored();
        if count.saturating_add(SPARE) > levels[level].coordinates.capacity().min(values.capacity()) - len {
            self.0.make_room(level, count)?;
        }
        let Storage { levels, values } = &self.0.storage;
        Ok(Writer {
            coordinates: levels[level].coordinates.start().cast(),
            values: values.start().cast(),
            len,
            end: len + count,
        })
    }

    /// # Safety
    /// `writer` came from the latest call on this builder, which was `reserve(level, ..)`.
    #[inline(always)]
    pub unsafe fn commit(&mut self, level: usize, writer: Writer<T, I>) {
        // SAFETY: the writer initialised both arrays up to its length, within their capacity.
        unsafe {
            self.0.storage.levels[level].coordinates.set_len(writer.len);
            self.0.storage.values.set_len(writer.len);
        }
    }

    /// Takes every entry of `source`, with its two levels swapped, and if it `has_values`, with those.
    ///
    /// # Safety
    /// `source` is still borrowed, has no blocks and no loose level, and has a sparse second level. The builder is new,
    /// and has a dense level and then a sparse one, as long as the second and the first of `source`.
    #[inline]
    pub unsafe fn transpose<S: IndexType>(&mut self, source: Operand<T, S, 2>, has_values: bool) -> Outcome {
        let values = if has_values { source.values.start().cast() } else { std::ptr::null_mut() };
        // SAFETY: as the caller promises, and `new` made the buffers for `T` and `I`.
        unsafe { self.0.transpose::<S, I>(&source.structure(), values) }
    }

    /// Ends a temporary of rank `N`, whose levels are dense or compressed. The operand lasts as long as the builder.
    #[inline]
    pub fn seal<const N: usize>(&mut self) -> Outcome<Operand<T, I, N>> {
        self.0.close()?;
        let UntypedBuilder { storage, layout, .. } = &self.0;
        let shape = std::array::from_fn(|k| layout.shape[k]);
        let operand = Operand::strided(shape, [0; N], Array::in_buffer(&storage.values));
        Ok(Operand { levels: layout.levels, ..operand.with_pattern(&storage.levels) })
    }

    /// # Safety
    /// `L` and `shape` are those given to [`new`](Self::new). Segments were opened in order, and
    /// each one's coordinates increase strictly and are within the shape.
    #[inline]
    pub unsafe fn finish<L: Levels, J: IndexType>(mut self, shape: L::Shape) -> Outcome<Tensor<T, L, J>> {
        self.0.finish(&Layout::of::<L>(shape), Item::of::<J>())?;
        // SAFETY: the untyped `finish` left indices of `J` and closed every level. The caller vouches for the order.
        Ok(unsafe { Tensor::from_storage(shape, self.0.storage) })
    }
}
