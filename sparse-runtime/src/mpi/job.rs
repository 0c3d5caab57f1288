//! One call of a kernel on distributed tensors. Its expansion takes the steps that the compiler planned, through these methods.
//!
//! Every step that sends starts with a vote, and so does the end of the call. A rank that fails votes at once, and that
//! meets the others' next vote, whichever step they have reached.

use super::blocks::Move;
use super::dense::{self, Covers, Exchange};
use super::failure::Failure;
use super::halo::{Halo, Leader, Need};
use super::key::Key;
use super::transfer::{Reuse, Transfer};
use super::{Distributed, Ranks, Rows, Split};
use crate::buffer::from_bytes;
use crate::error::Outcome;
use crate::{Element, Error, IndexType, Levels, Tensor};
use ndarray::{Array, Array2, ArrayRef, ArrayView, ArrayView2, Dimension, IntoDimension};
use std::borrow::Cow;
use std::cell::Cell;
use std::fmt::Debug;
use std::ops::{Deref, DerefMut};

pub struct Job {
    ranks: Ranks,
    /// The kernel and all about its arguments that has to be the same on every rank. Each vote names it.
    call: String,
    /// Those of the operands, with the dearest to move first.
    splits: Vec<Split>,
    /// Whether some rank may have failed since the last vote.
    is_in_doubt: Cell<bool>,
}

/// All that the checks on entry ask of a tensor.
#[derive(Clone, Copy)]
pub struct Shaped<const N: usize> {
    pub shape: [usize; N],
}

/// A distributed tensor, whatever its type.
pub trait Argument {
    fn split(&self) -> &Split;
    fn is_sparse_matrix(&self) -> bool;
    fn label(&self, _: Key) -> Result<String, Failure>;
}

impl<B: Rows> Argument for Distributed<B> {
    fn split(&self) -> &Split {
        &self.split
    }

    fn is_sparse_matrix(&self) -> bool {
        B::IS_SPARSE_MATRIX
    }

    fn label(&self, _: Key) -> Result<String, Failure> {
        self.block.as_ref().map(|_| self.label()).map_err(Failure::clone)
    }
}

/// This rank's block of a target, or a copy if the job splits its rows in another way.
pub struct Target<'a, B> {
    home: &'a mut B,
    split: Split,
    moved: Option<B>,
}

impl<B> Deref for Target<'_, B> {
    type Target = B;

    fn deref(&self) -> &B {
        self.moved.as_ref().unwrap_or(self.home)
    }
}

impl<B> DerefMut for Target<'_, B> {
    fn deref_mut(&mut self) -> &mut B {
        self.moved.as_mut().unwrap_or(self.home)
    }
}

/// One rank's partial results for one scalar, whatever their type.
pub trait Partials {
    fn bytes(&self) -> &[u8];
    fn element(&self) -> &'static str;
    fn extend_from_bytes(&mut self, _: Key, bytes: &[u8]);
    fn clear(&mut self);
}

impl<T: Element> Partials for Vec<T> {
    fn bytes(&self) -> &[u8] {
        crate::buffer::bytes_of(self)
    }

    fn element(&self) -> &'static str {
        T::LABEL
    }

    fn extend_from_bytes(&mut self, _: Key, bytes: &[u8]) {
        self.extend(bytes.chunks_exact(size_of::<T>()).map(from_bytes::<T>));
    }

    fn clear(&mut self) {
        self.clear();
    }
}

impl Job {
    /// There is at least one distributed tensor. `others` has the scalars, and the shapes of the plain tensors.
    pub fn start(kernel: &str, distributed: &[&dyn Argument], others: &[&dyn Debug]) -> Outcome<Self> {
        let ranks = distributed[0].split().ranks.clone();
        let labels = distributed.iter().map(|argument| argument.label(Key)).collect::<Result<Vec<_>, _>>();
        let labels = labels.or_else(|failure| ranks.agree(kernel, Err(failure)))?;
        let (matrices, rest): (Vec<&&dyn Argument>, _) = distributed.iter().partition(|it| it.is_sparse_matrix());
        let splits = matrices.into_iter().chain(rest).map(|argument| argument.split().clone()).collect();
        let call = format!("{kernel} of {} with {others:?}", labels.join("; "));
        Ok(Self { ranks, call, splits, is_in_doubt: Cell::new(true) })
    }

