//! Carries out a request from compiled code, with the pieces of `support`.

use super::allocations::{Memory, Slots};
use super::named::Contents;
use super::{Fields, Format, Frame, count, with_type};
use crate::buffer::Item;
use crate::support::builder::UntypedBuilder;
use crate::support::{self, Array, FailureKind, Outcome};
use crate::tensor::Layout;
use sparse_core::ids::TensorId;
use sparse_core::llvm::abi::{Request, Word};
use sparse_core::loops::{self, Effect, Failure, Finished};

/// What compiled code passes with a request, as `abi::Services` says.
pub(super) struct Passed<'w> {
    pub words: &'w [Word],
    pub builder: *mut UntypedBuilder,
    pub source: *mut u8,
    pub answer: *mut u8,
}

impl Frame<'_, '_> {
    /// Does the effects that loops ask for often.
    ///
    /// # Safety
    /// Compiled code asks for this, and passes what `abi` says.
    pub(super) unsafe fn effect(&mut self, request: &Request, passed: Passed<'_>) -> Outcome {
        let Passed { words, builder, answer, .. } = passed;
        let formats = &self.loaded.formats;
        let number = |operand: usize| count(&words[operand]);
        // SAFETY: as the caller promises. Only code that has a builder appends to it, and that code waits for this call.
        unsafe {
            match request.effect {
                Effect::Open { level, parent, .. } => (*builder).open(level, number(parent)),
                Effect::Keep { level, coordinate, .. } => {
                    (*builder).storage.levels[level].coordinates.push_index(number(coordinate))
                }
                Effect::Put { tensor, position, value } => {
                    (*builder).set(number(position), formats[tensor].value(&words[value]))
                }
                Effect::Insert { tensor, ref at, value } => {
                    let value = formats[tensor].value(&words[value]);
                    match self.allocations.get(site(request)) {
                        Memory::Workspace(workspace) => workspace.insert(|dimension| number(at[dimension]), value),
                        Memory::Best(best) => best.offer(number(at[0]), value, answer),
                        Memory::Slots(_) | Memory::Built(_) => unreachable!("they take their entries in order"),
                    }
                }
                Effect::Drain(tensor) => match self.allocations.get(site(request)) {
                    Memory::Workspace(workspace) => {
                        workspace.drain(&formats[tensor], number(0), Fields::new(answer, formats[tensor].rank()))
                    }
                    Memory::Best(best) => best.drain_into(answer),
                    Memory::Slots(_) | Memory::Built(_) => unreachable!("they take their entries in order"),
                },
                _ => self.rare_effect(request, passed),
            }
        }
    }

    /// # Safety
    /// As for [`effect`](Self::effect).
    unsafe fn rare_effect(&mut self, request: &Request, passed: Passed<'_>) -> Outcome {
        let Passed { words, builder, source, answer } = passed;
        let formats = &self.loaded.formats;
        let fields = |tensor: TensorId, address: *mut u8| Fields::new(address, formats[tensor].rank());
        // SAFETY: as the caller promises.
        unsafe {
            match request.effect {
                Effect::Check { failure, ref numbers, .. } => {
                    fail(&self.loaded.requests.failures[failure], numbers.iter().map(|&number| words[number]))?;
                }
                Effect::Allocate { tensor, ref shape, ref allocation } => {
                    let shape = shape.iter().map(|&size| count(&words[size])).collect();
                    let allocation = allocation.map(&mut |&operand| words[operand]);
                    self.allocate(site(request), &formats[tensor], shape, allocation, [source, answer])?;
                }
                Effect::Transpose { source: tensor, has_values, .. } => {
                    transpose(&mut *builder, &formats[tensor], fields(tensor, source), has_values)?;
                }
                Effect::Seal(tensor) => seal(&mut *builder, fields(tensor, answer))?,
                Effect::Finish { tensor, ref source, fill } => {
                    let contents = self.contents(site(request), &formats[tensor], source, words)?;
                    self.named().finish(tensor, contents, fill.map_or(Word::default(), |fill| words[fill]))?;
                }
                // The site of one that has been finished holds nothing, and may be out of sight.
                Effect::Free(tensor) => {
                    if request.site.and_then(|site| self.allocations.take(site)).is_none() {
                        self.named().take(tensor);
                    }
                }
                Effect::FindDiagonal { table, source: tensor } => {
                    let positions = self.named().diagonal(tensor, fields(tensor, source).shape())?;
                    let values = Array::new(positions.as_ptr().cast_mut().cast(), positions.len());
                    fields(table, answer).write_dense(&[positions.len()], 0..1, values, &mut []);
                }
                Effect::Remember { tensor, ref key } => {
                    self.named().findings(tensor).remember(&Vec::from_iter(key.iter().map(|&part| words[part][0])));
                }
                Effect::Return(ref scalars) => {
                    self.named().scalars.iter_mut().zip(scalars).for_each(|(result, &word)| *result = words[word]);
                }
                _ => unreachable!("compiled code does the rest itself"),
            }
        }
        Ok(())
    }

