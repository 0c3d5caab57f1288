//! Says when a phase may reckon its positions, coordinates and offsets in 32 bits. Devices take several instructions for 64.

use super::{Builder, Phase};
use crate::expr::{Node, Type};
use crate::format::LevelKind;
use crate::kernel::Kernel;
use crate::loops::{Part, Query, Value};

/// Sums of a few counts below this do not wrap.
const LIMIT: usize = 1 << 28;

/// Whether every `usize` of a kernel's loops is a count, or a place in one of its arrays. That is so unless the kernel computes
/// with indices, or has a level that does.
pub(super) fn only_counts(kernel: &Kernel) -> bool {
    let arena = &kernel.exprs;
    let is_count = |e| match *arena.node(e) {
        Node::Const(number) => (0..LIMIT as i128).contains(&number.int()),
        Node::Extent(_) | Node::Size(..) | Node::Entries(_) => true,
        _ => false,
    };
    let is_plain = |kind| matches!(kind, LevelKind::Dense | LevelKind::Compressed);
    arena.ids().all(|e| !matches!(arena.ty(e), Type::Usize | Type::I128) || is_count(e))
        && arena.accesses().all(|access| access.whole().len() == access.subscripts.len() && access.condition.is_none())
        && kernel.tensors.iter().all(|(_, tensor)| tensor.format.levels.iter().all(|level| is_plain(level.kind)))
}

/// The sizes that bound the operands' coordinates.
pub(super) fn sparse_sizes(kernel: &Kernel) -> Vec<Value> {
    let sizes = kernel.parameters().flat_map(|(id, tensor)| {
        let sparse = tensor.format.levels.iter().filter(|level| level.kind != LevelKind::Dense);
        sparse.map(move |level| Value::ask(Query::Size(id, level.dimension)))
    });
    sizes.collect()
}

impl Builder {
    /// Adds a phase that stands alone, with the host's condition for it to be narrow.
    pub(super) fn run_alone(&mut self, mut phase: Phase) {
        let (arrays, inputs) = phase.parameters();
        let has_wide_coordinates =
            arrays.iter().any(|array| matches!(array.part, Part::Coordinates(_)) && self.items[array].bits() > 32);
        if self.only_counts && !has_wide_coordinates {
            // Positions are no larger than the count of their coordinates.
            let counted = arrays.iter().flat_map(|&array| match array.part {
                Part::Positions(level) => vec![array, crate::loops::Array { part: Part::Coordinates(level), ..array }],
                _ => vec![array],
            });
            let counts = counted.map(|array| Value::ask(Query::Count(array)));
            let numbers = inputs.into_iter().filter(|input| input.ty == Type::Usize).chain(self.sparse_sizes.clone());
            phase.is_narrow = counts.chain(numbers).fold(phase.count.clone(), Value::max).below(&LIMIT.into());
        }
        self.steps.push(super::Step::Run(phase));
    }
}
