//! Sends the entries of a sparse tensor to the ranks that want them.
//!
//! The places go once, and give each rank its new pattern. After that only values travel.

use super::blocks::Move;
use super::failure::Failure;
use super::halo::Halo;
use super::kept::Kept;
use super::messages::{Swap, parts, parts_mut};
use super::{Ranks, Split};
use crate::error::Outcome;
use crate::tensor::{Point, Walk, point, summed};
use crate::{Element, Error, IndexType, Levels, Sparse, Tensor, memory};
use std::any::type_name;
use std::sync::Arc;

/// Whether a transfer is kept with the pattern that it starts from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reuse {
    Never,
    WithPattern,
}

pub(super) struct Transfer<M: Levels, J> {
    /// For each rank, the positions of the values that go to it.
    sends: Vec<Vec<usize>>,
    /// How many come from each.
    counts: Vec<usize>,
    /// The new block, with the number of each value among those that come. Slots that only pad hold `usize::MAX`.
    arrivals: Tensor<usize, M, J>,
}

type Shared<M, J> = Arc<Kept<Transfer<M, J>>>;

/// Takes a rank, and a place in its new block.
type Send<'a, P> = &'a mut dyn FnMut(usize, P) -> Outcome;

/// Where a block's entries go.
struct Routes<'a, P> {
    call: &'a str,
    /// All that the routes follow from.
    key: String,
    reuse: Reuse,
    /// That of this rank's new block.
    shape: P,
    /// Takes the place of an entry in the old one.
    route: &'a dyn Fn(&[usize], Send<'_, P>) -> Outcome,
    /// What is added to the rows that come from a rank.
    first_row: &'a dyn Fn(usize) -> usize,
}

impl<L: Levels, I: IndexType> Transfer<L, I> {
    pub fn of_rows<T: Element>(block: &Tensor<T, L, I>, how: &Move<'_>) -> Result<Shared<L, I>, Error> {
        let ranks = &how.from.ranks;
        let first = how.from.local_rows().start;
        let route = |at: &[usize], send: Send<'_, L::Shape>| {
            let row = first + at[0];
            let owner = how.to.map(|to| to.owner(row));
            let mut takers = owner.map_or(0..ranks.count(), |owner| owner..owner + 1);
            takers.try_for_each(|rank| send(rank, with_row(at, row - how.rows_for(rank).start)))
        };
        let routes = Routes {
            call: how.call,
            key: format!("from {} to {:?}", how.from.label(), how.to.map(Split::label)),
            reuse: how.reuse,
            shape: with_row(block.shape.as_ref(), how.rows_for(ranks.rank()).len()),
            route: &route,
            first_row: &|_| 0,
        };
        routes.transfer(ranks, block)
    }

    /// Each rank gets a row for each column of its halo.
    pub fn of_halo<T: Element>(
        ranks: &Ranks,
        call: &str,
        block: &Tensor<T, L, I>,
        halo: &Halo,
    ) -> Result<Shared<L, I>, Error> {
        let takers = Vec::from_iter(halo.wanted().iter().enumerate().filter(|(_, rows)| !rows.is_empty()));
        let route = |at: &[usize], send: Send<'_, L::Shape>| {
            takers.iter().try_for_each(|&(rank, rows)| match rows.binary_search(&at[0]) {
                Ok(row) => send(rank, with_row(at, row)),
                Err(_) => Ok(()),
            })
        };
        let routes = Routes {
            call,
            key: format!("to halo {}", halo.serial()),
            reuse: Reuse::WithPattern,
            shape: with_row(block.shape.as_ref(), halo.count()),
            route: &route,
            first_row: &|rank| halo.owned_by(rank).start,
        };
        routes.transfer(ranks, block)
    }
}

impl<M: Levels<Shape = [usize; 2]>, J: IndexType> Transfer<M, J> {
    pub fn transposing<T: Element, L: Levels, I: IndexType>(
        call: &str,
        block: &Tensor<T, L, I>,
        rows: &Split,
        columns: &Split,
    ) -> Result<Shared<M, J>, Error> {
        let first = rows.local_rows().start;
        let route = |at: &[usize], send: Send<'_, [usize; 2]>| {
            let owner = columns.owner(at[1]);
            send(owner, [at[1] - columns.rows_of(owner).start, first + at[0]])
        };
        let routes = Routes {
            call,
            key: format!("transposed from {} to {}", rows.label(), columns.label()),
            reuse: Reuse::WithPattern,
            shape: [columns.local_rows().len(), rows.rows()],
            route: &route,
            first_row: &|_| 0,
        };
        routes.transfer(&rows.ranks, block)
    }
}

