//! Writes a distributed tensor to one file. Rank 0 runs the ordinary writer, and asks the others for a few entries at a time.

use super::failure::Failure;
use super::messages::Swap;
use super::{Distributed, Ranks, Rows, Split};
use crate::io::{self, Elements, Source, Writable};
use crate::tensor::{Listing, MAX_RANK, Order, Place};
use crate::{Element, Error};
use std::ops::Range;
use std::path::Path;

/// The entries in one message.
const CHUNK: usize = 1 << 14;

type Entries<'a, T> = Box<dyn Iterator<Item = (Place, T)> + 'a>;

/// Asks a rank for some of its entries. An empty range says that the file is done.
struct Request {
    by_columns: bool,
    entries: Range<usize>,
}

impl<B: Rows + Writable> Distributed<B> {
    /// Writes the whole, as [`io::write`] would. A joint call.
    ///
    /// Only rank 0 opens the file, and it holds just a few of the others' entries at a time.
    ///
    /// # Errors
    /// Those of [`io::write`].
    pub fn write(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let ranks = &self.split.ranks;
        let source = self.agreed("write", Ok(()))?.source();
        let count = match &source {
            Source::Dense(dense) => dense.shape.iter().product(),
            Source::Sparse(sparse) => sparse.count,
        };
        let block = Block { split: &self.split, source, counts: ranks.share(&[count]) };
        if ranks.rank() > 0 {
            block.serve();
            return ranks.agree("written", Ok(()));
        }
        let written = Failure::catching(|| io::write_source(path.as_ref(), &block.whole()));
        (1..ranks.count()).for_each(|rank| Request { by_columns: false, entries: 0..0 }.send(ranks, rank));
        ranks.agree("written", written)
    }
}

impl Request {
    fn send(&self, ranks: &Ranks, rank: usize) {
        let words = [usize::from(self.by_columns), self.entries.start, self.entries.end];
        ranks.swap(Swap { sends: vec![(rank, &words[..])], receives: Vec::new() });
    }

    fn receive(ranks: &Ranks) -> Self {
        let mut words = [0; 3];
        ranks.swap(Swap { sends: Vec::new(), receives: vec![(0, &mut words[..])] });
        let [by_columns, start, end] = words;
        Self { by_columns: by_columns == 1, entries: start..end }
    }
}

struct Block<'a, T> {
    split: &'a Split,
    source: Source<'a, T>,
    /// Each rank's entries.
    counts: Vec<usize>,
}

/// How far a rank has got with its own entries.
struct Cursor<'a, T> {
    by_columns: bool,
    next: usize,
    entries: Entries<'a, T>,
}

impl<T: Element> Block<'_, T> {
    /// The indices that go with each value.
    fn indices(&self) -> usize {
        if let Source::Sparse(sparse) = &self.source { sparse.shape.len() } else { 0 }
    }

    /// The places and the values that are asked for. Most requests go on from the last.
    fn answer<'b>(&'b self, request: &Request, cursor: &mut Option<Cursor<'b, T>>) -> (Vec<usize>, Vec<T>) {
        let Request { by_columns, entries: Range { start, end } } = *request;
        let old = cursor.take().filter(|cursor| cursor.by_columns == by_columns && cursor.next == start);
        let mut entries = old.map(|cursor| cursor.entries).unwrap_or_else(|| match &self.source {
            Source::Dense(dense) => Box::new(dense.values(by_columns).skip(start).map(|value| ([0; MAX_RANK], value))),
            Source::Sparse(sparse) => Box::new(sparse.entries().skip(start)),
        });
        let mut places = Vec::new();
        let mut values = Vec::new();
        for (mut at, value) in entries.by_ref().take(end - start) {
            at[0] += self.split.local_rows().start;
            places.extend(&at[..self.indices()]);
            values.push(value);
        }
        *cursor = Some(Cursor { by_columns, next: end, entries });
        (places, values)
    }

    fn serve(&self) {
        let ranks = &self.split.ranks;
        let mut cursor = None;
        for request in std::iter::repeat_with(|| Request::receive(ranks)).take_while(|it| !it.entries.is_empty()) {
            let (places, values) = self.answer(&request, &mut cursor);
            ranks.swap(Swap { sends: vec![(0, &places[..])], receives: Vec::new() });
            ranks.swap(Swap { sends: vec![(0, &values[..])], receives: Vec::new() });
        }
    }

    fn ask(&self, rank: usize, request: &Request) -> (Vec<usize>, Vec<T>) {
        let ranks = &self.split.ranks;
        let mut places = vec![0; request.entries.len() * self.indices()];
        let mut values = vec![T::absent(); request.entries.len()];
        request.send(ranks, rank);
        ranks.swap(Swap { sends: Vec::new(), receives: vec![(rank, &mut places[..])] });
        ranks.swap(Swap { sends: Vec::new(), receives: vec![(rank, &mut values[..])] });
        (places, values)
    }

    /// Those of all ranks. By columns, the ranks take turns with each column.
    fn entries(&self, by_columns: bool) -> Entries<'_, T> {
        let turns = if by_columns { self.source.shape()[1..].iter().product() } else { 1 };
        let requests = (0..turns).flat_map(move |turn| {
            self.counts.iter().enumerate().flat_map(move |(rank, count)| {
                let end = (turn + 1) * (count / turns);
                let starts = (end - count / turns..end).step_by(CHUNK);
                starts.map(move |start| (rank, Request { by_columns, entries: start..end.min(start + CHUNK) }))
            })
        });
        let indices = self.indices();
        let mut cursor = None;
        Box::new(requests.flat_map(move |(rank, request)| {
            let (places, values) =
                if rank == 0 { self.answer(&request, &mut cursor) } else { self.ask(rank, &request) };
            values.into_iter().enumerate().map(move |(number, value)| {
                let mut at = [0; MAX_RANK];
                at[..indices].copy_from_slice(&places[number * indices..][..indices]);
                (at, value)
            })
        }))
    }

    fn whole(&self) -> Source<'_, T> {
        let mut shape = self.source.shape().to_vec();
        shape[0] = self.split.rows();
        match &self.source {
            Source::Dense(_) => {
                Source::Dense(Elements::new(shape, |by_columns| self.entries(by_columns).map(|(_, value)| value)))
            }
            Source::Sparse(sparse) => {
                // Only rows stay in their order when blocks are put end to end.
                let order = if matches!(sparse.order, Order::Compressed(0)) { sparse.order } else { Order::Other };
                let entries = Box::new(|| self.entries(false));
                Source::Sparse(Listing { shape, count: self.counts.iter().sum(), order, entries })
            }
        }
    }
}
