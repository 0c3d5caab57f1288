//! A matrix or a vector of which each rank holds some rows.

use super::failure::Failure;
use super::key::Key;
use super::{Rows, Split};
use crate::{Csr, Element, Error, IndexType};
use std::{fmt, ops::Range};

/// A tensor, a vector or an array of which each rank holds one block of rows, of the type `B`.
///
/// [`map_local`](super::map_local), [`with_local`](super::with_local) and [`reduce_local`](super::reduce_local)
/// reach the blocks.
#[derive(Clone)]
pub struct Distributed<B> {
    pub(super) split: Split,
    /// Or why the local step that was to make it failed.
    pub(super) block: Result<B, Failure>,
}

impl<B: Rows> Distributed<B> {
    /// Has each rank make its own block, given the numbers of its rows. It sends nothing.
    ///
    /// The next joint call reports a failure, or a block with another number of rows.
    pub fn from_local(split: &Split, block: impl FnOnce(Range<usize>) -> Result<B, Error>) -> Self {
        Self::made(split, Failure::catching(|| block(split.local_rows())))
    }

    /// Which rank owns which rows.
    pub fn split(&self) -> &Split {
        &self.split
    }

    /// A copy that is split in another way. A joint call.
    ///
    /// # Errors
    /// [`Error::Shape`] if `split` has another number of rows, and [`Error::TooLarge`] if a block is too large for
    /// memory or its index type.
    pub fn moved_to(&self, split: &Split) -> Result<Self, Error> {
        let fits = self.split.check_rows(split);
        let block = self.agreed(&format!("moved_to({})", split.label()), fits)?;
        Ok(Self { split: split.clone(), block: Ok(block.moved(Key, &self.split, split)?) })
    }

    /// The whole of something small, on rank 0. The others get `None`. A joint call.
    ///
    /// # Errors
    /// [`Error::TooLarge`] if it is too large for that rank's memory, or for the index type.
    pub fn gather(&self) -> Result<Option<B>, Error> {
        let whole = self.agreed("gather", Ok(()))?.moved(Key, &self.split, &self.split.on_first_rank())?;
        Ok((self.split.ranks.rank() == 0).then_some(whole))
    }

    pub(super) fn made(split: &Split, block: Result<B, Failure>) -> Self {
        let made = Self { split: split.clone(), block };
        let checked = split.ranks.noting(made.block().map(drop));
        Self { block: checked.and(made.block), split: made.split }
    }

    /// A target may have been given another length, so this is checked at each use.
    pub(super) fn block(&self) -> Result<&B, Failure> {
        let block = self.block.as_ref().map_err(Clone::clone)?;
        let rows = self.split.local_rows();
        if block.rows() == rows.len() {
            return Ok(block);
        }
        let message = format!("a block has {} rows, but must have one for each of the rows {rows:?}", block.rows());
        Err(Error::Shape { message }.into())
    }

    /// Starts a joint call on it, for which all blocks must be alike, and `ready` hold on every rank.
    pub(super) fn agreed(&self, call: &str, ready: Result<(), Error>) -> Result<&B, Error> {
        let label = self.block.as_ref().map_or(String::new(), B::label);
        let block = self.block().and_then(|block| Ok(ready.map(|()| block)?));
        self.split.ranks.agree(&format!("{call} of {label}, {}", self.split.label()), block)
    }
}

impl<T: Element, I: IndexType> Distributed<Csr<T, I>> {
    /// The rows and columns of the whole matrix. A joint call.
    ///
    /// # Errors
    /// [`Error::Shape`] if the blocks have different numbers of columns.
    pub fn shape(&self) -> Result<[usize; 2], Error> {
        Ok([self.split.rows(), self.agreed("shape", Ok(()))?.shape()[1]])
    }
}

impl<B: fmt::Debug> fmt::Debug for Distributed<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let block = self.block.as_ref().map_err(|failure| failure.on(self.split.ranks.rank()));
        f.debug_struct("Distributed").field("local_rows", &self.split.local_rows()).field("local", &block).finish()
    }
}
