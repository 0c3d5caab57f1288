//! The memory that compiled code has asked for, by the site that asked. A site in a loop holds only its latest.

use super::best::{self, AnyBest};
use super::{Fields, Format, Frame, count, with_type};
use crate::buffer::{Buffer, Raw, Single};
use crate::memory;
use crate::support::accumulator::Parts;
use crate::support::builder::{SPARE, UntypedBuilder};
use crate::support::workspace::Scratch;
use crate::support::{Array, Outcome};
use crate::tensor::LevelArrays;
use sparse_core::llvm::abi::{self, Word};
use sparse_core::loops::{Allocation, Part};
use std::mem::{ManuallyDrop, offset_of};
use std::ptr::NonNull;

const _: () = {
    let second = offset_of!(UntypedBuilder, storage.levels) + size_of::<LevelArrays>();
    assert!(offset_of!(UntypedBuilder, origin) == abi::BUILDER_ORIGIN && SPARE == abi::SPARE);
    assert!(offset_of!(UntypedBuilder, storage.values) == abi::builder_buffer(Part::Values));
    assert!(second + offset_of!(LevelArrays, positions) == abi::builder_buffer(Part::Positions(1)));
    assert!(second + offset_of!(LevelArrays, coordinates) == abi::builder_buffer(Part::Coordinates(1)));
};

#[derive(Default)]
pub(super) struct Allocations(Vec<(usize, Memory)>);

pub(super) enum Memory {
    Slots(Slots),
    Workspace(Workspace),
    Best(Box<dyn AnyBest>),
    Built(Built),
}

/// Values that are written by position.
pub(super) struct Slots {
    pub shape: Vec<usize>,
    /// It has room for `count`, which it holds only once they have all been written.
    pub values: Buffer,
    pub count: usize,
    flags: Vec<bool>,
}

pub(super) struct Workspace {
    scratch: Box<Scratch>,
    identity: Single,
}

/// Owns a builder. It is no `Box`, as compiled code keeps the address while this moves.
pub(super) struct Built(NonNull<UntypedBuilder>);

impl Built {
    pub fn into_builder(self) -> UntypedBuilder {
        // SAFETY: `allocate` leaked this box, and `drop` will not free it again.
        *unsafe { Box::from_raw(ManuallyDrop::new(self).0.as_ptr()) }
    }
}

