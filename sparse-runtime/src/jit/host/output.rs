//! Allocates and finishes a call's result or sparse target, as compiled code requests. The result stays untyped, as a
//! [`Made`], until the call returns.

use super::{Fields, Frame, Memory, item_of};
use crate::buffer::{Buffer, Plain, from_bytes};
use crate::memory;
use crate::support::builder::{SPARE, UntypedBuilder};
use crate::support::targets::AnyTarget;
use crate::support::{Array, Outcome};
use crate::tensor::{Layout, LevelArrays, LevelLists, MAX_RANK, Pattern, Storage};
use sparse_core::expr::Type;
use sparse_core::ids::TensorId;
use sparse_core::llvm::abi::{self, Word};
use sparse_core::loops::{Allocation, Finished, Part};
use std::mem::offset_of;
use std::sync::Arc;

const _: () = {
    let second = offset_of!(UntypedBuilder, storage.levels) + size_of::<LevelArrays>();
    assert!(offset_of!(UntypedBuilder, origin) == abi::BUILDER_ORIGIN && SPARE == abi::SPARE);
    assert!(offset_of!(UntypedBuilder, storage.values) == abi::builder_buffer(Part::Values));
    assert!(second + offset_of!(LevelArrays, positions) == abi::builder_buffer(Part::Positions(1)));
    assert!(second + offset_of!(LevelArrays, coordinates) == abi::builder_buffer(Part::Coordinates(1)));
};

/// A tensor's pattern, owned or borrowed, and its number of entries.
#[derive(Clone, Copy)]
pub(crate) struct CountedPattern<P = Arc<Pattern>> {
    pub pattern: P,
    pub count: usize,
}

/// A finished result, without its types.
#[derive(Default)]
pub struct Made {
    pub(crate) shape: [usize; MAX_RANK],
    values: Option<Buffer>,
    pub(crate) pattern: Option<CountedPattern>,
    /// A scalar, or a fill.
    word: Word,
}

impl Made {
    pub(crate) fn scalar_or_fill<T: Plain>(&self) -> T {
        from_bytes(&bytemuck::bytes_of(&self.word)[..size_of::<T>()])
    }

    pub(crate) fn into_values<T: Plain>(self) -> Vec<T> {
        self.values.expect("a tensor has values").into_vec()
    }
}

#[expect(clippy::large_enum_variant, reason = "a call has one, and a box would cost it an allocation")]
pub(super) enum Pending<'a> {
    Unstarted(Option<&'a mut AnyTarget>),
    Building(UntypedBuilder, Option<&'a mut AnyTarget>),
    Finished(Made),
}

impl Pending<'_> {
    fn take(&mut self) -> Self {
        std::mem::replace(self, Self::Unstarted(None))
    }

    pub fn into_made(self) -> Made {
        let Self::Finished(made) = self else { unreachable!("a verified program finishes") };
        made
    }
}

