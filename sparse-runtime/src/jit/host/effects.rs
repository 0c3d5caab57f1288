//! A request from compiled code goes in. It is carried out with the pieces of `support`, and its answer or failure
//! comes out.

use super::{Fields, Frame, Memory, Temporary, count, layout_of, with_type};
use crate::buffer::Buffer;
use crate::memory;
use crate::support::builder::Draft;
use crate::support::tally::Parts;
use crate::support::workspace::Scratch;
use crate::support::{self, Array, Outcome};
use sparse_core::ids::TensorId;
use sparse_core::llvm::abi::{self, Word};
use sparse_core::loops::{Allocation, Effect, Failure};

impl<'a> Frame<'a> {
    /// # Safety
    /// Compiled code asks for this, with the operands and the room for an answer that `abi` says.
    pub(super) unsafe fn effect(&mut self, effect: Effect, operands: &[Word], answer: *mut u8) -> Outcome {
        let interface = self.call.interface;
        let first = operands.first().map_or(0, count);
        // SAFETY: as the caller promises. Only code that has allocated the output appends to it.
        unsafe {
            match effect {
                Effect::Check(id) => {
                    let Failure { variant, pieces } = &self.call.requests.failures[id];
                    let numbers = Vec::from_iter(
                        operands.iter().map(|&[low, high]| i128::from(high as i64) << 64 | i128::from(low)),
                    );
                    support::fail(variant, &Vec::from_iter(pieces.iter().map(String::as_str)), &numbers)
                }
                Effect::Allocate(tensor, allocation) => self.allocate(tensor, allocation, operands, answer),
                Effect::Open(level) => (*self.draft).open(level, first),
                Effect::Keep(level) => (*self.draft).storage.levels[level].coordinates.push_index(first),
                Effect::Put => {
                    (*self.draft).set(first, self.bytes(interface.output.expect("it is being built"), &operands[1]))
                }
                Effect::Insert(tensor) => {
                    let value = self.bytes(tensor, &operands[operands.len() - 1]);
                    self.workspace(tensor).0.insert(|k| count(&operands[k]), value)
                }
                Effect::Drain(tensor) => self.drain(tensor, first, answer),
                Effect::Finish(finish) => self.finish(finish, operands),
                Effect::Store(_) | Effect::Prefetch(_) | Effect::Push => {
                    unreachable!("compiled code does these itself")
                }
            }
        }
    }

    /// # Safety
    /// As for [`effect`](Self::effect).
    unsafe fn allocate(
        &mut self,
        tensor: TensorId,
        allocation: Allocation,
        operands: &[Word],
        answer: *mut u8,
    ) -> Outcome {
        let stored = &self.call.interface.tensors[tensor];
        let (sizes, rest) = operands.split_at(stored.rank);
        let (shape, fields, element) =
            (Vec::from_iter(sizes.iter().map(count)), Fields::new(answer, stored.rank), layout_of(stored.element));
        // SAFETY: `answer` has room for what this kind of allocation gives.
        let (fields, memory) = unsafe {
            match allocation {
                Allocation::Builder => {
                    self.start_building(&shape, rest)?;
                    answer.cast::<*mut Draft>().write(self.draft);
                    return Ok(());
                }
                Allocation::Workspace => {
                    let mut scratch = Scratch::new(
                        &shape,
                        element,
                        self.bytes(tensor, &rest[0]),
                        count(&rest[1]),
                        self.call.overrides,
                    )?;
                    let Parts { slots, coordinates, values } = scratch.tally_parts().unwrap_or_default();
                    answer.cast::<abi::Workspace>().write(abi::Workspace { slots, coordinates, values });
                    (None, Memory::Workspace { scratch, identity: rest[0] })
                }
                Allocation::Accumulators { flagged } => {
                    let (mut values, slots) = (Buffer::new(element), memory::volume(&shape)?);
                    values.resize(slots, self.bytes(tensor, &rest[0]))?;
                    let mut flags = memory::filled(if flagged { slots } else { 0 }, false)?;
                    fields.write_dense(&shape, 0..stored.rank, Array::in_buffer(&values), &mut flags);
                    (Some(fields), Memory::Dense { values, _flags: flags })
                }
                Allocation::List { .. } => unreachable!("only a grid has them"),
                Allocation::Dense | Allocation::Like(_) => {
                    let values = self.result_slots(allocation, &shape, fields)?;
                    (Some(fields), Memory::Dense { values, _flags: Vec::new() })
                }
            }
        };
        self.hold(Temporary { tensor, fields, memory });
        Ok(())
    }

    /// # Safety
    /// As for [`effect`](Self::effect).
    unsafe fn drain(&mut self, tensor: TensorId, listed: usize, answer: *mut u8) -> Outcome {
        let stored = &self.call.interface.tensors[tensor];
        let (fields, (scratch, identity)) = (Fields::new(answer, stored.rank), self.workspace(tensor));
        // SAFETY: the workspace was made for this type, compiled code counted its slots, and `answer` has room.
        unsafe {
            with_type!(stored.element, T in elements => scratch.drain(listed, identity.as_ptr().cast::<T>().read()))?;
            fields.write_compressed(&scratch.extents, &scratch.levels, &scratch.values);
        }
        self.temporary(tensor).fields = Some(fields);
        Ok(())
    }
}