impl<M: Levels, J: IndexType> Transfer<M, J> {
    /// Every rank has a tensor with all the rows. Their entries go to the owners of those, where one more dimension says
    /// which rank each came from.
    pub fn stacking<T: Element, L: Levels, I: IndexType>(
        call: &str,
        partial: &Tensor<T, L, I>,
        split: &Split,
    ) -> Result<Shared<M, J>, Error> {
        let ranks = &split.ranks;
        let rank = L::UNBLOCKED.len();
        let stacked = |at: &[usize], row: usize, last: usize| {
            let mut place = M::Shape::default();
            place.as_mut()[..rank].copy_from_slice(at);
            place.as_mut()[0] = row;
            place.as_mut()[rank] = last;
            place
        };
        let route = |at: &[usize], send: Send<'_, M::Shape>| {
            let owner = split.owner(at[0]);
            send(owner, stacked(at, at[0] - split.rows_of(owner).start, ranks.rank()))
        };
        let shape = stacked(partial.shape.as_ref(), split.local_rows().len(), ranks.count());
        Routes { call, key: String::new(), reuse: Reuse::Never, shape, route: &route, first_row: &|_| 0 }
            .transfer(ranks, partial)
    }
}

fn with_row<P: Point>(at: &[usize], row: usize) -> P {
    let mut place: P = point(at);
    place.as_mut()[0] = row;
    place
}

impl<P: Point> Routes<'_, P> {
    fn transfer<T: Element, L: Levels, I: IndexType, M: Levels<Shape = P>, J: IndexType>(
        &self,
        ranks: &Ranks,
        block: &Tensor<T, L, I>,
    ) -> Result<Shared<M, J>, Error> {
        let make = || self.send_places(ranks, Walk::new(block.layout(), &block.pattern), L::UNBLOCKED.len());
        if self.reuse == Reuse::Never {
            return Ok(Arc::new(Kept { plan: make()?, serial: 0 }));
        }
        // Tensors of other formats and shapes may share the pattern.
        let key = format!("{:?} {:?} {} as {}", L::LEVELS, block.shape, self.key, type_name::<(M, J)>());
        ranks.kept(self.call, &block.pattern[0].findings, &key, make)
    }

    fn send_places<M: Levels<Shape = P>, J: IndexType>(
        &self,
        ranks: &Ranks,
        mut walk: Walk<'_>,
        old_rank: usize,
    ) -> Result<Transfer<M, J>, Error> {
        let mut places = vec![Vec::new(); ranks.count()];
        let mut sends = vec![Vec::new(); ranks.count()];
        let mut sort_out = || {
            while let Some(position) = walk.advance() {
                (self.route)(&walk.at[..old_rank], &mut |rank, at| {
                    at.as_ref().iter().try_for_each(|&index| memory::push(&mut places[rank], index))?;
                    memory::push(&mut sends[rank], position)
                })?;
            }
            sends.iter_mut().for_each(memory::trim);
            Outcome::Ok(())
        };
        let places = ranks.deal(self.call, sort_out().map(|()| places).map_err(Failure::from))?;

        let rank = self.shape.as_ref().len();
        let counts = Vec::from_iter(places.iter().map(|places| places.len() / rank));
        let first_rows = Vec::from_iter((0..ranks.count()).map(self.first_row));
        let arrived = places.iter().zip(&first_rows).flat_map(|(places, first_row)| {
            places.chunks_exact(rank).map(move |at| with_row::<P>(at, first_row + at[0]))
        });
        let arrivals = Tensor::assemble_counted(self.shape, counts.iter().sum(), arrived.zip(0..), usize::MAX, summed);
        Ok(Transfer { sends, counts, arrivals: ranks.agree("assemble", arrivals.map_err(Failure::from))? })
    }
}

impl<M: Levels, J: IndexType> Kept<Transfer<M, J>> {
    /// `block` has the pattern that the transfer was made for. Dense slots that no entry reaches hold `fill`.
    pub fn apply<T: Element, L: Levels, I: IndexType>(
        &self,
        ranks: &Ranks,
        block: &Tensor<T, L, I>,
        fill: T,
    ) -> Result<Tensor<T, M, J>, Error> {
        let Transfer { sends, counts, arrivals } = &self.plan;
        let buffers = || {
            let mut outgoing = Vec::new();
            let mut values = Vec::new();
            memory::reserve(&mut outgoing, sends.iter().map(Vec::len).sum())?;
            memory::reserve(&mut values, arrivals.values.len())?;
            outgoing.extend(sends.iter().flatten().map(|&position| block.values[position]));
            Outcome::Ok((outgoing, memory::filled(counts.iter().sum(), fill)?, values))
        };
        let call = format!("the values of {}", T::LABEL);
        let (outgoing, mut incoming, mut values) = ranks.agree(&call, buffers().map_err(Failure::from))?;
        ranks.swap(Swap {
            sends: parts(&outgoing, sends.iter().map(Vec::len)),
            receives: parts_mut(&mut incoming, counts.iter().copied()),
        });
        values.extend(arrivals.values.iter().map(|&number| incoming.get(number).copied().unwrap_or(fill)));
        Ok(arrivals.with_values(values))
    }
}
