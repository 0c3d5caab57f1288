//! Which columns a rank's rows of some matrices touch, and so which rows of another operand it needs.
//!
//! The columns are numbered anew, in their old order, so that those rows make a small array and sums keep their order. The
//! longest run of rows that touch only the rank's own share of the columns is its *interior*. There the columns count from
//! the start of that share, so the operand is read where it lies, while the rest is on its way.

use super::failure::Failure;
use super::kept::Kept;
use super::{Ranks, Split};
use crate::buffer::IndexBuffer;
use crate::error::Outcome;
use crate::tensor::{Layout, LevelArrays, Pattern};
use crate::{Compressed, Csr, CsrView, Dense, Element, Error, IndexType, memory};
use ndarray::{ArrayBase, ArrayView1, Axis, Dimension, RawData};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// What a kernel needs of a halo.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Need {
    Entries,
    /// It also runs the interior by itself.
    Overlap,
    /// Also the first gap of each row.
    Gaps,
}

#[derive(Clone)]
pub struct Halo(Arc<Kept<Plan>>);

struct Plan {
    rows: usize,
    interior: Range<usize>,
    /// The number of all columns, and this rank's share of them.
    width: usize,
    own: Range<usize>,
    /// Those that rows outside the interior touch, in order.
    columns: Vec<usize>,
    /// Where each rank's are among those, and then their count.
    starts: Vec<usize>,
    /// For each rank, the columns that it has of this one's share, counted from the start of that.
    wanted: Vec<Vec<usize>>,
    leaders: Vec<Renumbered>,
    /// `own` as a list, once a kernel has used a column's number.
    own_list: OnceLock<Vec<usize>>,
}

struct Renumbered {
    /// That of the matrix's pattern.
    identity: u64,
    coordinates: IndexBuffer,
}

/// Some neighbouring rows of a block.
pub struct Run {
    pub rows: Range<usize>,
    pub(super) is_interior: bool,
}

impl Run {
    /// Its rows, of a block that has these.
    pub fn within(&self, block: Range<usize>) -> Range<usize> {
        block.start + self.rows.start..block.start + self.rows.end
    }

    pub fn of_array<S: RawData, D: Dimension>(&self, array: ArrayBase<S, D>) -> ArrayBase<S, D> {
        array.slice_axis_move(Axis(0), self.rows.clone().into())
    }

    pub fn of_matrix<'a, T: Element, I: IndexType>(&self, matrix: &'a Csr<T, I>) -> CsrView<'a, T, I> {
        matrix.view().of_lines(self.rows.clone())
    }
}

/// A matrix, whatever its types.
pub trait Leader {
    #[allow(private_interfaces)]
    fn pattern(&self) -> &Arc<Pattern>;
}

impl<T: Element, I: IndexType> Leader for Csr<T, I> {
    #[allow(private_interfaces)]
    fn pattern(&self) -> &Arc<Pattern> {
        &self.pattern
    }
}

impl Halo {
    /// The matrices have as many rows as each other, and a column for each row of `columns`.
    pub(super) fn of(call: &str, leaders: &[&dyn Leader], columns: &Split, need: Need) -> Result<Self, Error> {
        let identities = Vec::from_iter(leaders.iter().map(|leader| leader.pattern()[0].findings.identity()));
        let key = format!("{need:?} of {identities:?} in {}", columns.label());
        let levels = Vec::from_iter(leaders.iter().map(|leader| &leader.pattern()[1]));
        let make = || Plan::new(&levels, &identities, columns, need);
        columns.ranks.kept(call, &leaders[0].pattern()[0].findings, &key, make).map(Self)
    }

    pub(super) fn serial(&self) -> u64 {
        self.0.serial
    }

    /// How many columns the rows outside the interior have.
    pub fn count(&self) -> usize {
        self.0.plan.columns.len()
    }

    pub(super) fn remote_columns(&self) -> &[usize] {
        &self.0.plan.columns
    }

    pub(super) fn own_columns(&self) -> Range<usize> {
        self.0.plan.own.clone()
    }

    /// The new numbers of the columns that are in a rank's share.
    pub(super) fn owned_by(&self, rank: usize) -> Range<usize> {
        self.0.plan.starts[rank]..self.0.plan.starts[rank + 1]
    }

