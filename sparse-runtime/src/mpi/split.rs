//! Which rank owns which rows. Each owns one range, in order of rank, and the ranges have about equal numbers of rows
//! or equal weights.

use super::Ranks;
use crate::Error;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;
use std::{fmt, ops::Range, rc::Rc};

/// How rows are shared out: each rank owns a range of them, in order, which may be empty.
#[derive(Clone)]
pub struct Split {
    pub(super) ranks: Ranks,
    /// Each rank's first row, and then the number of rows. They are the same on every rank.
    starts: Rc<[usize]>,
    digest: u64,
}

impl Split {
    /// About equally many of `rows` for each rank. A joint call.
    ///
    /// # Errors
    /// [`Error::Shape`] if the ranks give different numbers.
    pub fn even(ranks: &Ranks, rows: usize) -> Result<Self, Error> {
        ranks.agree(&format!("Split::even({rows})"), Ok(Self::shared_evenly(ranks, rows)))
    }

    pub(super) fn shared_evenly(ranks: &Ranks, rows: usize) -> Self {
        Self::new(ranks, shares(rows, ranks.count()))
    }

    /// The number of rows on all ranks together.
    pub fn rows(&self) -> usize {
        self.starts[self.ranks.count()]
    }

    /// The rows that this rank owns.
    pub fn local_rows(&self) -> Range<usize> {
        self.rows_of(self.ranks.rank())
    }

    fn new(ranks: &Ranks, starts: Vec<usize>) -> Self {
        Self { ranks: ranks.clone(), digest: FxBuildHasher.hash_one(&starts), starts: starts.into() }
    }

    /// About equally many entries for each rank. `sorted` has the row of each entry that this one holds now.
    pub(super) fn balanced(ranks: &Ranks, rows: usize, sorted: &[usize]) -> Self {
        let entries_before = |bounds: &[usize]| {
            ranks.totals(&Vec::from_iter(bounds.iter().map(|&bound| sorted.partition_point(|&row| row < bound) as u64)))
        };
        let total = entries_before(&[rows])[0] as usize;
        if total == 0 {
            return Self::shared_evenly(ranks, rows);
        }
        // One search for each boundary, all in step: the last row with no more than its share before it.
        let wanted = shares(total, ranks.count());
        let mut starts = vec![0_usize; ranks.count()];
        for step in (0..=rows.ilog2()).rev().map(|bit| 1 << bit) {
            let tried = Vec::from_iter(starts.iter().map(|start| start + step));
            for (rank, before) in entries_before(&tried).into_iter().enumerate().skip(1) {
                starts[rank] = if before <= wanted[rank] as u64 { tried[rank] } else { starts[rank] };
            }
        }
        // That row straddles the boundary, and goes to the side that has most of it.
        let before = entries_before(&starts);
        let after = entries_before(&Vec::from_iter(starts.iter().map(|row| row + 1)));
        for rank in 1..ranks.count() {
            starts[rank] += usize::from(before[rank] + after[rank] < 2 * wanted[rank] as u64);
        }
        starts.push(rows);
        Self::new(ranks, starts)
    }

    pub(super) fn on_first_rank(&self) -> Self {
        Self::new(&self.ranks, [vec![0], vec![self.rows(); self.ranks.count()]].concat())
    }

    pub(super) fn rows_of(&self, rank: usize) -> Range<usize> {
        self.starts[rank]..self.starts[rank + 1]
    }

    pub(super) fn owner(&self, row: usize) -> usize {
        self.starts.partition_point(|&start| start <= row) - 1
    }

    /// Stands for it in the description of a joint call.
    pub(super) fn label(&self) -> String {
        format!("{} rows in split {:x}", self.rows(), self.digest)
    }

    /// Whether rows could move from one to the other.
    pub(super) fn check_rows(&self, other: &Self) -> Result<(), Error> {
        match (self.rows(), other.rows()) {
            (rows, others) if rows == others => Ok(()),
            (rows, others) => {
                Err(Error::Shape { message: format!("one operand has {rows} rows, but another {others}") })
            }
        }
    }
}

/// Where each of `parts` nearly equal parts starts, and then the total.
fn shares(total: usize, parts: usize) -> Vec<usize> {
    (0..=parts).map(|part| (total as u128 * part as u128 / parts as u128) as usize).collect()
}

impl PartialEq for Split {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.starts, &other.starts) || self.starts == other.starts
    }
}

impl fmt::Debug for Split {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries((0..self.ranks.count()).map(|rank| self.rows_of(rank))).finish()
    }
}
