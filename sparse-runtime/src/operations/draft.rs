//! The arrays of a result in a direct format, while an operation that only moves entries fills them line by line.
//!
//! A kernel finds its result's entries one at a time. These operations know how many they make, and copy them in runs.

use super::source::Source;
use crate::error::Outcome;
use crate::tensor::{Layout, check_count};
use crate::{Element, IndexType, Levels, Tensor, memory};

pub struct Draft<T, L: Levels, I> {
    shape: L::Shape,
    /// It starts with the first line's 0.
    pub positions: Vec<I>,
    pub coordinates: Vec<I>,
    pub values: Vec<T>,
}

impl<T: Element, L: Levels, I: IndexType> Draft<T, L, I> {
    /// With room for `count` entries. Fails unless `I` holds those, and every coordinate.
    pub fn new(shape: L::Shape, count: usize) -> Outcome<Self> {
        assert!(Source::<T, L, I>::IS_DIRECT);
        Layout::of::<L>(shape).check(I::LIMIT)?;
        check_count(count, I::LIMIT)?;
        let mut draft = Self { shape, positions: Vec::new(), coordinates: Vec::new(), values: Vec::new() };
        memory::reserve(&mut draft.positions, Source::<T, L, I>::lines_shape(shape)[0] + 1)?;
        memory::reserve(&mut draft.coordinates, count)?;
        memory::reserve(&mut draft.values, count)?;
        draft.positions.push(I::narrow_index(0));
        Ok(draft)
    }

    #[inline]
    pub fn end_line(&mut self) {
        self.positions.push(I::narrow_index(self.values.len()));
    }

    /// # Safety
    /// The positions never fall, and each line's coordinates rise and lie inside the shape.
    pub unsafe fn finish(self) -> Tensor<T, L, I> {
        let Self { shape, positions, mut coordinates, mut values } = self;
        assert_eq!(positions.len(), Source::<T, L, I>::lines_shape(shape)[0] + 1);
        assert!(
            positions.last().map(|end| end.widen_index()) == Some(values.len()) && coordinates.len() == values.len()
        );
        memory::trim(&mut coordinates);
        memory::trim(&mut values);
        // SAFETY: the format is direct, the lengths have just been checked, and the caller vouches for the rest.
        unsafe { Tensor::from_valid_parts(shape, positions, coordinates, values) }
    }
}
