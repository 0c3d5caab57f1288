//! Builds the transpose of a matrix by counting: one pass finds where each segment starts, and one fills them.

use super::Outcome;
use super::builder::UntypedBuilder;
use super::operand::Structure;
use crate::IndexType;
use crate::buffer::{IndexBuffer, Item, Raw};
use crate::memory::{self, prefetch};
use crate::tensor::counting::{AHEAD, advance, cursors};
use crate::tensor::{LevelArrays, check_count};

impl UntypedBuilder {
    /// Takes every entry of `source`, with its two levels swapped. If `values` is null, none is read, and each
    /// entry is `true`, or for another type the fill.
    ///
    /// # Safety
    /// `source` is a matrix that is still borrowed. It has no blocks and no loose level, and its second level is sparse.
    /// The builder is new, and has a dense level and then a sparse one, as long as the second and the first of `source`.
    /// Its indices are `J`, and its elements are those of `source`.
    #[inline]
    pub(crate) unsafe fn transpose<I: IndexType, J: IndexType>(
        &mut self,
        source: &Structure<'_, I>,
        values: *const u8,
    ) -> Outcome {
        // SAFETY: the matrix is still borrowed, as the caller promises.
        let keys = unsafe { source.coordinates[1].as_slice() };
        let count = keys.len();
        let item = self.storage.values.item();
        let size = item.size();
        let fill = self.fill.clone();
        let placeholder = if item == Item::of::<bool>() { Raw::of(&true) } else { fill.get() };
        check_count(count, J::LIMIT)?;
        // The room that was reserved for positions goes before the counting takes its own.
        self.storage.levels[1] = LevelArrays::new(self.storage.index());
        let mut positions = cursors::<J>(self.layout.size(0), count, keys.iter().map(|key| key.widen_index()))?;
        let mut coordinates = Vec::<J>::new();
        memory::reserve(&mut coordinates, count)?;
        self.storage.values.reserve(count)?;
        let to_coordinates = coordinates.spare_capacity_mut();
        if values.is_null() {
            self.storage.values.resize(count, placeholder)?;
        }
        let to_values = self.storage.values.start();

        // SAFETY: the matrix is still borrowed, as the caller promises.
        for (line, segment) in unsafe { source.lines() } {
            for at in segment {
                let later = positions[keys[(at + AHEAD).min(count - 1)].widen_index() + 1].widen_index();
                prefetch(to_coordinates.as_ptr().wrapping_add(later).cast());
                let slot = advance(&mut positions[keys[at].widen_index() + 1], 1);
                to_coordinates[slot].write(J::narrow_index(line));
                if values.is_null() {
                    continue;
                }
                prefetch(to_values.wrapping_add(later * size).cast());
                // SAFETY: the matrix has a value for each key. Each key was counted, so `slot` is below `count`, which
                // is the room that was reserved. The caller vouches for their type.
                unsafe { Raw::at(values.add(at * size), item).copy_to(to_values.add(slot * size)) };
            }
        }
        // SAFETY: with no loose level the segments cover every key once, so each slot has been written.
        unsafe {
            coordinates.set_len(count);
            self.storage.values.set_len(count);
        }
        self.storage.levels[1].positions = IndexBuffer::from_vec(positions);
        self.storage.levels[1].coordinates = IndexBuffer::from_vec(coordinates);
        Ok(())
    }
}
