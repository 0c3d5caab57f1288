//! Brings entries from wherever they are to the ranks that own their rows, and makes blocks of them.
//!
//! They wait in short lists with narrow indices. A few of those are sent in each round and then freed, so what has come takes
//! the place of what has gone.

use super::failure::Failure;
use super::{Distributed, Ranks, Split};
use crate::error::Outcome;
use crate::io::{self, Batch, Duplicates, Part, Tally};
use crate::tensor::{Merge, check_entry, summed};
use crate::{Csr, Element, Error, IndexType, memory};
use std::path::Path;

/// The entries in a list.
const LIST: usize = 1 << 12;
/// An entry takes three times its room while it travels, so this keeps that to a tenth of the whole.
const MOST_ROUNDS: usize = 32;

/// What has come in one round.
struct Round<T> {
    entries: Batch<T>,
    /// Where each rank's start, and then their count.
    starts: Vec<usize>,
}

impl<T: Element, I: IndexType> Distributed<Csr<T, I>> {
    /// Builds a matrix from the entries that each rank gives, whichever rows they lie in. A joint call.
    ///
    /// Each rank gets a block of rows, with about equally many entries. Duplicates are summed, in the order of
    /// the ranks. The index type has to hold the columns, and the entries of one block.
    ///
    /// # Errors
    /// Those of [`Tensor::from_entries`](crate::Tensor::from_entries), and [`Error::Shape`] if the ranks give different shapes.
    pub fn from_entries(
        ranks: &Ranks,
        shape: [usize; 2],
        entries: impl IntoIterator<Item = ([usize; 2], T)>,
    ) -> Result<Self, Error> {
        let lists = Failure::catching(|| {
            let mut lists = Vec::new();
            for (count, (at, value)) in entries.into_iter().enumerate() {
                check_entry(at, shape)?;
                if count % LIST == 0 {
                    memory::push(&mut lists, Batch::new(&shape, LIST)?)?;
                }
                lists[count / LIST].push(&at, value)?;
            }
            Ok(lists)
        });
        Self::distribute(ranks, &format!("from_entries({shape:?})"), shape, lists, summed)
    }

    /// Reads a `.mtx`, `.ttx` or `.tns` file, compressed or not, to just what [`io::read`] gives. A joint call.
    ///
    /// Every rank must be able to open it. Each reads its own part of a plain file, and the whole of a compressed one.
    ///
    /// # Errors
    /// Those of [`io::read`]. [`Error::Unsupported`] for other formats and for dense files, which cannot be read in parts,
    /// and [`Error::Shape`] if the ranks find different files.
    pub fn read(ranks: &Ranks, path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::read_with(ranks, path, &io::Options::new())
    }

    /// Like [`read`](Self::read), for a file that counts from 0.
    ///
    /// # Errors
    /// As for that.
    pub fn read_with(ranks: &Ranks, path: impl AsRef<Path>, options: &io::Options) -> Result<Self, Error> {
        let path = path.as_ref();
        let part = Part { number: ranks.rank(), count: ranks.count() };
        let (lists, own) = ranks.agree("read", part.read::<T>(path, options).map_err(Failure::from))?;
        ranks.agree(&format!("read of a file with the checksum {:x}", own.checksum), Ok(()))?;
        let parts = ranks.share(&own.numbers());
        let whole = parts.as_chunks().0.iter().fold(own.cleared(), Tally::with);
        let duplicates: Result<Duplicates, _> = whole.finish::<T>(path, options).map_err(Failure::from);
        let duplicates = ranks.agree("count the entries", duplicates)?;
        Self::distribute(ranks, "read", whole.shape, Ok(lists), |at, total| {
            duplicates.merge(at, total).map_err(|error| error.in_file(path))
        })
    }

    fn distribute(
        ranks: &Ranks,
        call: &str,
        shape: [usize; 2],
        lists: Result<Vec<Batch<T>>, Failure>,
        merge: impl Merge<T>,
    ) -> Result<Self, Error> {
        let (rows, lists) = ranks.agree(call, lists.and_then(|lists| Ok((sorted_rows(&lists)?, lists))))?;
        let total = ranks.totals(&[rows.len() as u64])[0] as usize;
        let split = Split::balanced(ranks, shape[0], &{ rows });

        let count = (total / ranks.count() / LIST).clamp(1, MOST_ROUNDS);
        let lists_per_round = lists.len().div_ceil(count);
        let mut lists = lists.into_iter();
        let rounds = (0..count).map(|_| Round::send(&split, shape, lists.by_ref().take(lists_per_round)));
        let rounds = rounds.collect::<Result<Vec<_>, _>>()?;

        let own = split.local_rows();
        let arrived = (0..ranks.count()).flat_map(|rank| {
            rounds.iter().flat_map(move |round| round.entries.between(round.starts[rank]..round.starts[rank + 1]))
        });
        let count = rounds.iter().map(|round| round.entries.values.len()).sum();
        let block = Csr::assemble_counted([own.len(), shape[1]], count, arrived, T::absent(), |at, total| {
            merge(&[own.start + at[0], at[1]], total)
        });
        Ok(Self { block: Ok(ranks.agree("assemble", block.map_err(Failure::from))?), split })
    }
}

impl<T: Element> Round<T> {
    /// Rows come counted from the start of their block.
    fn send(split: &Split, shape: [usize; 2], mut lists: impl Iterator<Item = Batch<T>>) -> Result<Self, Error> {
        let ranks = &split.ranks;
        let mut places = vec![Vec::new(); ranks.count()];
        let mut values = vec![Vec::new(); ranks.count()];
        let sorted_out = lists.try_for_each(|list| {
            list.entries().try_for_each(|([row, column], value): ([usize; 2], T)| {
                let owner = split.owner(row);
                memory::push(&mut places[owner], row - split.rows_of(owner).start)?;
                memory::push(&mut places[owner], column)?;
                memory::push(&mut values[owner], value)
            })
        });
        let places = ranks.deal("places", sorted_out.map(|()| places).map_err(Failure::from))?;
        let values = ranks.deal("values", Ok(values))?;
        let joined = Self::joined([split.local_rows().len(), shape[1]], &places, &values);
        ranks.agree("keep the entries", joined.map_err(Failure::from))
    }

    fn joined(shape: [usize; 2], places: &[Vec<usize>], values: &[Vec<T>]) -> Outcome<Self> {
        let mut entries = Batch::new(&shape, values.iter().map(Vec::len).sum())?;
        let mut starts = vec![0];
        for (places, values) in places.iter().zip(values) {
            places.chunks_exact(2).zip(values).try_for_each(|(at, &value)| entries.push(at, value))?;
            starts.push(entries.values.len());
        }
        Ok(Self { entries, starts })
    }
}

fn sorted_rows<T: Element>(lists: &[Batch<T>]) -> Outcome<Vec<usize>> {
    let mut rows = Vec::new();
    memory::reserve(&mut rows, lists.iter().map(|list| list.values.len()).sum())?;
    rows.extend(lists.iter().flat_map(Batch::entries).map(|([row, _], _): ([usize; 2], T)| row));
    rows.sort_unstable();
    Ok(rows)
}
