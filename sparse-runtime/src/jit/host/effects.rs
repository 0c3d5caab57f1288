//! Carries out a request from compiled code, with the pieces of `support`.

use super::{Fields, Frame, Memory, Temporary, count, item_of, with_type};
use crate::buffer::{Buffer, from_bytes};
use crate::memory;
use crate::support::accumulator::Parts;
use crate::support::builder::UntypedBuilder;
use crate::support::workspace::Scratch;
use crate::support::{self, Array, FailureKind, Outcome};
use sparse_core::ids::TensorId;
use sparse_core::llvm::abi::{self, Word};
use sparse_core::loops::{self, Allocation, Effect, Failure};

fn fail(Failure { kind, pieces }: &Failure, numbers: &[Word]) -> Outcome {
    let kind = match kind {
        loops::FailureKind::Shape => FailureKind::Shape,
        loops::FailureKind::OutOfBounds => FailureKind::OutOfBounds,
        loops::FailureKind::TooLarge => FailureKind::TooLarge,
        loops::FailureKind::Densifies => FailureKind::Densifies,
        loops::FailureKind::DivisionByZero => FailureKind::DivisionByZero,
    };
    let numbers = Vec::from_iter(numbers.iter().map(|&[low, high]| i128::from(high as i64) << 64 | i128::from(low)));
    support::fail(kind, &Vec::from_iter(pieces.iter().map(String::as_str)), &numbers)
}

/// The sparse accumulator of a workspace, as it is when compiled code first gets it.
pub(super) fn described(scratch: &mut Scratch) -> abi::Workspace {
    let Parts { slots, coordinates, values } = scratch.accumulator_parts().unwrap_or_default();
    abi::Workspace { slots, coordinates, values, listed: scratch.taken_over }
}

impl Frame<'_> {
    /// Each operand of the effect is the number of one of the `words`.
    ///
    /// # Safety
    /// Compiled code asks for this, with the words and the room for an answer that `abi` says.
    pub(super) unsafe fn effect(&mut self, effect: &Effect<usize>, words: &[Word], answer: *mut u8) -> Outcome {
        let number = |operand: usize| count(&words[operand]);
        // SAFETY: as the caller promises. Only code that has allocated a builder appends to it.
        unsafe {
            match *effect {
                Effect::Open { level, parent, .. } => (*self.builder).open(level, number(parent)),
                Effect::Keep { level, coordinate, .. } => {
                    (*self.builder).storage.levels[level].coordinates.push_index(number(coordinate))
                }
                Effect::Put { tensor, position, value } => {
                    (*self.builder).set(number(position), self.bytes(tensor, &words[value]))
                }
                Effect::Insert { tensor, ref at, value } => {
                    let value = self.bytes(tensor, &words[value]);
                    self.workspace(tensor).0.insert(|dimension| number(at[dimension]), value)
                }
                Effect::Drain(tensor) => self.drain(tensor, number(0), answer),
                Effect::Seal(tensor) => self.seal(tensor, answer),
                Effect::Transpose { source, .. } => self.transpose(source),
                // The others are rare enough to copy their operands.
                _ => match effect.map(|&operand| words[operand]) {
                    Effect::Check { failure, numbers, .. } => fail(&self.call.requests.failures[failure], &numbers),
                    Effect::Allocate { tensor, shape, allocation } => self.allocate(tensor, &shape, allocation, answer),
                    Effect::Return(value) => self.finish(loops::Finished::Stored, value),
                    Effect::Finish { source, fill, .. } => self.finish(source, fill.unwrap_or_default()),
                    _ => unreachable!("compiled code does the rest itself"),
                },
            }
        }
    }

    /// # Safety
    /// As for [`effect`](Self::effect).
    unsafe fn allocate(
        &mut self,
        tensor: TensorId,
        shape: &[Word],
        allocation: Allocation<Word>,
        answer: *mut u8,
    ) -> Outcome {
        let stored = &self.call.interface.tensors[tensor];
        let shape = Vec::from_iter(shape.iter().map(count));
        let fields = Fields::new(answer, stored.rank);
        let element = item_of(stored.element);
        // SAFETY: `answer` has room for what this kind of allocation gives.
        let (fields, memory) = unsafe {
            match allocation {
                Allocation::Builder { fill, entries } => {
                    match self.call.interface.output == Some(tensor) {
                        true => self.start_building(&shape, &fill, count(&entries))?,
                        false => self.start_temporary(tensor, &shape, count(&entries))?,
                    }
                    answer.cast::<*mut UntypedBuilder>().write(self.builder);
                    return Ok(());
                }
                Allocation::Workspace { identity, affordable } => {
                    let start = self.bytes(tensor, &identity);
                    let mut scratch = Scratch::new(&shape, element, start, count(&affordable), self.call.overrides)?;
                    answer.cast::<abi::Workspace>().write(described(&mut scratch));
                    (None, Memory::Workspace { scratch, identity })
                }
                Allocation::Accumulators { identity, is_flagged } => {
                    let mut values = Buffer::new(element);
                    let slots = memory::volume(&shape)?;
                    values.resize(slots, self.bytes(tensor, &identity))?;
                    let mut flags = memory::filled(if is_flagged { slots } else { 0 }, false)?;
                    fields.write_dense(&shape, 0..stored.rank, Array::in_buffer(&values), &mut flags);
                    (Some(fields), Memory::Dense { values, _flags: flags })
                }
                Allocation::Dense if self.call.interface.output != Some(tensor) => {
                    let mut values = Buffer::new(element);
                    let slots = memory::volume(&shape)?;
                    values.reserve(slots)?;
                    fields.write_dense(&shape, 0..stored.rank, Array::new(values.start(), slots), &mut []);
                    (Some(fields), Memory::Dense { values, _flags: Vec::new() })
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
        let fields = Fields::new(answer, stored.rank);
        let (scratch, identity) = self.workspace(tensor);
        let identity = &bytemuck::bytes_of(&identity)[..stored.element.size()];
        // SAFETY: compiled code counted the accumulator's slots, and `answer` has room for the fields.
        unsafe {
            with_type!(stored.element, T in elements => scratch.drain(listed, from_bytes::<T>(identity)))?;
            fields.write_compressed(&scratch.extents, &scratch.levels, &scratch.values);
        }
        self.temporary(tensor).fields = Some(fields);
        Ok(())
    }
}
