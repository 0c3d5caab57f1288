//! Products with a dense operand, of which a rank gets only the rows that its columns touch.
//!
//! A block's columns are numbered anew, in their old order: the remote ones before this rank's share of the
//! operand, all of that share, and the remote ones after it. So rows stay sorted, and sums keep their order.

use super::failure::Failure;
use super::key::Key;
use super::local::HasBlocks;
use super::messages::Swap;
use super::{DenseRows, Distributed, Operands, Split};
use crate::error::Outcome;
use crate::{Csr, Element, Error, IndexType, memory};
use std::{fmt, ops::Range};

/// A matrix that is ready for products, with the lists of what each rank needs of the others.
pub struct Plan<T, I = u32> {
    /// With its columns numbered anew.
    matrix: Distributed<Csr<T, I>>,
    columns: Split,
    numbering: Numbering,
    sends: Vec<RowsToSend>,
    /// In order of rank.
    receives: Vec<RowsToReceive>,
    /// Tells it from other plans in a vote.
    serial: u64,
}

/// A [`Plan`]'s matrix and a dense operand, ready for a product. As an operand, it gives the blocks of both.
///
/// The matrix's columns and the dense operand's rows are numbered in the plan's own way. The rows of the matrix are as
/// they were.
pub struct Exchanged<'a, T, I, X> {
    matrix: &'a Distributed<Csr<T, I>>,
    dense: X,
    plan: u64,
}

struct RowsToSend {
    rank: usize,
    /// Counted from this rank's first row.
    rows: Vec<usize>,
}

struct RowsToReceive {
    rank: usize,
    count: usize,
}

struct Numbering {
    /// The columns whose rows of the dense operand this rank holds.
    owned: Range<usize>,
    /// The other columns that hold entries, in order, and how many of them come before `owned`.
    remote: Vec<usize>,
    before: usize,
}

impl Numbering {
    fn of<I: IndexType>(coordinates: &[I], owned: Range<usize>) -> Outcome<Self> {
        let mut remote = Vec::new();
        let mut outside =
            coordinates.iter().map(|column| column.widen_index()).filter(|column| !owned.contains(column));
        outside.try_for_each(|column| memory::push(&mut remote, column))?;
        remote.sort_unstable();
        remote.dedup();
        remote.shrink_to_fit();
        Ok(Self { before: remote.partition_point(|&column| column < owned.start), remote, owned })
    }

    /// How many columns the renumbered matrix has. One empty column stands for all that were left out, so that a row
    /// with an absent entry still has one. Unless every column keeps its number, the width differs from `columns`, so
    /// that a kernel's shape check refuses to mix these columns with an operand that was not renumbered.
    fn width(&self, columns: usize) -> usize {
        match self.remote.len() + self.owned.len() {
            kept if kept == columns => columns,
            kept if kept + 1 == columns => kept + 2,
            kept => kept + 1,
        }
    }

    fn local(&self, column: usize) -> usize {
        if self.owned.contains(&column) {
            return self.before + (column - self.owned.start);
        }
        self.remote.partition_point(|&other| other < column)
            + if column < self.owned.start { 0 } else { self.owned.len() }
    }

    fn global(&self, local: usize) -> usize {
        match local.checked_sub(self.before) {
            None => self.remote[local],
            Some(offset) if offset < self.owned.len() => self.owned.start + offset,
            Some(_) => self.remote[local - self.owned.len()],
        }
    }
}

fn renumbered<T: Element, I: IndexType>(
    matrix: Distributed<Csr<T, I>>,
    width: usize,
    number: impl Fn(usize) -> usize,
) -> Distributed<Csr<T, I>> {
    let block = matrix.block.and_then(|block| {
        let ([rows, _], positions, mut coordinates, values) = block.into_parts();
        coordinates.iter_mut().for_each(|column| *column = I::narrow_index(number(column.widen_index())));
        Ok(Csr::from_parts([rows, width], positions, coordinates, values)?)
    });
    Distributed::made(&matrix.split, block)
}

impl<T: Element, I: IndexType> Plan<T, I> {
    /// Prepares products with dense operands that are split as `columns`. A joint call.
    ///
    /// It keeps the matrix, and so needs no second copy of it. For a square one, `columns` is usually its own split.
    ///
    /// # Errors
    /// [`Error::Shape`] unless `columns` has a row for each column of the matrix.
    pub fn new(matrix: Distributed<Csr<T, I>>, columns: &Split) -> Result<Self, Error> {
        let ranks = &matrix.split.ranks;
        let call = format!("Plan::new({})", columns.label());
        let block = matrix.agreed(&call, Ok(()))?;
        if block.shape()[1] != columns.rows() {
            let width = block.shape()[1];
            let rows = columns.rows();
            return Err(Error::Shape {
                message: format!("the matrix has {width} columns, but their split has {rows}"),
            });
        }
        let numbering = Numbering::of(block.coordinates(1), columns.local_rows());
        let numbering = ranks.agree(&call, numbering.map_err(Failure::from))?;
        let mut wanted = vec![Vec::new(); ranks.count()];
        let listed = numbering.remote.iter().try_for_each(|&column| {
            let owner = columns.owner(column);
            memory::push(&mut wanted[owner], column - columns.rows_of(owner).start)
        });
        let receives = wanted
            .iter()
            .map(Vec::len)
            .enumerate()
            .filter(|&(_, count)| count > 0)
            .map(|(rank, count)| RowsToReceive { rank, count })
            .collect();
        let asked = ranks.deal(&call, listed.map(|()| wanted).map_err(Failure::from))?;
        let sends = asked
            .into_iter()
            .enumerate()
            .filter(|(_, rows)| !rows.is_empty())
            .map(|(rank, rows)| RowsToSend { rank, rows })
            .collect();
        let serial = ranks.0.votes.get();
        let matrix = renumbered(matrix, numbering.width(columns.rows()), |column| numbering.local(column));
        Ok(Self { matrix, columns: columns.clone(), numbering, sends, receives, serial })
    }

