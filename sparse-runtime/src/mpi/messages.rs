//! Moves elements between ranks, as bytes, since MPI has no types for some of them.

use super::Ranks;
use super::failure::Failure;
use crate::error::Outcome;
use crate::{Element, Error, memory};
use ::mpi::collective::SystemOperation;
use ::mpi::request::scope;
use ::mpi::traits::{Communicator, CommunicatorCollectives, Destination, Source};
use bytemuck::cast_slice;

/// The slices to send and to fill, each with the other rank's number.
pub(super) struct Swap<'a, T> {
    pub sends: Vec<(usize, &'a [T])>,
    pub receives: Vec<(usize, &'a mut [T])>,
}

impl Ranks {
    /// Each slice that is sent must meet one as long. The last vote must have named `T`.
    pub(super) fn swap<T: Element>(&self, Swap { sends, receives }: Swap<'_, T>) {
        let longest = self.0.longest_message.get();
        let process = |rank: usize| self.communicator().process_at_rank(rank as i32);
        scope(|scope| {
            let mut requests = Vec::new();
            for (rank, items) in receives {
                // SAFETY: an element has no padding. All ranks agreed on `T`, so once the requests below are
                // done, which is before the borrow ends, these are the bytes of another rank's elements.
                let bytes =
                    unsafe { std::slice::from_raw_parts_mut(items.as_mut_ptr().cast::<u8>(), size_of_val(items)) };
                requests.extend(bytes.chunks_mut(longest).map(|to| process(rank).immediate_receive_into(scope, to)));
            }
            for (rank, items) in sends {
                self.0.bytes_sent.update(|sent| sent + if rank == self.rank() { 0 } else { size_of_val(items) });
                requests.extend(
                    cast_slice::<T, u8>(items).chunks(longest).map(|from| process(rank).immediate_send(scope, from)),
                );
            }
            requests.into_iter().for_each(|request| request.wait_without_status());
        });
    }

    /// Takes a list for each rank, and gives the list from each.
    pub(super) fn deal<T: Element>(
        &self,
        call: &str,
        lists: Result<Vec<Vec<T>>, Failure>,
    ) -> Result<Vec<Vec<T>>, Error> {
        let mut outgoing = self.agree(&format!("{call}, sending {}", T::LABEL), lists)?;
        let kept = std::mem::take(&mut outgoing[self.rank()]);
        let sent = Vec::from_iter(outgoing.iter().map(|list| list.len() as u64));
        let mut counts = vec![0_u64; self.count()];
        self.communicator().all_to_all_into(&sent[..], &mut counts[..]);
        self.0.bytes_sent.update(|bytes| bytes + size_of_val(&sent[..]));
        let room: Outcome<Vec<_>> = counts.iter().map(|&count| memory::filled(count as usize, T::ABSENT)).collect();
        let mut incoming = self.agree(call, room.map_err(Failure::from))?;
        self.swap(Swap {
            sends: outgoing.iter().map(Vec::as_slice).enumerate().collect(),
            receives: incoming.iter_mut().map(Vec::as_mut_slice).enumerate().collect(),
        });
        incoming[self.rank()] = kept;
        Ok(incoming)
    }

    /// Each rank's value, in their order. The last vote must have named `T`.
    pub(super) fn share<T: Element>(&self, value: T) -> Vec<T> {
        let mut all = vec![value; self.count()];
        // SAFETY: an element has no padding, and all ranks agreed on `T`, so each is overwritten by a whole other.
        let bytes = unsafe { std::slice::from_raw_parts_mut(all.as_mut_ptr().cast::<u8>(), size_of_val(&all[..])) };
        self.communicator().all_gather_into(bytemuck::bytes_of(&value), bytes);
        self.0.bytes_sent.update(|sent| sent + size_of::<T>());
        all
    }

    /// Adds up each of some counts over all ranks. There is at least one.
    pub(super) fn totals(&self, counts: &[u64]) -> Vec<u64> {
        let mut totals = counts.to_vec();
        self.communicator().all_reduce_into(counts, &mut totals[..], SystemOperation::sum());
        self.0.bytes_sent.update(|sent| sent + size_of_val(counts));
        totals
    }
}
