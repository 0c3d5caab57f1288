//! Says, of each outermost loop, which tensors its steps touch only in rows of their own.
//!
//! Two loops over one range can share a pass if whatever one writes and the other uses is such a tensor in both. The pass
//! `loops/passes/fusion.rs` then joins them.

use super::{Chunks, Destination, Forall, Parallelism, RowRange, Rows, Step, Traversal};
use crate::expr::Node;
use crate::ids::{AccessId, IndexId, TensorId};
use crate::kernel::Kernel;
use std::collections::BTreeSet;

pub fn describe(kernel: &Kernel, step: &mut Step) {
    let described = match &*step {
        Step::Forall(forall) if is_even(kernel, forall) => {
            let local = local(kernel, step, forall.index);
            Some(Rows { range: RowRange::Extent(kernel.representative(forall.index)), local })
        }
        Step::ForEntries(entries) => {
            Some(Rows { range: RowRange::Entries(kernel.exprs.access(entries.operand).tensor), local: Vec::new() })
        }
        _ => None,
    };
    let parallelism = match step {
        Step::Forall(forall) => &mut forall.parallelism,
        Step::ForEntries(entries) => &mut entries.parallelism,
        _ => return step.parts_mut().into_iter().for_each(|part| describe(kernel, part)),
    };
    if let Parallelism::Chunks(Chunks { rows, workload: Some(_), .. }) = parallelism {
        *rows = described;
    }
}

/// Whether the estimate of its work can be trusted to size blocks: it is not far shorter than its range.
fn is_even(kernel: &Kernel, forall: &Forall) -> bool {
    let merge = &forall.merge;
    let follows_entries =
        !merge.iterators.is_empty() && merge.iterators.iter().all(|it| it.level == 0 && !it.is_mapped());
    merge.bounds.is_none()
        && (matches!(forall.traversal, Traversal::Count) || follows_entries || kernel.is_paid_for(forall.index))
}

fn local(kernel: &Kernel, nest: &Step, index: IndexId) -> Vec<(TensorId, usize)> {
    let arena = &kernel.exprs;
    let mut accesses = Vec::<AccessId>::new();
    let mut anywhere = Vec::new();
    let mut stores = Vec::new();
    for step in nest.all() {
        match step {
            // Marks outlast a block.
            Step::Forall(forall) if let Traversal::Probe { probe, .. } = &forall.traversal => {
                anywhere.push(arena.access(forall.merge.iterators[probe.marked].access).tensor);
            }
            Step::Assign(assign) => {
                let nodes = arena.nodes_outside_reductions(&assign.body.roots());
                let read = nodes
                    .iter()
                    .filter_map(|&e| if let Node::Read(id) | Node::Has(id) = *arena.node(e) { Some(id) } else { None });
                let hidden = Vec::from_iter(read.flat_map(|id| arena.access(id).hidden()));
                for e in nodes.iter().copied().chain(arena.all_nodes(&hidden)) {
                    match *arena.node(e) {
                        Node::Read(id) | Node::Has(id) => accesses.extend([id, arena.pattern_of(id)]),
                        Node::Gather(tensor, _) | Node::Entries(tensor) => anywhere.push(tensor),
                        _ => {}
                    }
                }
                match assign.destination {
                    Destination::Store { tensor, at } if arena.access(at).tensor != tensor => {
                        accesses.push(at);
                        let level =
                            kernel.level_subscripts(at).iter().position(|subscript| subscript.whole() == Some(index));
                        stores
                            .extend(level.map(|level| (tensor, kernel.tensors[tensor].format.levels[level].dimension)));
                    }
                    Destination::Store { at: access, .. }
                    | Destination::Append(access)
                    | Destination::Update { access, .. } => accesses.push(access),
                    Destination::Scatter(target) => accesses.push(target.access),
                    Destination::Scalar(_) | Destination::Accumulate { .. } | Destination::Insert { .. } => {}
                }
            }
            _ => {}
        }
    }
    let accesses = Vec::from_iter(accesses.into_iter().map(|id| arena.access(id)));
    let candidates =
        accesses.iter().flat_map(|access| (0..access.subscripts.len()).map(|dimension| (access.tensor, dimension)));
    let is_local = |&(tensor, dimension): &(TensorId, usize)| {
        let mut own = accesses.iter().filter(|access| access.tensor == tensor);
        !anywhere.contains(&tensor) && own.all(|access| access.subscripts[dimension].whole() == Some(index))
    };
    Vec::from_iter(BTreeSet::from_iter(candidates.chain(stores).filter(is_local)))
}
