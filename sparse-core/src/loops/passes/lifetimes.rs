//! Frees each temporary and local tensor after its last use, where something is allocated later.

use super::footprints::Footprint;
use crate::kernel::{Kernel, Returned, Role};
use crate::loops::{Allocation, Block, Effect, Stmt, each_stmt};

/// For the outermost block.
pub fn free(kernel: &Kernel, block: &mut Block) {
    let allocates = |stmt: &mut Stmt| {
        let mut found = false;
        each_stmt(std::slice::from_mut(stmt), &mut |inner| found |= matches!(inner, Stmt::Do(Effect::Allocate { .. })));
        found
    };
    let Some(last_allocation) = block.iter_mut().rposition(allocates) else { return };
    let owned = block.iter().filter_map(|stmt| match *stmt {
        Stmt::Do(Effect::Allocate {
            allocation: Allocation::Workspace { .. } | Allocation::Best(_) | Allocation::List { .. },
            ..
        }) => None,
        Stmt::Do(Effect::Allocate { tensor, .. }) => (kernel.tensors[tensor].role == Role::Temporary).then_some(tensor),
        Stmt::Do(Effect::Reopen(tensor)) => (kernel.tensors[tensor].role == Role::Result
            && !kernel.results.contains(&Returned::Tensor(tensor)))
        .then_some(tensor),
        _ => None,
    });
    let owned = Vec::from_iter(owned);
    if owned.is_empty() {
        return;
    }
    let footprints = Vec::from_iter(block.iter_mut().map(|stmt| Footprint::of(kernel, stmt)));
    let mut ends = Vec::from_iter(
        owned.into_iter().filter_map(|tensor| Some((footprints.iter().rposition(|it| it.uses(tensor))?, tensor))),
    );
    ends.sort_unstable();
    ends.dedup();
    for (last_use, tensor) in ends.into_iter().rev().filter(|&(last_use, _)| last_use < last_allocation) {
        block.insert(last_use + 1, Stmt::Do(Effect::Free(tensor)));
    }
}
