//! The formats of a compiled kernel's tensors, as the runtime describes them. No Rust type stands for that of a local
//! tensor in text, so each is made from what the compiler read.

use super::with_type;
use crate::buffer::{Item, Raw};
use crate::support::Outcome;
use crate::support::builder::UntypedBuilder;
use crate::tensor::{Description, Layout, Storage};
use sparse_core::expr::Type;
use sparse_core::llvm::abi::Word;
use sparse_core::text::{self, Stored};

/// The levels that the Rust type of this format lists.
pub(in crate::jit) fn descriptions(text::Layout { levels, blocks, .. }: &text::Layout) -> Vec<Description> {
    let mut all = Vec::with_capacity(levels.len() + blocks.len());
    for (number, level) in levels.iter().enumerate() {
        let block = blocks.iter().find(|block| block.level == number).map_or(1, |block| block.size);
        all.push(Description { block, arrays: number, ..Description::level(level.kind, level.dimension) });
        let beneath = blocks.iter().filter(|block| block.after == number);
        all.extend(beneath.map(|block| Description::block(levels[block.level].dimension, block.size)));
    }
    all
}

pub(super) struct Format {
    pub element: Type,
    pub index: Type,
    levels: Vec<Description>,
    unblocked: Vec<Description>,
}

impl Format {
    pub fn of(Stored { element, layout, .. }: &Stored) -> Self {
        let levels = descriptions(layout);
        let unblocked = levels.iter().filter(|level| !level.is_block).map(|&level| level.as_built());
        Self { element: *element, index: layout.index, unblocked: unblocked.collect(), levels }
    }

    pub fn rank(&self) -> usize {
        self.unblocked.len()
    }

    /// Its dimensions, outermost first.
    pub fn order(&self) -> impl DoubleEndedIterator<Item = usize> {
        self.unblocked.iter().map(|level| level.dimension)
    }

    /// Whether each value is an entry.
    pub fn is_packed(&self) -> bool {
        self.levels.iter().all(|level| !level.is_block && level.properties().is_packed())
    }

    pub fn element_item(&self) -> Item {
        item_of(self.element)
    }

    pub fn index_item(&self) -> Item {
        item_of(self.index)
    }

    /// One of its elements, in a word.
    pub fn value<'w>(&self, word: &'w Word) -> Raw<'w> {
        Raw::from_bytes(self.element_item(), &bytemuck::bytes_of(word)[..self.element.size()])
    }

    /// # Safety
    /// The layout, and whatever is given its levels, is not used once this is dropped.
    pub unsafe fn layout(&self, shape: &[usize]) -> Layout {
        // SAFETY: as the caller promises.
        Layout::new(unsafe { lasting(&self.levels) }, shape)
    }

    /// There is room for `entries` if memory allows.
    ///
    /// # Safety
    /// The builder is not used once this is dropped.
    pub unsafe fn builder(&self, shape: &[usize], fill: &Word, entries: usize) -> Outcome<UntypedBuilder> {
        // Without its blocks, a tensor may need larger indices than its own.
        let index = if self.levels.len() > self.rank() { Type::Usize } else { self.index };
        let storage = Storage::new(self.element_item(), item_of(index));
        // SAFETY: as the caller promises.
        let [levels, unblocked] = unsafe { [lasting(&self.levels), lasting(&self.unblocked)] };
        let mut builder = UntypedBuilder::new(Layout::new(unblocked, shape), levels, storage, self.value(fill))?;
        builder.expect(entries)?;
        Ok(builder)
    }
}

/// Leaking the levels instead would let text use up memory for good.
///
/// # Safety
/// The result is not used after `levels` is freed.
unsafe fn lasting(levels: &[Description]) -> &'static [Description] {
    // SAFETY: as the caller promises.
    unsafe { &*std::ptr::from_ref(levels) }
}

fn item_of(ty: Type) -> Item {
    with_type!(ty, T in elements => Item::of::<T>())
}
