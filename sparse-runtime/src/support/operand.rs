//! Describes every kind of tensor that a kernel takes as one plain struct of arrays, so that generated loops need not
//! know the container.
//!
//! The macro names the constructor and its type arguments from the spelling that it read, so a
//! spelling that disagrees with the real type does not compile.

use super::Array;
use crate::tensor::{Description, Kind, LevelArrays, first_where};
use crate::{Compressed, Dense, Element, Filled, IndexType, Levels, Tensor, View};
use ndarray::{ArrayRef, Dim, Dimension};
use sparse_levels::Arrays;
use std::ops::Range;

/// Code from the LLVM back end reads this too.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Operand<T, I, const N: usize> {
    pub values: Array<T>,
    /// For a dense workspace, which slots received a term.
    pub flags: Array<bool>,
    /// What the positions of a view count from.
    pub base: usize,
    pub(crate) levels: &'static [Description],
    /// By dimension.
    pub shape: [usize; N],
    /// By dimension, for a tensor without compressed levels. A negative stride wraps around.
    pub strides: [usize; N],
    /// By level, not counting blocks.
    pub positions: [Array<I>; N],
    pub coordinates: [Array<I>; N],
    pub fill: T,
}

/// What an operand has besides its values.
pub(crate) struct Structure<'a, I> {
    /// A workspace has none: all its levels are compressed.
    pub levels: &'a [Description],
    pub shape: &'a [usize],
    pub positions: &'a [Array<I>],
    pub coordinates: &'a [Array<I>],
    pub base: usize,
}

impl<T: Element, I: IndexType, const N: usize> Operand<T, I, N> {
    #[inline]
    pub(super) fn strided(shape: [usize; N], strides: [usize; N], values: Array<T>) -> Self {
        let none = [Array::EMPTY; N];
        let flags = Array::EMPTY;
        let fill = T::absent();
        Self { shape, strides, positions: none, coordinates: none, values, flags, fill, base: 0, levels: &[] }
    }

    #[inline]
    pub(super) fn with_pattern(mut self, pattern: &[LevelArrays]) -> Self {
        self.positions = std::array::from_fn(|level| Array::in_buffer(&pattern[level].positions));
        self.coordinates = std::array::from_fn(|level| Array::in_buffer(&pattern[level].coordinates));
        self
    }

    #[inline]
    pub fn tensor<L: Levels<Shape = [usize; N]>>(tensor: &Tensor<T, L, I>) -> Self {
        let strides = strides(tensor.shape, L::UNBLOCKED.iter().map(|level| level.dimension));
        let dense = Self::strided(tensor.shape, strides, Array::of(&tensor.values));
        Self { levels: L::LEVELS, ..dense.with_pattern(&*tensor.pattern) }
    }

    #[inline]
    pub fn tensor_mut<L: Levels<Shape = [usize; N]>>(tensor: &mut Tensor<T, L, I>) -> Self {
        let shared = Self::tensor(tensor);
        Self { values: Array::new(tensor.values.as_mut_ptr(), tensor.values.len()), ..shared }
    }

    #[inline]
    pub fn filled<L: Levels<Shape = [usize; N]>>(filled: &Filled<Tensor<T, L, I>>) -> Self {
        Self { fill: filled.fill, ..Self::tensor(&filled.stored) }
    }

    /// Whether neighbours along the last dimension are neighbours in memory.
    #[inline(always)]
    pub fn is_unit(&self) -> bool {
        self.strides[N - 1] == 1 || self.shape[N - 1] <= 1
    }

    /// Whether a long sum is as accurate in its own elements as in doubles.
    #[inline(always)]
    pub fn is_wide(&self) -> bool {
        T::IS_DOUBLE || T::INTEGERS.is_some() || T::IS_OWN
    }

    /// Lets the optimiser see that [`is_unit`](Self::is_unit) holds, if `unit` says so.
    #[inline(always)]
    pub fn assuming(mut self, unit: bool) -> Self {
        if unit {
            self.strides[N - 1] = 1;
        }
        self
    }

    /// About how many values lie beneath the outermost coordinates below `coordinate`.
    ///
    /// # Safety
    /// The tensor is still borrowed, and has a sparse level.
    pub unsafe fn entries_before(&self, coordinate: usize) -> usize {
        // SAFETY: as the caller promises.
        unsafe { self.structure().entries_before(coordinate) }
    }

    pub(super) fn structure(&self) -> Structure<'_, I> {
        let Self { levels, shape, positions, coordinates, base, .. } = self;
        Structure { levels, shape, positions, coordinates, base: *base }
    }
}

impl<I: IndexType, const N: usize> Operand<(), I, N> {
    /// A pattern, as the `bool`s that a kernel takes it for. They have a count and no address, since no loop loads one.
    #[inline]
    pub fn as_bools(self) -> Operand<bool, I, N> {
        let Self { flags, base, levels, shape, strides, positions, coordinates, .. } = self;
        let values = Array::new(std::ptr::null_mut(), self.values.count());
        Operand { values, flags, base, levels, shape, strides, positions, coordinates, fill: false }
    }
}

