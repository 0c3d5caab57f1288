//! The [`Sums`] of a region, whose element types are known only at run time.

use super::{Fields, with_type};
use crate::Element;
use crate::support::{Chunk, Chunks, Outcome, Sums};
use sparse_core::expr::Type;

pub(super) trait AnySums: Sync {
    /// Turns a copy of the total's fields into those of the block that the chunk adds to.
    ///
    /// # Safety
    /// Nothing else is using that copy.
    unsafe fn redirect(&self, chunk: Chunk, fields: Fields) -> Outcome;

    /// # Safety
    /// As for [`Sums::add_up`].
    unsafe fn add_to_total(self: Box<Self>);
}

/// # Safety
/// `total` describes a dense tensor of this element type, and is not written while the result lives.
pub(super) unsafe fn new(element: Type, chunks: &Chunks, total: Fields) -> Box<dyn AnySums> {
    // SAFETY: as the caller promises.
    with_type!(element, T in elements => Box::new(Sums::of(chunks, unsafe { total.block::<T>() })))
}

impl<T: Element> AnySums for Sums<'_, T> {
    unsafe fn redirect(&self, chunk: Chunk, fields: Fields) -> Outcome {
        let block = self.block(chunk)?;
        // SAFETY: as the caller promises.
        unsafe { fields.write_block(block) };
        Ok(())
    }

    unsafe fn add_to_total(self: Box<Self>) {
        // SAFETY: as the caller promises.
        unsafe { self.add_up() }
    }
}
