//! A matrix or a vector of which each rank holds some rows.

use super::blocks::Move;
use super::failure::Failure;
use super::key::Key;
use super::transfer::Reuse;
use super::{Rows, Split};
use crate::Error;
use std::{fmt, ops::Range};

/// A tensor, a vector or an array of which each rank holds one block of rows, of the type `B`.
///
/// A kernel takes it as it would a `B`, and sees all of it.
#[derive(Clone)]
pub struct Distributed<B> {
    pub(super) split: Split,
    /// Or why this rank could not make it.
    pub(super) block: Result<B, Failure>,
}

impl<B: Rows> Distributed<B> {
    /// Has each rank make its own block, given the numbers of its rows. It sends nothing.
    ///
    /// The next joint call reports a failure, or a block with another number of rows.
    pub fn from_local(split: &Split, block: impl FnOnce(Range<usize>) -> Result<B, Error>) -> Self {
        let rows = split.local_rows();
        let block = Failure::catching(|| match block(rows.clone())? {
            block if block.sizes()[0] == rows.len() => Ok(block),
            block => {
                let found = block.sizes()[0];
                let message = format!("a block has {found} rows, but must have one for each of the rows {rows:?}");
                Err(Error::Shape { message })
            }
        });
        Self { split: split.clone(), block: split.ranks.noting(block) }
    }

    /// Which rank owns which rows.
    pub fn split(&self) -> &Split {
        &self.split
    }

    /// The size of each dimension of the whole.
    pub fn shape(&self) -> B::Shape {
        let mut shape = B::Shape::default();
        // Without a block the other sizes stay 0, and any joint call reports why.
        if let Ok(block) = &self.block {
            shape.as_mut().copy_from_slice(&block.sizes());
        }
        shape.as_mut()[0] = self.split.rows();
        shape
    }

    /// The number of this rank's first row, and its block, whose rows count from 0.
    ///
    /// # Panics
    /// If [`from_local`](Self::from_local) failed on this rank. [`Ranks::check`](super::Ranks::check) gives that as an error.
    #[track_caller]
    pub fn local(&self) -> (usize, &B) {
        match &self.block {
            Ok(block) => (self.split.local_rows().start, block),
            Err(failure) => panic!("{}", failure.on(self.split.ranks.rank())),
        }
    }

    /// A copy that is split in another way. A joint call.
    ///
    /// # Errors
    /// [`Error::Shape`] if `split` has another number of rows, and [`Error::TooLarge`] if a block is too large for
    /// memory or its index type.
    pub fn moved_to(&self, split: &Split) -> Result<Self, Error> {
        let block = self.moved(&format!("moved_to({})", split.label()), split)?;
        Ok(Self { split: split.clone(), block: Ok(block) })
    }

    /// The whole of something small, on rank 0. The others get `None`. A joint call.
    ///
    /// # Errors
    /// [`Error::TooLarge`] if it is too large for that rank's memory, or for the index type.
    pub fn gather(&self) -> Result<Option<B>, Error> {
        let whole = self.moved("gather", &self.split.on_first_rank())?;
        Ok((self.split.ranks.rank() == 0).then_some(whole))
    }

    fn moved(&self, call: &str, to: &Split) -> Result<B, Error> {
        let block = self.agreed(call, self.split.check_rows(to))?;
        let moved = block.moved(Key, &Move { call, from: &self.split, to: Some(to), reuse: Reuse::Never })?;
        self.split.ranks.check().map(|()| moved)
    }

    /// Stands for it in the description of a joint call.
    pub(super) fn label(&self) -> String {
        format!("{}, {}", self.block.as_ref().map_or(String::new(), B::label), self.split.label())
    }

    /// Starts a joint call on it, for which all blocks must be alike, and `ready` hold on every rank.
    pub(super) fn agreed(&self, call: &str, ready: Result<(), Error>) -> Result<&B, Error> {
        let block = self.block.as_ref().map_err(Failure::clone).and_then(|block| Ok(ready.map(|()| block)?));
        self.split.ranks.agree(&format!("{call} of {}", self.label()), block)
    }
}

impl<B: Rows<Shape = [usize; 1]>> Distributed<B> {
    /// The length of the whole vector.
    pub fn len(&self) -> usize {
        self.split.rows()
    }

    /// Whether that is 0.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl<B: Rows<Shape = [usize; 2]>> Distributed<B> {
    /// The rows of the whole matrix.
    pub fn nrows(&self) -> usize {
        self.split.rows()
    }

    /// Its columns.
    pub fn ncols(&self) -> usize {
        self.shape()[1]
    }
}

impl<B: fmt::Debug> fmt::Debug for Distributed<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let block = self.block.as_ref().map_err(|failure| failure.on(self.split.ranks.rank()));
        f.debug_struct("Distributed").field("local_rows", &self.split.local_rows()).field("local", &block).finish()
    }
}
