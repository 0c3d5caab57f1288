//! Runs a user's closure on this rank's blocks. These are the only ways to reach them.

use super::failure::Failure;
use super::key::Key;
use super::{Distributed, Rows, Split};
use crate::{Element, Error};

/// What a local step takes: `&Distributed<B>`, `&mut Distributed<B>` for a target, [`&Exchanged`](super::Exchanged),
/// or a tuple of up to eight of those. Its closure gets their blocks, in the same form. This trait is sealed.
pub trait Operands: HasBlocks {}

pub trait HasBlocks {
    type Blocks;
    /// The one that they all have.
    fn split(&self) -> Result<Split, Error>;
    /// The plan in whose way some of them number their columns.
    fn plan(&self) -> Result<Option<u64>, Error> {
        Ok(None)
    }
    fn blocks(self, _: Key) -> Result<Self::Blocks, Failure>;
}

/// What a kernel with a target returns: `()` or `Result<(), Error>`. This trait is sealed.
pub trait Done: IntoResult {}

pub trait IntoResult {
    fn into_result(self) -> Result<(), Error>;
}

impl Done for () {}
impl IntoResult for () {
    fn into_result(self) -> Result<(), Error> {
        Ok(())
    }
}

impl Done for Result<(), Error> {}
impl IntoResult for Result<(), Error> {
    fn into_result(self) -> Self {
        self
    }
}

/// Makes each rank's block of a result from its blocks of the operands. It sends nothing.
///
/// `step` gets the number of the blocks' first row, and the blocks, whose rows count from 0. The result is split as
/// the operands are. The next joint call reports a failure or a panic of `step`, on every rank.
///
/// # Errors
/// [`Error::Shape`] if the operands are split differently, or are exchanges of different plans.
/// [`Error::Unsupported`] for a sparse matrix that is made from an exchange, as it could have the plan's columns.
pub fn map_local<O: Operands, B: Rows>(
    operands: O,
    step: impl FnOnce(usize, O::Blocks) -> Result<B, Error>,
) -> Result<Distributed<B>, Error> {
    let split = operands.split()?;
    if B::IS_SPARSE_MATRIX && operands.plan()?.is_some() {
        let message = "a plan numbers its columns anew, so a step on an exchange must give a vector or an array".into();
        return Err(Error::Unsupported { message });
    }
    Ok(Distributed::made(&split, run(&split, operands, step)))
}

/// Like [`map_local`], for a step that gives nothing, such as a kernel with a target.
///
/// After a failure, a target holds whatever each rank's step left in it: some blocks may be new, and others not.
///
/// # Errors
/// [`Error::Shape`] if the operands are split differently.
pub fn with_local<O: Operands, R: Done>(operands: O, step: impl FnOnce(usize, O::Blocks) -> R) -> Result<(), Error> {
    let split = operands.split()?;
    _ = split.ranks.noting(run(&split, operands, |first_row, blocks| step(first_row, blocks).into_result()));
    Ok(())
}

/// Like [`map_local`], for a step that gives a scalar. A joint call, which gives every rank the same total.
///
/// `combine` reduces the ranks' scalars in their order, those of empty blocks too. So a total repeats from run to run.
///
/// # Errors
/// [`Error::Shape`] if the operands are split differently, and any failure of `step` on any rank.
pub fn reduce_local<O: Operands, T: Element>(
    operands: O,
    step: impl FnOnce(usize, O::Blocks) -> Result<T, Error>,
    combine: impl FnMut(T, T) -> T,
) -> Result<T, Error> {
    let split = operands.split()?;
    let partial = split.ranks.agree(&format!("reduce_local to {}", T::LABEL), run(&split, operands, step))?;
    Ok(split.ranks.share(partial).into_iter().reduce(combine).unwrap_or(partial))
}

fn run<O: Operands, R>(
    split: &Split,
    operands: O,
    step: impl FnOnce(usize, O::Blocks) -> Result<R, Error>,
) -> Result<R, Failure> {
    let blocks = operands.blocks(Key)?;
    Failure::catching(|| step(split.local_rows().start, blocks))
}

impl<B: Rows> Operands for &Distributed<B> {}
impl<'a, B: Rows> HasBlocks for &'a Distributed<B> {
    type Blocks = &'a B;

    fn split(&self) -> Result<Split, Error> {
        Ok(self.split.clone())
    }

    fn blocks(self, _: Key) -> Result<&'a B, Failure> {
        self.block()
    }
}

impl<B: Rows> Operands for &mut Distributed<B> {}
impl<'a, B: Rows> HasBlocks for &'a mut Distributed<B> {
    type Blocks = &'a mut B;

    fn split(&self) -> Result<Split, Error> {
        Ok(self.split.clone())
    }

    fn blocks(self, _: Key) -> Result<&'a mut B, Failure> {
        self.block()?;
        self.block.as_mut().map_err(|failure| failure.clone())
    }
}

fn only_plan(plans: impl IntoIterator<Item = Option<u64>>) -> Result<Option<u64>, Error> {
    let mut plans = plans.into_iter().flatten();
    let first = plans.next();
    if plans.all(|other| Some(other) == first) {
        return Ok(first);
    }
    let message = "two plans number their columns differently, so give each exchange a step of its own".into();
    Err(Error::Shape { message })
}

macro_rules! tuples {
    ($(($($each:ident $place:tt)*))*) => {$(
        impl<A: Operands, $($each: Operands),*> Operands for (A, $($each),*) {}
        impl<A: Operands, $($each: Operands),*> HasBlocks for (A, $($each),*) {
            type Blocks = (A::Blocks, $($each::Blocks),*);

            fn split(&self) -> Result<Split, Error> {
                let split = self.0.split()?;
                $(split.check_same(&self.$place.split()?)?;)*
                self.plan().map(|_| split)
            }

            fn plan(&self) -> Result<Option<u64>, Error> {
                only_plan([self.0.plan()?, $(self.$place.plan()?),*])
            }

            fn blocks(self, _: Key) -> Result<Self::Blocks, Failure> {
                Ok((self.0.blocks(Key)?, $(self.$place.blocks(Key)?),*))
            }
        }
    )*};
}

tuples! {
    (B 1) (B 1 C 2) (B 1 C 2 D 3) (B 1 C 2 D 3 E 4) (B 1 C 2 D 3 E 4 F 5) (B 1 C 2 D 3 E 4 F 5 G 6)
    (B 1 C 2 D 3 E 4 F 5 G 6 H 7)
}
