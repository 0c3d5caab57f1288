//! Chooses what runs in parallel.

use crate::budget::Bounded;
use crate::expr::{Monoid, MonoidKind, Node};
use crate::ids::{AccessId, IndexId};
use crate::kernel::{Kernel, Role};
use crate::plan::merger::Context;
use crate::plan::{Assign, Chunks, Destination, Parallelism, Sharing, Workload};
use crate::strategy::Strategy;

/// For the first loop of a nest that is inside no other, on threads. `is_flat` if it runs over an operand's values.
pub fn outermost(
    kernel: &Kernel,
    context: &Context<'_>,
    loops: &[IndexId],
    assign: Assign,
    is_flat: bool,
) -> Bounded<Parallelism> {
    let in_one_chunk =
        |sharing| Ok(Parallelism::Chunks(Chunks { sharing, workload: None, is_serial: true, rows: None }));
    let sharing = match assign.destination {
        // A workspace belongs to one thread.
        Destination::Accumulate { .. } | Destination::Update { .. } | Destination::Insert { .. } => {
            return Ok(Parallelism::Sequential);
        }
        Destination::Store { .. } => Sharing::Disjoint,
        Destination::Append(access) => Sharing::Parts(kernel.exprs.access(access).tensor),
        // In `|i, j| sum(|k| a[[i, k]] * b[[k, j]])`, each value of `i` has its own slots.
        Destination::Scatter(target) if kernel.exprs.access(target.access).indices().has(loops[0]) => Sharing::Disjoint,
        // In `|j| sum(|i| a[[i, j]])`, any value of `i` can reach any slot.
        Destination::Scatter(target) if is_added_up(target.monoid) && is_plain_block(kernel, target.access) => {
            Sharing::Copies(target.access)
        }
        Destination::Scatter(_) => return in_one_chunk(Sharing::Disjoint),
        Destination::Scalar(reduction) => {
            let monoid = kernel.exprs.reduction(reduction).monoid;
            // `any` stops at its first term, which other threads would not hear of.
            if monoid.is_ordered() || monoid.kind == MonoidKind::Any {
                return in_one_chunk(Sharing::Whole(reduction));
            }
            Sharing::Partials(reduction)
        }
    };
    let workload = if is_flat {
        Workload::Uniform
    } else {
        // A reduction that depends on no index has run before the loops start.
        let arena = &kernel.exprs;
        let mut reads = arena.nodes_under(&assign.body.roots(), &|e| !arena.free(e).is_empty());
        reads.retain(|&e| matches!(arena.node(e), Node::Read(_) | Node::Has(_)) && !arena.free(e).is_empty());
        let mut operands = context.operands(kernel, &reads, &|refilled_by| !refilled_by.is_empty())?;
        operands.retain(|&access| kernel.tensor_of(access).role != Role::Condition);
        let stores_all =
            matches!(assign.destination, Destination::Store { at, .. } if !kernel.format_of(at).is_sparse());
        Workload::Nest { loops: loops.to_vec(), operands, stores_all }
    };
    Ok(Parallelism::Chunks(Chunks { sharing, workload: Some(workload), is_serial: kernel.options.serial, rows: None }))
}

/// Whether adding its partial results gives the whole. For `bool`s, to add is to or.
fn is_added_up(monoid: Monoid) -> bool {
    monoid.adds_freely() || monoid.kind == MonoidKind::Any
}

/// Whether the access is to all of a tensor that has no blocks.
fn is_plain_block(kernel: &Kernel, access: AccessId) -> bool {
    kernel.format_of(access).is_packed() && kernel.indices_by_level(access).len() == kernel.format_of(access).rank()
}

/// For any other loop.
pub fn inner(strategy: Strategy, assign: Assign) -> Parallelism {
    match assign.destination {
        _ if strategy.steps_in_turn => Parallelism::Sequential,
        Destination::Scalar(reduction) => Parallelism::AllAtOnce { reduces: Some(reduction) },
        _ => Parallelism::AllAtOnce { reduces: None },
    }
}
