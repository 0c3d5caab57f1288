//! Chooses the rows that a loop asks memory for ahead of time.

use super::Prefetch;
use crate::ids::{AccessId, IndexId};
use crate::kernel::{Kernel, Role};

/// For a loop through a segment. Its coordinates lead to rows that are far apart, as they do to those of `b` in
/// `a[[i, k]] * b[[k, j]]`. The processor cannot guess them, but the coordinates ahead say where they are.
pub fn far_rows(kernel: &Kernel, index: IndexId, accesses: &[AccessId]) -> Vec<Prefetch> {
    let prefetch = |&access: &AccessId| {
        let format = kernel.format_of(access);
        column_index(kernel, access, index)?;
        match format.levels[1].is_iterated() {
            _ if format.levels[0].is_iterated() || !format.is_packed() => None,
            true => format.levels[1].properties().lists_segments.then_some(Prefetch::SparseRow(access)),
            false => Some(Prefetch::DenseRow(access)),
        }
    };
    accesses.iter().filter_map(prefetch).collect()
}

/// For a loop over every coordinate. If a loop inside it asks for far rows, those requests starve the processor's own
/// for the rows that are read in turn, as those of `u` are in `s[[i, j]] * sum(|k| u[[i, k]] * v[[j, k]])`.
pub fn next_rows(kernel: &Kernel, index: IndexId, inner: &[IndexId], accesses: &[AccessId]) -> Vec<Prefetch> {
    let is_iterated = |&index: &IndexId| accesses.iter().any(|&access| kernel.iterates(access, index));
    if !inner.iter().any(is_iterated) {
        return Vec::new();
    }
    let is_read_in_turn = |&access: &AccessId| {
        let tensor = kernel.tensor_of(access);
        matches!(tensor.role, Role::Operand(_))
            && !tensor.format.is_sparse()
            && tensor.format.is_packed()
            && column_index(kernel, access, index).is_some()
    };
    accesses.iter().copied().filter(is_read_in_turn).map(Prefetch::NextRow).collect()
}

/// The index along a row, if the access is to a matrix whose rows `row` picks.
fn column_index(kernel: &Kernel, access: AccessId, row: IndexId) -> Option<IndexId> {
    let &[first, second] = &kernel.level_indices(access)?[..] else { return None };
    (first == row && second != row).then_some(second)
}
