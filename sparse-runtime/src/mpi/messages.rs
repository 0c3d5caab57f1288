//! Moves elements between ranks, as bytes, since MPI has no types for some of them.

use super::Ranks;
use super::failure::Failure;
use crate::buffer::{assert_built_in, bytes_of};
use crate::error::Outcome;
use crate::{Element, Error, memory};
use ::mpi::collective::SystemOperation;
use ::mpi::request::{Request, StaticScope};
use ::mpi::traits::{Communicator, CommunicatorCollectives, Destination, Source};

/// The slices to send and to fill, each with the other rank's number.
pub(super) struct Swap<'a, T> {
    pub sends: Vec<(usize, &'a [T])>,
    pub receives: Vec<(usize, &'a mut [T])>,
}

/// Messages that are on their way. Dropping it waits for them.
#[derive(Default)]
pub(super) struct Travelling(Vec<Request<'static, [u8], StaticScope>>);

impl Drop for Travelling {
    fn drop(&mut self) {
        self.0.drain(..).for_each(Request::wait_without_status);
    }
}

/// Cuts a list into parts of these lengths, one for each rank.
pub(super) fn parts<T>(mut items: &[T], lengths: impl Iterator<Item = usize>) -> Vec<(usize, &[T])> {
    lengths.map(|length| items.split_off(..length).expect("the lengths add up")).enumerate().collect()
}

pub(super) fn parts_mut<T>(mut items: &mut [T], lengths: impl Iterator<Item = usize>) -> Vec<(usize, &mut [T])> {
    lengths.map(|length| items.split_off_mut(..length).expect("the lengths add up")).enumerate().collect()
}

impl Ranks {
    /// Each slice that is sent must meet one as long. The last vote must have named `T`.
    pub(super) fn swap<T: Element>(&self, swap: Swap<'_, T>) {
        // SAFETY: it is dropped at once, while the slices are still borrowed.
        drop(unsafe { self.post(swap) });
    }

    /// Starts a [`swap`](Self::swap).
    ///
    /// # Safety
    /// Until the result is dropped, no slice is freed or written to, and none that is being filled is read.
    pub(super) unsafe fn post<T: Element>(&self, Swap { sends, receives }: Swap<'_, T>) -> Travelling {
        assert_built_in::<T>();
        let longest = self.0.longest_message.get();
        let process = |rank: usize| self.communicator().process_at_rank(rank as i32);
        let mut travelling = Travelling::default();
        for (rank, items) in receives {
            // SAFETY: a built-in type has no padding, and the caller keeps the slice for the requests. All ranks agreed on `T`, so
            // once those are done, these are the bytes of another rank's elements.
            let bytes = unsafe { std::slice::from_raw_parts_mut(items.as_mut_ptr().cast::<u8>(), size_of_val(items)) };
            travelling
                .0
                .extend(bytes.chunks_mut(longest).map(|to| process(rank).immediate_receive_into(StaticScope, to)));
        }
        for (rank, items) in sends {
            self.0.bytes_sent.update(|sent| sent + if rank == self.rank() { 0 } else { size_of_val(items) });
            // SAFETY: a built-in type has no padding, and the caller keeps the slice for the requests.
            let bytes = unsafe { std::slice::from_raw_parts(items.as_ptr().cast::<u8>(), size_of_val(items)) };
            travelling.0.extend(bytes.chunks(longest).map(|from| process(rank).immediate_send(StaticScope, from)));
        }
        travelling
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
        let room: Outcome<Vec<_>> = counts.iter().map(|&count| memory::filled(count as usize, T::absent())).collect();
        let mut incoming = self.agree(call, room.map_err(Failure::from))?;
        self.swap(Swap {
            sends: outgoing.iter().map(Vec::as_slice).enumerate().collect(),
            receives: incoming.iter_mut().map(Vec::as_mut_slice).enumerate().collect(),
        });
        incoming[self.rank()] = kept;
        Ok(incoming)
    }

    /// Each rank's few values, in their order. The last vote must have named `T` and their count, which is not 0.
    pub(super) fn share<T: Element>(&self, values: &[T]) -> Vec<T> {
        assert_built_in::<T>();
        let mut all = values.repeat(self.count());
        // SAFETY: a built-in type has no padding, and all ranks agreed on `T`, so each is overwritten by a whole other.
        let bytes = unsafe { std::slice::from_raw_parts_mut(all.as_mut_ptr().cast::<u8>(), size_of_val(&all[..])) };
        self.communicator().all_gather_into(bytes_of(values), bytes);
        self.0.bytes_sent.update(|sent| sent + size_of_val(values));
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