    pub(super) fn wanted(&self) -> &[Vec<usize>] {
        &self.0.plan.wanted
    }

    /// All the rows, of a halo with no interior.
    pub fn whole(&self) -> Run {
        Run { rows: 0..self.0.plan.rows, is_interior: false }
    }

    /// The interior, and then the rows on each side of it. Any may be empty.
    pub fn runs(&self) -> [Run; 3] {
        let Plan { rows, interior, .. } = &self.0.plan;
        let outside = |rows: Range<usize>| Run { rows, is_interior: false };
        [Run { rows: interior.clone(), is_interior: true }, outside(0..interior.start), outside(interior.end..*rows)]
    }

    /// A run of one of the matrices, with its columns numbered anew.
    pub fn renumbered<'a, T: Element, I: IndexType>(&'a self, matrix: &'a Csr<T, I>, run: &Run) -> CsrView<'a, T, I> {
        let Plan { interior, own, columns, leaders, .. } = &self.0.plan;
        let identity = matrix.pattern[0].findings.identity();
        let leader = leaders.iter().find(|leader| leader.identity == identity).expect("it is one of the matrices");
        // The view is not checked again, so each of its rows must have been numbered for this many columns.
        let is_outside = interior.is_empty() || run.rows.end <= interior.start || interior.end <= run.rows.start;
        assert!(if run.is_interior { run.rows == *interior } else { is_outside });
        let shape = [matrix.shape[0], if run.is_interior { own.len() } else { columns.len() }];
        CsrView { shape, coordinates: leader.coordinates.view(), ..matrix.view() }.of_lines(run.rows.clone())
    }

    /// The true number of each of a run's columns.
    pub fn columns(&self, run: &Run) -> Outcome<ArrayView1<'_, usize>> {
        let Plan { columns, own, own_list, .. } = &self.0.plan;
        if !run.is_interior {
            return Ok(columns.into());
        }
        let list = if own_list.get().is_some() { Vec::new() } else { memory::collect(own.clone())? };
        Ok(own_list.get_or_init(|| list).into())
    }

    /// A result with the true numbers of its columns. It shares the pattern of `model` if it has the same.
    pub fn restored<T: Element, I: IndexType>(&self, result: Csr<T, I>, model: &dyn Leader) -> Outcome<Csr<T, I>> {
        let Plan { width, columns, .. } = &self.0.plan;
        let ([rows, _], positions, mut coordinates, values) = result.into_parts();
        Layout::of::<(Dense<0>, Compressed<1>)>([rows, *width]).check(I::LIMIT)?;
        coordinates.iter_mut().for_each(|column| *column = I::narrow_index(columns[column.widen_index()]));
        // SAFETY: the columns rise with their new numbers, are below `width`, and fit `I`, as was just checked.
        let mut restored = unsafe { Csr::from_valid_parts([rows, *width], positions, coordinates, values) };
        if restored.pattern == *model.pattern() {
            restored.pattern = Arc::clone(model.pattern());
        }
        Ok(restored)
    }
}

impl Plan {
    fn new(leaders: &[&LevelArrays], identities: &[u64], split: &Split, need: Need) -> Result<Self, Error> {
        let ranks: &Ranks = &split.ranks;
        let own = split.local_rows();
        let rows = leaders[0].positions.len() - 1;
        let interior = if need == Need::Overlap { interior(leaders, rows, &own) } else { 0..0 };
        let longest = |level: &&LevelArrays| (0..rows).map(|row| span(level, row..row + 1).len()).max().unwrap_or(0);
        // No row has an entry in all of these, unless it has no gap.
        let first_gaps = if need == Need::Gaps { 1 + leaders.iter().map(longest).sum::<usize>() } else { 0 };
        let outside = leaders.iter().flat_map(|level| {
            let positions = span(level, 0..interior.start).chain(span(level, interior.end..rows));
            positions.map(|position| level.coordinates.index(position))
        });
        let touched = outside.chain(0..first_gaps.min(split.rows()));

        let numbered = Numbering::new(touched, split.rows()).and_then(|numbering| {
            let each = leaders.iter().zip(identities).map(|(level, &identity)| {
                let coordinates = numbering.renumber(level, span(level, interior.clone()), own.start)?;
                Ok(Renumbered { identity, coordinates })
            });
            Ok((each.collect::<Outcome<Vec<_>>>()?, numbering.columns))
        });
        let (leaders, columns) = ranks.agree("number the columns", numbered.map_err(Failure::from))?;
        let before = |rank: usize| columns.partition_point(|&column| column < split.rows_of(rank).start);
        let starts = Vec::from_iter((0..ranks.count()).map(before).chain([columns.len()]));
        let lists = (0..ranks.count()).map(|rank| {
            let first = split.rows_of(rank).start;
            memory::collect(columns[starts[rank]..starts[rank + 1]].iter().map(|column| column - first))
        });
        let wanted = ranks.deal("ask for rows", lists.collect::<Outcome<_>>().map_err(Failure::from))?;
        let own_list = OnceLock::new();
        Ok(Self { rows, interior, width: split.rows(), own, columns, starts, wanted, leaders, own_list })
    }
}