impl<I: IndexType> Structure<'_, I> {
    /// # Safety
    /// As for [`Operand::entries_before`].
    pub unsafe fn entries_before(&self, coordinate: usize) -> usize {
        let mut position = 0;
        for k in 0..self.levels.len().max(self.shape.len()) {
            // SAFETY: the caller vouches that the tensor is still borrowed, and `level` ends with this step.
            let (Description { kind, block, .. }, level) = unsafe { self.level(k) };
            let segment = kind.segment(&level, position..position + 1);
            position = match k {
                0 => kind.seek(&level, kind.origin(&level, 0), segment, coordinate.div_ceil(block)),
                _ => segment.start,
            };
        }
        position
    }

    /// Each coordinate in the first level of a matrix with no blocks, with the positions beneath it. A coordinate list
    /// gives one for each entry.
    ///
    /// # Safety
    /// The tensor stays borrowed while this lasts.
    #[inline]
    pub unsafe fn lines(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        // SAFETY: as the caller promises.
        let [(Description { kind: outer, .. }, lines), (Description { kind: inner, .. }, entries)] =
            unsafe { [self.level(0), self.level(1)] };
        let all = outer.segment(&lines, 0..1);
        let origin = outer.origin(&lines, 0);
        all.map(move |line| (outer.coordinate_at(&lines, origin, line), inner.segment(&entries, line..line + 1)))
    }

    /// # Safety
    /// The tensor stays borrowed while the level lasts.
    #[inline]
    unsafe fn level(&self, k: usize) -> (Description, BorrowedLevel<'_, I>) {
        let of_workspace = Description { arrays: k, ..Description::level(Kind::Compressed, k) };
        let description = self.levels.get(k).copied().unwrap_or(of_workspace);
        let Description { is_block, dimension, block, arrays, .. } = description;
        // SAFETY: as the caller promises.
        let level = unsafe {
            BorrowedLevel {
                size: if is_block { block } else { self.shape[dimension].div_ceil(block) },
                positions: self.positions[arrays].as_slice(),
                coordinates: self.coordinates[arrays].as_slice(),
                base: self.base,
            }
        };
        (description, level)
    }
}

/// A level that can also be asked for the segment after its last, which starts where its entries end.
struct BorrowedLevel<'a, I> {
    size: usize,
    positions: &'a [I],
    coordinates: &'a [I],
    base: usize,
}

impl<I: IndexType> Arrays for BorrowedLevel<'_, I> {
    type Index = usize;

    fn size(&self) -> usize {
        self.size
    }

    fn boundary(&self, at: usize) -> usize {
        self.positions.get(at).map_or(self.coordinates.len(), |position| position.widen_index() - self.base)
    }

    fn coordinate(&self, at: usize) -> usize {
        self.coordinates[at].widen_index()
    }

    fn coordinate_count(&self) -> usize {
        self.coordinates.len()
    }

    fn search(&self, within: Range<usize>, target: usize) -> usize {
        first_where(within, |at| self.coordinate(at) >= target)
    }
}

impl<T: Element, I: IndexType> Operand<T, I, 2> {
    #[inline]
    pub fn view<const OUTER: usize, const INNER: usize>(view: &View<'_, T, OUTER, INNER, I>) -> Self {
        let mut operand = Self::strided(view.shape, [0; 2], Array::of(view.values));
        operand.positions[1] = Array::of(view.positions);
        operand.coordinates[1] = Array::of(view.coordinates);
        Self { base: view.base(), levels: levels_of::<(Dense<OUTER>, Compressed<INNER>)>(), ..operand }
    }
}

fn levels_of<L: Levels>() -> &'static [Description] {
    L::LEVELS
}

impl<T: Element> Operand<T, usize, 1> {
    #[inline]
    pub fn slice(slice: &[T]) -> Self {
        Self::strided([slice.len()], [1], Array::of(slice))
    }

    #[inline]
    pub fn slice_mut(slice: &mut [T]) -> Self {
        Self::strided([slice.len()], [1], Array::new(slice.as_mut_ptr(), slice.len()))
    }

    // Taking the `Vec` itself keeps clippy from asking the user for a slice.
    #[allow(clippy::ptr_arg)]
    #[inline]
    pub fn vec(vec: &Vec<T>) -> Self {
        Self::slice(vec)
    }

    #[allow(clippy::ptr_arg)]
    #[inline]
    pub fn vec_mut(vec: &mut Vec<T>) -> Self {
        Self::slice_mut(vec)
    }
}

impl<T: Element, const N: usize> Operand<T, usize, N>
where
    Dim<[usize; N]>: Dimension,
{
    #[inline]
    pub fn array(array: &ArrayRef<T, Dim<[usize; N]>>) -> Self {
        Self::strided(
            std::array::from_fn(|k| array.shape()[k]),
            std::array::from_fn(|k| array.strides()[k] as usize),
            Array::new(array.as_ptr().cast_mut(), usize::MAX),
        )
    }

    #[inline]
    pub fn array_mut(array: &mut ArrayRef<T, Dim<[usize; N]>>) -> Self {
        let shared = Self::array(array);
        Self { values: Array::new(array.as_mut_ptr(), usize::MAX), ..shared }
    }
}

/// The strides of a dense block whose dimensions are nested in `order`.
#[inline]
pub(super) fn strides<const N: usize>(shape: [usize; N], order: impl DoubleEndedIterator<Item = usize>) -> [usize; N] {
    let mut strides = [0; N];
    nest(&mut strides, &shape, order);
    strides
}

#[inline]
pub(crate) fn nest(strides: &mut [usize], shape: &[usize], order: impl DoubleEndedIterator<Item = usize>) {
    let mut stride = 1_usize;
    for dimension in order.rev() {
        strides[dimension] = stride;
        stride = stride.wrapping_mul(shape[dimension]);
    }
}
