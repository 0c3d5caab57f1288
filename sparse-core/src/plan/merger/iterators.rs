//! Chooses the iterator with which a loop finds the coordinates that a level stores.

use super::Context;
use crate::conditions::Interval;
use crate::expr::{Stride, Subscript};
use crate::ids::{AccessId, IndexId};
use crate::kernel::Kernel;

/// Steps through one segment of a sparse level.
#[derive(Clone)]
pub struct LevelIterator {
    pub access: AccessId,
    pub level: usize,
    pub iteration: Iteration,
    /// Whether every coordinate of the level is one of the loop's, and it starts on a whole block.
    pub is_whole: bool,
    /// Its segment, if the access is a condition.
    pub interval: Option<Interval>,
}

/// Each but the first wraps another, and changes what its positions or its coordinates mean. They nest in this order.
#[derive(Clone)]
pub enum Iteration {
    /// The level's own positions and coordinates.
    Level,
    /// One step for each run of equal coordinates, as in the rows of a coordinate list.
    Runs(Box<Iteration>),
    /// Every slot of each block in turn. Block 3 of size 2 gives the coordinates 6 and 7.
    Blocks { size: usize, inner: Box<Iteration> },
    /// The coordinates less an offset that is known before the loop. For `x[i + p]` inside `i`, that is `i`.
    Shifted { offset: Subscript, inner: Box<Iteration> },
    /// The subscript is `step * index + rest`, where `rest` may have indices of inner loops. Each value of the index
    /// then covers a *sliding window* of coordinates, and this gives those whose window may hold an entry. For
    /// `x[i + p]` outside `p`, an entry at 7 and a filter of 3 give 5, 6 and 7. The step may also be multiplied by a `stride`.
    Sliding { step: i128, stride: Option<Stride>, rest: Subscript, inner: Box<Iteration> },
}

impl LevelIterator {
    /// `None` if the loop over `index` locates the access, or leaves it to be searched later.
    ///
    /// `is_chunked` if the loop may start anywhere in its range. `narrows` if the loop's support names the access.
    pub fn new(
        kernel: &Kernel,
        context: &Context<'_>,
        access: AccessId,
        index: IndexId,
        is_chunked: bool,
        narrows: bool,
    ) -> Option<Self> {
        let level = kernel.first_level(access, index)?;
        if !kernel.iterates(access, index) || kernel.levels_reached(access, context.bound) < level {
            return None;
        }
        let subscript = &kernel.level_subscripts(access)[level];
        if subscript.computed.is_some() || kernel.format_of(access).levels[level].properties().is_located {
            return None;
        }
        let step = subscript.coefficient(index);
        let stride = subscript.stride(index);
        let rest = subscript.without(index);
        let slides = step != 1 || stride.is_some() || !context.bound.covers(rest.indices());
        // The `p` of `image[i + p] * filter[p]` is soon walked, and every entry lies in nearly all of its windows.
        let is_long = |&(other, _): &(IndexId, i128)| !context.bound.has(other) && !kernel.has_dense_range(other);
        let is_filter = kernel.has_dense_range(index) && rest.terms.iter().any(is_long);
        if slides && (is_filter || !narrows) {
            return None;
        }

        let format = kernel.format_of(access);
        let size = format.block(level);
        let mut iteration = Iteration::Level;
        if format.repeats(level) {
            iteration = Iteration::Runs(iteration.into());
        }
        if size > 1 {
            iteration = Iteration::Blocks { size, inner: iteration.into() };
        }
        if slides {
            iteration = Iteration::Sliding { step, stride, rest, inner: iteration.into() };
        } else if subscript.whole().is_none() {
            iteration = Iteration::Shifted { offset: rest, inner: iteration.into() };
        }
        let is_whole = kernel.spanning(subscript).is_some() && !(is_chunked && size > 1);
        Some(Self { access, level, iteration, is_whole, interval: None })
    }

    /// Over the coordinates of an access's last level, from anywhere in their range.
    pub fn along_fibre(kernel: &Kernel, access: AccessId) -> Self {
        let level = kernel.format_of(access).rank() - 1;
        let size = kernel.format_of(access).block(level);
        let iteration =
            if size > 1 { Iteration::Blocks { size, inner: Iteration::Level.into() } } else { Iteration::Level };
        Self { access, level, iteration, is_whole: size == 1, interval: None }
    }

    /// From the outermost in.
    pub fn layers(&self) -> impl DoubleEndedIterator<Item = &Iteration> {
        let layers = std::iter::successors(Some(&self.iteration), |iteration| match iteration {
            Iteration::Level => None,
            Iteration::Runs(inner)
            | Iteration::Blocks { inner, .. }
            | Iteration::Shifted { inner, .. }
            | Iteration::Sliding { inner, .. } => Some(inner),
        });
        Vec::from_iter(layers).into_iter()
    }

    pub fn slides(&self) -> bool {
        matches!(self.iteration, Iteration::Sliding { .. })
    }

    /// Whether its coordinates are not the level's own.
    pub fn is_mapped(&self) -> bool {
        matches!(self.iteration, Iteration::Shifted { .. } | Iteration::Sliding { .. })
    }

    /// Whether it works down from the end of its segment, as for `x[n - i]`.
    pub fn is_reversed(&self) -> bool {
        matches!(self.iteration, Iteration::Sliding { step: ..0, .. })
    }

    /// Whether each position is one coordinate of the loop.
    pub fn steps_singly(&self) -> bool {
        !self.layers().any(|layer| matches!(layer, Iteration::Runs(_) | Iteration::Sliding { .. }))
    }

    /// The size of its blocks, or 1.
    pub fn block(&self) -> usize {
        self.layers()
            .find_map(|layer| if let Iteration::Blocks { size, .. } = layer { Some(*size) } else { None })
            .unwrap_or(1)
    }

    /// Whether its coordinates are those of a level in which they rise evenly.
    pub fn is_regular(&self, kernel: &Kernel) -> bool {
        matches!(self.iteration, Iteration::Level)
            && kernel.format_of(self.access).levels[self.level].properties().is_regular
    }

    /// Whether the positions outside its segment also hold coordinates in the loop's range.
    pub fn is_safe_to_over_read(&self, kernel: &Kernel) -> bool {
        self.is_whole && kernel.format_of(self.access).is_packed()
    }
}
