//! How many entries share a coordinate in a tensor's last level, as those of a column do in CSR.
//!
//! That bounds the terms that a scatter adds to one slot, and so tells a kernel whether single precision will do. It is
//! counted when it is first asked for, and kept with the index arrays, which other tensors may share.

use crate::error::Outcome;
use crate::{Element, IndexType, Levels, Tensor, memory};
use std::sync::atomic::{AtomicUsize, Ordering};

/// Zero until it has been counted.
#[derive(Default)]
#[repr(transparent)]
pub(crate) struct Crowding(AtomicUsize);

/// A copy of the arrays may be changed, so it is counted again.
impl Clone for Crowding {
    fn clone(&self) -> Self {
        Self::default()
    }
}

/// It follows from the arrays, so it cannot tell two patterns apart.
impl PartialEq for Crowding {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// An upper bound on how many entries share a coordinate in the last level, which must be sparse and have no blocks.
pub fn crowding<T: Element, L: Levels, I: IndexType>(tensor: &Tensor<T, L, I>) -> Outcome<usize> {
    let level = L::LEVELS.len() - 1;
    let Crowding(known) = &tensor.pattern[level].crowding;
    if let known @ 1.. = known.load(Ordering::Relaxed) {
        return Ok(known);
    }
    let mut counts = memory::filled(tensor.layout().shape[L::LEVELS[level].dimension], 0_u16)?;
    for coordinate in tensor.coordinates(level) {
        let count = &mut counts[coordinate.widen_index()];
        *count = count.saturating_add(1);
    }
    let most = match counts.into_iter().max() {
        Some(u16::MAX) => tensor.nnz(),
        most => most.unwrap_or(0).max(1).into(),
    };
    known.store(most, Ordering::Relaxed);
    Ok(most)
}
