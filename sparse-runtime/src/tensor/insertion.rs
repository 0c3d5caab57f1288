//! Adds entries in constant time each, to a format whose levels are all located and whose last has gaps.

use super::{Findings, Layout, Levels, Tensor};
use crate::{Element, IndexType};
use std::sync::Arc;

impl Layout {
    /// Whether it is such a format.
    pub fn inserts(&self) -> bool {
        let [above @ .., last] = self.levels else { return false };
        above.iter().all(|level| !level.is_sparse() && !level.is_block)
            && last.is_sparse()
            && last.properties().is_located
    }
}

impl<T: Element, L: Levels, I: IndexType> Tensor<T, L, I> {
    /// Stores a value at a place inside the shape. The first new entry copies a pattern that is shared.
    pub(crate) fn put(&mut self, at: &[usize], value: T) {
        let layout = self.layout();
        assert!(layout.inserts() && at.iter().zip(layout.shape).all(|(&index, size)| index < size));
        let last = L::LEVELS.len() - 1;
        let position = (0..=last).fold(0, |parent, level| {
            layout.slot(&self.pattern, level, parent, layout.coordinate(level, at)).expect("it is located")
        });
        self.values[position] = value;
        if !layout.holds(&self.pattern, last, position) {
            let (place, bits) = L::LEVELS[last].kind.mark(position).expect("it has gaps");
            let pattern = Arc::make_mut(&mut self.pattern);
            pattern[0].findings = Findings::default();
            let item = &mut pattern[last].coordinates.view_mut::<I>()[place];
            *item = I::narrow_index(item.widen_index() | bits);
            self.count += 1;
        }
    }
}