impl Frame<'_> {
    fn output_tensor(&self) -> TensorId {
        self.call.interface.output.expect("the kernel gives a tensor")
    }

    fn empty_storage(&self, index: Type) -> Storage {
        Storage::new(item_of(self.call.interface.tensors[self.output_tensor()].element), item_of(index))
    }

    fn new_builder(&self, shape: &[usize], fill: &Word, entries: usize) -> Outcome<UntypedBuilder> {
        let LevelLists { all, unblocked } = self.call.output_levels;
        let output = self.output_tensor();
        // Without its blocks, a result may need larger indices than its own.
        let index = if all.len() > unblocked.len() { Type::Usize } else { self.call.interface.tensors[output].index };
        let mut builder = UntypedBuilder::new(
            Layout::new(unblocked, shape),
            all,
            self.empty_storage(index),
            self.bytes(output, fill),
        )?;
        builder.expect(entries)?;
        Ok(builder)
    }

    /// # Safety
    /// As for [`effect`](Self::effect).
    pub(super) unsafe fn start_building(&mut self, shape: &[usize], fill: &Word, entries: usize) -> Outcome {
        // SAFETY: the kernel's own frame has an output, and nothing points into it yet.
        let output = unsafe { &mut *self.output };
        *output = match output.take() {
            Pending::Unstarted(target) => Pending::Building(self.new_builder(shape, fill, entries)?, target),
            _ => unreachable!("the output is allocated once"),
        };
        if let Pending::Building(builder, _) = output {
            self.builder = builder;
        }
        Ok(())
    }

    /// Room for the values of a result that is written by position. They count only once it is finished.
    ///
    /// # Safety
    /// `fields` has room for the result's.
    pub(super) unsafe fn result_slots(
        &self,
        allocation: Allocation<Word>,
        shape: &[usize],
        fields: Fields,
    ) -> Outcome<Buffer> {
        let layout = Layout::new(self.call.output_levels.all, shape);
        let output = self.output_tensor();
        let slots = match allocation {
            // SAFETY: the model is a parameter, and the number of its values does not depend on their type.
            Allocation::Like(model) => unsafe { self.fields(model).block::<u8>() }.values.count(),
            _ if layout.is_packed() => memory::volume(shape)?,
            _ => layout.dense_slots()?,
        };
        let mut values = Buffer::new(item_of(self.call.interface.tensors[output].element));
        values.reserve(slots)?;
        if !layout.is_packed() {
            values.resize(slots, self.bytes(output, &Word::default()))?;
        }
        let order = self.call.output_levels.unblocked.iter().map(|level| level.dimension);
        // SAFETY: as the caller promises.
        unsafe { fields.write_dense(shape, order, Array::new(values.start(), slots), &mut []) };
        Ok(values)
    }

    /// # Safety
    /// As for [`effect`](Self::effect): the loops have written all that `source` says.
    pub(super) unsafe fn finish(&mut self, source: Finished<Word>, scalar_or_fill: Word) -> Outcome {
        let has_tensor_result = self.call.interface.result.is_some() && self.call.interface.output.is_some();
        // SAFETY: as the caller promises.
        let made = unsafe {
            match ((*self.output).take(), source) {
                (Pending::Building(builder, Some(target)), _) => builder.replace(target).map(|()| Made::default())?,
                (Pending::Building(builder, None), _) => self.built(builder)?,
                (_, Finished::Like { is_written, .. }) if is_written == Word::default() => {
                    self.built(self.new_builder(self.fields(self.output_tensor()).shape(), &Word::default(), 0)?)?
                }
                (_, Finished::Like { model, .. }) => self.written(Some(model)),
                (_, Finished::Stored) if has_tensor_result => self.written(None),
                _ => Made::default(),
            }
        };
        // SAFETY: the kernel's own frame has an output, and its builder is not used again.
        unsafe { *self.output = Pending::Finished(Made { word: scalar_or_fill, ..made }) };
        Ok(())
    }

    fn built(&self, mut builder: UntypedBuilder) -> Outcome<Made> {
        let layout = Layout { levels: self.call.output_levels.all, ..builder.layout };
        builder.finish(&layout, item_of(self.call.interface.tensors[self.output_tensor()].index))?;
        Ok(made(layout, builder.storage))
    }

    /// # Safety
    /// Every slot of the result has been written.
    unsafe fn written(&mut self, model: Option<TensorId>) -> Made {
        let output = self.output_tensor();
        let tensors = &self.call.interface.tensors;
        let mut storage = self.empty_storage(tensors[output].index);
        // SAFETY: the fields are those of the allocation, whose slots the caller vouches for.
        let layout = unsafe {
            let block = self.fields(output).block::<u8>();
            let Memory::Dense { values, .. } = &mut self.temporary(output).memory else {
                unreachable!("a result has slots")
            };
            storage.values = values.take();
            storage.values.set_len(block.values.count());
            Layout::new(self.call.output_levels.all, block.shape)
        };
        let Some(model) = model else { return made(layout, storage) };
        let pattern = tensors[model].place.and_then(|place| self.call.arguments[place].pattern);
        let CountedPattern { pattern, count } = pattern.expect("only a tensor parameter is a model");
        Made {
            shape: layout.shape,
            values: Some(storage.values),
            pattern: Some(CountedPattern { pattern: Arc::clone(pattern), count }),
            word: Word::default(),
        }
    }
}

fn made(layout: Layout, mut storage: Storage) -> Made {
    let count = storage.count(&layout);
    let values = Some(storage.values.take());
    let pattern = Some(CountedPattern { pattern: storage.into_pattern(), count });
    Made { shape: layout.shape, values, pattern, word: Word::default() }
}