    /// Fetches the rows of `dense` that this rank's entries touch, and no others. A joint call.
    ///
    /// # Errors
    /// [`Error::Shape`] if `dense` is not split as the plan's columns are.
    pub fn exchange<X: DenseRows>(&self, dense: &Distributed<X>) -> Result<Exchanged<'_, T, I, X>, Error> {
        let ranks = &self.columns.ranks;
        let rows = self.numbering.width(self.columns.rows());
        let label = dense.block.as_ref().map_or(String::new(), X::label);
        let prepared = dense.block().and_then(|block| {
            self.columns.check_same(&dense.split)?;
            let elements = block.elements()?;
            let width = block.width();
            Ok((block, self.packed(&elements, width)?, self.around(&elements, width, rows)?))
        });
        let (block, packed, mut all) =
            ranks.agree(&format!("exchange of {label} in plan {}", self.serial), prepared)?;

        let width = block.width();
        let (before, rest) = all.split_at_mut(self.numbering.before * width);
        let mut unsent = &packed[..];
        let mut unfilled = [before, &mut rest[self.numbering.owned.len() * width..]];
        let sends = self
            .sends
            .iter()
            .filter_map(|RowsToSend { rank, rows }| Some((*rank, unsent.split_off(..rows.len() * width)?)));
        let receives = self.receives.iter().filter_map(|&RowsToReceive { rank, count }| {
            Some((rank, unfilled[usize::from(rank > ranks.rank())].split_off_mut(..count * width)?))
        });
        ranks.swap(Swap { sends: sends.collect(), receives: receives.collect() });
        Ok(Exchanged { matrix: &self.matrix, dense: block.with_rows(rows, all)?, plan: self.serial })
    }

    /// Gives the matrix back, as it was. It sends nothing.
    pub fn into_matrix(self) -> Distributed<Csr<T, I>> {
        renumbered(self.matrix, self.columns.rows(), |local| self.numbering.global(local))
    }

    /// The rows that the other ranks need, one rank's after another's.
    fn packed<E: Element>(&self, elements: &[E], width: usize) -> Outcome<Vec<E>> {
        let mut packed = Vec::new();
        let rows = self.sends.iter().flat_map(|send| &send.rows);
        memory::reserve(
            &mut packed,
            self.sends.iter().map(|send| send.rows.len()).sum::<usize>().saturating_mul(width),
        )?;
        match width {
            1 => packed.extend(rows.map(|&row| elements[row])),
            _ => rows.for_each(|row| packed.extend_from_slice(&elements[row * width..][..width])),
        }
        Ok(packed)
    }

    /// This rank's rows, with room for the remote ones around them.
    fn around<E: Element>(&self, elements: &[E], width: usize, rows: usize) -> Outcome<Vec<E>> {
        let mut all = Vec::new();
        let count = memory::volume(&[rows, width])?;
        memory::reserve(&mut all, count)?;
        all.resize(self.numbering.before * width, E::ABSENT);
        all.extend_from_slice(elements);
        all.resize(count, E::ABSENT);
        Ok(all)
    }
}

impl<T: Element, I: IndexType, X: DenseRows> Operands for &Exchanged<'_, T, I, X> {}
impl<'a, T: Element, I: IndexType, X: DenseRows> HasBlocks for &'a Exchanged<'_, T, I, X> {
    type Blocks = (&'a Csr<T, I>, &'a X);

    fn split(&self) -> Result<Split, Error> {
        Ok(self.matrix.split.clone())
    }

    fn plan(&self) -> Result<Option<u64>, Error> {
        Ok(Some(self.plan))
    }

    fn blocks(self, _: Key) -> Result<Self::Blocks, Failure> {
        Ok((self.matrix.block()?, &self.dense))
    }
}

impl<T, I> fmt::Debug for Plan<T, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Plan");
        fields.field("rows", &self.matrix.split).field("columns", &self.columns).finish_non_exhaustive()
    }
}

impl<T, I, X> fmt::Debug for Exchanged<'_, T, I, X> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Exchanged").field("rows", &self.matrix.split).finish_non_exhaustive()
    }
}