    /// Takes what a site holds, for its tensor to be finished from.
    ///
    /// # Safety
    /// The loops have written all that `source` says, and `format` is that tensor's.
    unsafe fn contents(
        &mut self,
        site: usize,
        format: &Format,
        source: &Finished<usize>,
        words: &[Word],
    ) -> Outcome<Contents> {
        let Slots { shape, mut values, count, .. } = match self.allocations.take(site) {
            Some(Memory::Built(built)) if matches!(source, Finished::Inserted) => {
                return Ok(Contents::Patch(built.into_builder()));
            }
            Some(Memory::Built(built)) => return Ok(Contents::Built(built.into_builder())),
            Some(Memory::Slots(slots)) => slots,
            _ => unreachable!("a tensor is finished from its slots or its builder"),
        };
        let model = match *source {
            Finished::Like { is_written, .. } if words[is_written] == Word::default() => {
                // SAFETY: the format is one of the kernel's, which outlasts the call.
                return unsafe { format.builder(&shape, &Word::default(), 0) }.map(Contents::Built);
            }
            Finished::Like { model, .. } => Some(model),
            Finished::Stored | Finished::Built | Finished::Inserted => None,
        };
        // SAFETY: there is room for so many, and the caller vouches that they have been written.
        unsafe { values.set_len(count) };
        Ok(Contents::Written { shape: Layout::new(&[], &shape).shape, values, model })
    }
}

fn site(request: &Request) -> usize {
    request.site.expect("its tensor has been allocated")
}

fn fail(Failure { kind, pieces }: &Failure, numbers: impl Iterator<Item = Word>) -> Outcome {
    let kind = match kind {
        loops::FailureKind::Shape => FailureKind::Shape,
        loops::FailureKind::OutOfBounds => FailureKind::OutOfBounds,
        loops::FailureKind::TooLarge => FailureKind::TooLarge,
        loops::FailureKind::Densifies => FailureKind::Densifies,
        loops::FailureKind::DivisionByZero => FailureKind::DivisionByZero,
    };
    let numbers = Vec::from_iter(numbers.map(|[low, high]| i128::from(high as i64) << 64 | i128::from(low)));
    support::fail(kind, &Vec::from_iter(pieces.iter().map(String::as_str)), &numbers)
}

/// # Safety
/// There is room for the fields of the builder's tensor.
unsafe fn seal(builder: &mut UntypedBuilder, fields: Fields) -> Outcome {
    builder.close()?;
    // SAFETY: as the caller promises.
    unsafe {
        fields.write_compressed(&builder.layout.shape, &builder.storage.levels, &builder.storage.values);
        fields.write_levels(builder.layout.levels);
    }
    Ok(())
}

/// # Safety
/// `source` has this format. It and the builder are as [`UntypedBuilder::transpose`] needs them.
unsafe fn transpose(builder: &mut UntypedBuilder, format: &Format, source: Fields, has_values: bool) -> Outcome {
    // SAFETY: as the caller promises. `I` is the source's index type, and `J` is found from the builder's buffers.
    unsafe {
        let values = if has_values { source.block::<u8>().values.start() } else { std::ptr::null_mut() };
        with_type!(format.index, I in indices => {
            let transpose = match builder.storage.index() {
                index if index == Item::of::<u16>() => UntypedBuilder::transpose::<I, u16>,
                index if index == Item::of::<u32>() => UntypedBuilder::transpose::<I, u32>,
                index if index == Item::of::<u64>() => UntypedBuilder::transpose::<I, u64>,
                _ => UntypedBuilder::transpose::<I, usize>,
            };
            transpose(builder, &source.structure(), values)
        })
    }
}
