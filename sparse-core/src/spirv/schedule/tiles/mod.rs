//! Schedules for a loop over the entries of compressed rows. They need no count from the device, and few dispatches.
//!
//! Put each row's entries in a line, and after them one item that *closes* the row. That line is the *path* of Merrill and
//! Garland's "Merge-based Parallel Sparse Matrix-Vector Multiplication". Where a row starts on it follows from the positions
//! alone, so the path can be cut into *tiles* of equal work, however long or empty the rows are. The row in which each tile
//! starts is found once, and kept with the pattern.
//!
//! | Under the loop over rows | Example | Where |
//! | --- | --- | --- |
//! | a reduction of the entries | a matrix times a vector | `row_sums` |
//! | that, for each step of a dense loop | a matrix times dense columns | `columns` |
//! | entries that are listed in order | `a + b`, `a < b` | `merges` |
//! | a value for each entry, perhaps from a dense reduction | a scaling, a sampled product | `entries` |

mod columns;
mod entries;
mod merges;
pub mod nest;
mod path;
mod row_sums;

use super::reducer::Reducer;
use super::spaces::{Flattener, is_wide};
use crate::loops::GridLoop;
use nest::Nest;

impl Flattener<'_> {
    /// Gives whether it has scheduled this outermost loop.
    pub fn in_tiles(&mut self, grid: &GridLoop) -> bool {
        let Some(nest) = Nest::of(self, grid) else { return false };
        match (&nest.dense, nest.entries.partials.is_empty()) {
            (None, false) => row_sums::schedule(self, nest),
            (Some(_), false) => columns::schedule(self, nest),
            (None, true) => entries::schedule(self, &nest, grid) || merges::schedule(self, nest),
            (Some(_), true) => false,
        }
    }

    /// The reduction of an inner loop, if the invocations of a tile can share it out.
    fn tile_reducer(&self, inner: &mut GridLoop) -> Option<Reducer> {
        let reducer = Reducer::of(inner);
        (!is_wide(&mut inner.body) && reducer.is_portable(&|value| self.is_uniform(value))).then_some(reducer)
    }
}