    /// How the job splits all that has so many rows.
    pub fn split(&self, rows: usize) -> Split {
        let known = self.splits.iter().find(|split| split.rows() == rows);
        known.cloned().unwrap_or_else(|| Split::shared_evenly(&self.ranks, rows))
    }

    /// This rank's rows of an operand, as the job splits them.
    pub fn operand<'a, B: Rows>(&self, operand: &'a Distributed<B>) -> Outcome<Cow<'a, B>> {
        let (_, block) = operand.local();
        Ok(self.resplit(block, &operand.split)?.map_or(Cow::Borrowed(block), Cow::Owned))
    }

    pub fn target<'a, B: Rows>(&self, target: &'a mut Distributed<B>) -> Outcome<Target<'a, B>> {
        let home = target.block.as_mut().map_err(|failure| failure.on(self.ranks.rank()))?;
        Ok(Target { moved: self.resplit(home, &target.split)?, home, split: target.split.clone() })
    }

    pub fn restore<B: Rows>(&self, Target { home, split, moved }: Target<'_, B>) -> Outcome {
        if let Some(moved) = moved {
            *home = self.moved(&moved, &self.split(split.rows()), Some(&split))?;
        }
        Ok(())
    }

    fn resplit<B: Rows>(&self, block: &B, from: &Split) -> Result<Option<B>, Error> {
        let to = self.split(from.rows());
        (to != *from).then(|| self.moved(block, from, Some(&to))).transpose()
    }

    fn moved<B: Rows>(&self, block: &B, from: &Split, to: Option<&Split>) -> Result<B, Error> {
        block.moved(Key, &Move { call: &self.call, from, to, reuse: Reuse::WithPattern })
    }

    /// Work on this rank's own rows.
    pub fn compute<R>(&self, work: impl FnOnce() -> Outcome<R>) -> Outcome<R> {
        self.is_in_doubt.set(true);
        self.repeat(work)
    }

    /// Work that every rank does alike, and that so fails on all or on none.
    pub fn repeat<R>(&self, work: impl FnOnce() -> Outcome<R>) -> Outcome<R> {
        let outcome = Failure::catching(|| work().map_err(|error| *error));
        Ok(outcome.or_else(|failure| self.ranks.agree(&self.call, Err(failure)))?)
    }

    /// Goes on only if no rank has failed.
    pub fn confirm(&self) -> Outcome {
        if self.is_in_doubt.replace(false) {
            self.ranks.agree(&self.call, Ok(()))?;
        }
        Ok(())
    }

    /// Plain operands that differ could send the ranks different ways.
    pub fn branch(&self, condition: bool) -> Outcome<bool> {
        self.is_in_doubt.set(false);
        Ok(self.ranks.agree(&format!("{}, where a condition is {condition}", self.call), Ok(condition))?)
    }

    /// Gives every rank all the rows.
    pub fn all_gather<B: Rows>(&self, block: &B, split: &Split) -> Outcome<B> {
        Ok(self.moved(block, split, None)?)
    }

    pub fn transpose<T: Element, L: Levels, I: IndexType, M: Levels<Shape = [usize; 2]>>(
        &self,
        block: &Tensor<T, L, I>,
        rows: &Split,
    ) -> Outcome<Tensor<T, M, I>> {
        let columns = self.split(block.shape.as_ref()[1]);
        Ok(Transfer::transposing(&self.call, block, rows, &columns)?.apply(&self.ranks, block, T::absent())?)
    }

    pub fn transpose_array<T: Element>(&self, block: ArrayView2<'_, T>, rows: &Split) -> Outcome<Array2<T>> {
        Ok(dense::transposed(&self.call, block, rows, &self.split(block.ncols()))?)
    }

    pub fn halo(&self, leaders: &[&dyn Leader], columns: &Split, need: Need) -> Outcome<Halo> {
        Ok(Halo::of(&self.call, leaders, columns, need)?)
    }

    /// Starts to fetch the rows of a dense operand that a halo needs.
    pub fn exchange<'a, T: Element, D: Dimension>(
        &self,
        halo: &Halo,
        block: ArrayView<'a, T, D>,
    ) -> Outcome<Exchange<'a, T, D>> {
        Ok(Exchange::start(&self.ranks, &self.call, halo, block)?)
    }

    /// The same for an operand that every rank holds whole.
    pub fn pick<'a, T: Element, D: Dimension>(
        &self,
        halo: &Halo,
        whole: ArrayView<'a, T, D>,
    ) -> Outcome<Exchange<'a, T, D>> {
        self.compute(|| Exchange::picked(halo, whole))
    }

    /// The same for a sparse one.
    pub fn fetch<T: Element, L: Levels, I: IndexType>(
        &self,
        halo: &Halo,
        block: &Tensor<T, L, I>,
    ) -> Outcome<Tensor<T, L, I>> {
        Ok(Transfer::of_halo(&self.ranks, &self.call, block, halo)?.apply(&self.ranks, block, T::absent())?)
    }

    pub fn filled<T: Element, S: IntoDimension>(&self, shape: S, value: T) -> Outcome<Array<T, S::Dim>> {
        self.compute(|| dense::filled(shape.into_dimension(), value))
    }

    /// A sparse tensor with no entries, for elements like `_zero`.
    pub fn empty<T: Element, L: Levels>(&self, shape: L::Shape, _zero: T) -> Outcome<Tensor<T, L, usize>> {
        self.compute(|| Ok(Tensor::from_entries(shape, [])?))
    }

    /// Each list has as many partial results on every rank. Afterwards it has those of all ranks, in their order.
    pub fn all_reduce(&self, lists: &mut [&mut dyn Partials]) -> Outcome {
        let sizes = Vec::from_iter(lists.iter().map(|list| (list.element(), list.bytes().len())));
        self.ranks.agree(&format!("{}: all-reduce of {sizes:?}", self.call), Ok(()))?;
        self.is_in_doubt.set(false);
        let own = Vec::from_iter(lists.iter().flat_map(|list| list.bytes()).copied());
        lists.iter_mut().for_each(|list| list.clear());
        for mut bytes in self.ranks.share(&own).chunks_exact(own.len()) {
            for (list, &(_, size)) in lists.iter_mut().zip(&sizes) {
                list.extend_from_bytes(Key, bytes.split_off(..size).expect("the sizes add up"));
            }
        }
        Ok(())
    }

    /// The partial result has a row for each column of the halo, or if there is none, all the rows.
    pub fn reduce_scatter<T: Element, D: Dimension>(
        &self,
        partial: &ArrayRef<T, D>,
        halo: Option<&Halo>,
        split: &Split,
        identity: T,
        combine: impl Fn(T, T) -> T,
    ) -> Outcome<Array<T, D>> {
        let covers = halo.map_or(Covers::All, Covers::Halo);
        Ok(dense::reduce_scatter(&self.call, partial, covers, split, identity, combine)?)
    }

    /// Sends the entries of a sparse partial result to the owners of their rows. The last dimension is the rank that sent each.
    pub fn stack<T: Element, L: Levels, M: Levels>(
        &self,
        partial: &Tensor<T, L, usize>,
        split: &Split,
    ) -> Outcome<Tensor<T, M, usize>> {
        Ok(Transfer::stacking(&self.call, partial, split)?.apply(&self.ranks, partial, T::absent())?)
    }

    pub fn result<B: Rows>(&self, split: &Split, block: B) -> Distributed<B> {
        Distributed::from_local(split, |_| Ok(block))
    }
}
