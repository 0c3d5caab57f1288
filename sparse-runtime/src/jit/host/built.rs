//! Sparse temporaries that compiled code builds as it does a result, and transposes, which go into either.

use super::{Fields, Frame, Memory, Temporary, item_of, with_type};
use crate::buffer::Item;
use crate::support::Outcome;
use crate::support::builder::UntypedBuilder;
use crate::tensor::{Description, Layout, Listed, Storage};
use crate::{Compressed, Dense};
use sparse_core::ids::TensorId;
use std::ptr::NonNull;

type Rows = (Dense<0>, Compressed<1>, Compressed<2>, Compressed<3>, Compressed<4>, Compressed<5>);
type Fibres = (Compressed<0>, Compressed<1>, Compressed<2>, Compressed<3>, Compressed<4>, Compressed<5>);

/// Owns a temporary's builder. It is no `Box`, as compiled code keeps the address while this moves.
pub(super) struct Built {
    builder: NonNull<UntypedBuilder>,
    /// The builder that was in use before, and is again once this one is sealed.
    interrupted: *mut UntypedBuilder,
}

// SAFETY: the pointers are followed only by the frame that owns this, and never by the workers that borrow it.
unsafe impl Sync for Built {}

impl Drop for Built {
    fn drop(&mut self) {
        // SAFETY: `start_temporary` leaked this box, and only this frees it.
        drop(unsafe { Box::from_raw(self.builder.as_ptr()) });
    }
}

impl Frame<'_> {
    /// Makes a new temporary's builder the one in use.
    pub(super) fn start_temporary(&mut self, tensor: TensorId, shape: &[usize], entries: usize) -> Outcome {
        let stored = &self.call.interface.tensors[tensor];
        let levels: &'static [Description] = if stored.starts_dense { Rows::LEVELS } else { Fibres::LEVELS };
        let storage = Storage::new(item_of(stored.element), item_of(stored.index));
        let levels = &levels[..stored.rank];
        let mut builder = UntypedBuilder::new(Layout::new(levels, shape), levels, storage, &[])?;
        builder.expect(entries)?;
        let builder = NonNull::from(Box::leak(Box::new(builder)));
        let interrupted = std::mem::replace(&mut self.builder, builder.as_ptr());
        self.hold(Temporary { tensor, fields: None, memory: Memory::Built(Built { builder, interrupted }) });
        Ok(())
    }

    /// # Safety
    /// The temporary's builder is the one in use, and `answer` has room for its fields.
    pub(super) unsafe fn seal(&mut self, tensor: TensorId, answer: *mut u8) -> Outcome {
        let fields = Fields::new(answer, self.call.interface.tensors[tensor].rank);
        let temporary = self.temporary(tensor);
        let Memory::Built(built) = &mut temporary.memory else { unreachable!("only what is built is sealed") };
        // SAFETY: `built` owns the builder, and compiled code waits for this call. The caller vouches for the room.
        unsafe {
            let builder = built.builder.as_mut();
            builder.close()?;
            fields.write_compressed(&builder.layout.shape, &builder.storage.levels, &builder.storage.values);
            fields.write_levels(builder.layout.levels);
        }
        temporary.fields = Some(fields);
        self.builder = built.interrupted;
        Ok(())
    }

    /// # Safety
    /// `source` and the builder in use are as [`UntypedBuilder::transpose`] needs them.
    pub(super) unsafe fn transpose(&mut self, source: TensorId) -> Outcome {
        let stored = &self.call.interface.tensors[source];
        let fields = self.fields(source);
        // SAFETY: as the caller promises. `I` is the source's index type, and `J` is found from the builder's buffers.
        unsafe {
            let builder = &mut *self.builder;
            let values = fields.block::<u8>().values.start();
            let size = stored.element.size();
            with_type!(stored.index, I in [U16 u16, U32 u32, U64 u64, Usize usize] => {
                let transpose = match builder.storage.index() {
                    index if index == Item::of::<u16>() => UntypedBuilder::transpose::<I, u16>,
                    index if index == Item::of::<u32>() => UntypedBuilder::transpose::<I, u32>,
                    index if index == Item::of::<u64>() => UntypedBuilder::transpose::<I, u64>,
                    _ => UntypedBuilder::transpose::<I, usize>,
                };
                transpose(builder, &fields.structure(), values, size)
            })
        }
    }
}