impl Drop for Built {
    fn drop(&mut self) {
        // SAFETY: `allocate` leaked this box, and `into_builder` has not taken it.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}

impl Allocations {
    pub fn get(&mut self, site: usize) -> &mut Memory {
        &mut self.0.iter_mut().find(|held| held.0 == site).expect("it has been allocated").1
    }

    /// `None` if the site holds nothing.
    pub fn take(&mut self, site: usize) -> Option<Memory> {
        let place = self.0.iter().position(|held| held.0 == site)?;
        Some(self.0.swap_remove(place).1)
    }

    pub fn workspace(&mut self, site: usize) -> &mut Workspace {
        let Memory::Workspace(workspace) = self.get(site) else { unreachable!("only a workspace has running values") };
        workspace
    }
}

impl Slots {
    /// None has been written.
    fn new(format: &Format, shape: Vec<usize>, count: usize) -> Outcome<Self> {
        let mut values = Buffer::new(format.element_item());
        values.reserve(count)?;
        Ok(Self { shape, values, count, flags: Vec::new() })
    }

    /// For a whole tensor. Its slots that are no entries are zero, as no loop reaches them.
    fn whole(format: &Format, shape: Vec<usize>, count: usize) -> Outcome<Self> {
        let mut slots = Self::new(format, shape, count)?;
        if !format.is_packed() {
            slots.values.resize(count, format.value(&Word::default()))?;
        }
        Ok(slots)
    }

    /// # Safety
    /// `fields` has room for those of a tensor of this rank.
    unsafe fn described(mut self, order: impl DoubleEndedIterator<Item = usize>, fields: Fields) -> Memory {
        // SAFETY: as the caller promises.
        unsafe { fields.write_dense(&self.shape, order, Array::new(self.values.start(), self.count), &mut self.flags) };
        Memory::Slots(self)
    }
}

impl Workspace {
    /// Its sparse accumulator, as it is when compiled code first gets it.
    fn accumulator(&mut self) -> abi::Workspace {
        let Parts { slots, coordinates, values } = self.scratch.accumulator_parts().unwrap_or_default();
        abi::Workspace { slots, coordinates, values, listed: self.scratch.taken_over }
    }

    /// # Safety
    /// `at` starts a coordinate for each of its dimensions.
    pub unsafe fn slot(&mut self, at: *const usize) -> Outcome<abi::Slot> {
        // SAFETY: as the caller promises.
        let at = unsafe { std::slice::from_raw_parts(at, self.scratch.extents.len()) };
        let place = self.scratch.hashed_slot(at, self.identity.get())?;
        Ok(abi::Slot { place: place.map_or(std::ptr::null_mut(), NonNull::as_ptr), workspace: self.accumulator() })
    }

    /// `at` gives the coordinate in each dimension.
    pub fn insert(&mut self, at: impl Fn(usize) -> usize, value: Raw<'_>) -> Outcome {
        self.scratch.insert(at, value)
    }

    /// # Safety
    /// It has this format, compiled code has `listed` so many of its accumulator's slots, and there is room for the fields.
    pub unsafe fn drain(&mut self, format: &Format, listed: usize, fields: Fields) -> Outcome {
        let Self { scratch, identity, .. } = self;
        // SAFETY: as the caller promises.
        unsafe {
            with_type!(format.element, T in elements => scratch.drain(listed, identity.get().get::<T>()))?;
            fields.write_compressed(&scratch.extents, &scratch.levels, &scratch.values);
        }
        Ok(())
    }
}

impl Frame<'_, '_> {
    /// # Safety
    /// `format` is one of the frame's kernel. `answer` has room for what this kind of allocation gives, and for
    /// [`Allocation::Like`], `model` has the fields of that tensor.
    pub(super) unsafe fn allocate(
        &mut self,
        site: usize,
        format: &Format,
        shape: Vec<usize>,
        allocation: Allocation<Word>,
        [model, answer]: [*mut u8; 2],
    ) -> Outcome {
        // The old goes first, so that the new can have its place.
        self.allocations.take(site);
        let fields = Fields::new(answer, format.rank());
        // SAFETY: as the caller promises, so the format outlasts the frame. How many values there are does not depend on their type.
        let memory = unsafe {
            match allocation {
                Allocation::Builder { fill, entries } => {
                    let builder = NonNull::from(Box::leak(Box::new(format.builder(&shape, &fill, count(&entries))?)));
                    answer.cast::<*mut UntypedBuilder>().write(builder.as_ptr());
                    Memory::Built(Built(builder))
                }
                Allocation::Workspace { identity, affordable, is_sorted, is_set } => {
                    let start = format.value(&identity);
                    let scratch = Scratch::new(
                        &shape,
                        format.element_item(),
                        start,
                        count(&affordable),
                        crate::support::Contents { is_sorted, is_set },
                        self.overrides,
                    )?;
                    let mut workspace = Workspace { scratch, identity: Single::new(start)? };
                    answer.cast::<abi::Workspace>().write(workspace.accumulator());
                    Memory::Workspace(workspace)
                }
                Allocation::Best(kept) => Memory::Best(best::new(format.element, shape[0], count(&kept))),
                Allocation::Accumulators { identity, is_flagged } => {
                    let count = memory::volume(&shape)?;
                    let mut slots = Slots::new(format, shape, count)?;
                    slots.values.resize(count, format.value(&identity))?;
                    slots.flags = memory::filled(if is_flagged { count } else { 0 }, false)?;
                    slots.described(0..format.rank(), fields)
                }
                Allocation::Dense => {
                    let count =
                        if format.is_packed() { memory::volume(&shape) } else { format.layout(&shape).dense_slots() }?;
                    Slots::whole(format, shape, count)?.described(format.order(), fields)
                }
                Allocation::Like(_) => {
                    let count = Fields::new(model, format.rank()).block::<u8>().values.count();
                    Slots::whole(format, shape, count)?.described(format.order(), fields)
                }
                Allocation::Window(room) => Slots::new(format, shape, count(&room))?.described(format.order(), fields),
                Allocation::List { .. } => unreachable!("only a grid has them"),
            }
        };
        self.allocations.0.push((site, memory));
        Ok(())
    }
}