/// The positions of some rows' entries.
fn span(level: &LevelArrays, rows: Range<usize>) -> Range<usize> {
    level.positions.index(rows.start)..level.positions.index(rows.end)
}

/// The longest run of rows whose columns are all among `own`.
fn interior(leaders: &[&LevelArrays], rows: usize, own: &Range<usize>) -> Range<usize> {
    let is_inside = |row: usize| {
        leaders.iter().all(|level| {
            let mut entries = span(level, row..row + 1);
            let ends = entries.next().into_iter().chain(entries.last());
            ends.map(|position| level.coordinates.index(position)).all(|column| own.contains(&column))
        })
    };
    let mut longest = 0..0;
    let mut start = 0;
    for row in 0..rows {
        if !is_inside(row) {
            start = row + 1;
        } else if row + 1 - start > longest.len() {
            longest = start..row + 1;
        }
    }
    longest
}

/// Gives some columns the numbers from 0, in their order.
struct Numbering {
    columns: Vec<usize>,
    /// One for each 64 columns. It is empty if that would be more than the entries, and the list is then searched.
    words: Vec<Word>,
}

#[derive(Clone, Copy, Default)]
struct Word {
    bits: u64,
    /// The columns in earlier words.
    before: usize,
}

impl Numbering {
    fn new(mut touched: impl Iterator<Item = usize> + Clone, width: usize) -> Outcome<Self> {
        let mut columns = Vec::new();
        if width / 64 >= touched.clone().count() {
            touched.try_for_each(|column| memory::push(&mut columns, column))?;
            columns.sort_unstable();
            columns.dedup();
            memory::trim(&mut columns);
            return Ok(Self { columns, words: Vec::new() });
        }
        let mut words = memory::filled(width.div_ceil(64), Word::default())?;
        touched.for_each(|column| words[column / 64].bits |= 1 << (column % 64));
        memory::reserve(&mut columns, words.iter().map(|word| word.bits.count_ones() as usize).sum())?;
        for (number, word) in words.iter_mut().enumerate().filter(|(_, word)| word.bits != 0) {
            word.before = columns.len();
            columns.extend((0..64).filter(|bit| word.bits >> bit & 1 == 1).map(|bit| 64 * number + bit));
        }
        Ok(Self { columns, words })
    }

    fn number(&self, column: usize) -> usize {
        match self.words.get(column / 64) {
            Some(Word { bits, before }) => before + (bits & !(u64::MAX << (column % 64))).count_ones() as usize,
            None => self.columns.partition_point(|&other| other < column),
        }
    }

    /// At the positions of the `interior`, columns count from `first` instead.
    fn renumber(&self, level: &LevelArrays, interior: Range<usize>, first: usize) -> Outcome<IndexBuffer> {
        let mut renumbered = IndexBuffer::new(level.coordinates.item());
        renumbered.reserve(level.coordinates.len())?;
        for position in 0..level.coordinates.len() {
            let column = level.coordinates.index(position);
            renumbered.push_index(if interior.contains(&position) { column - first } else { self.number(column) })?;
        }
        Ok(renumbered)
    }
}
