//! The rules that say whether a level of a temporary is dense.
//!
//! A reader finds a coordinate of a dense level by arithmetic, where it would have to search a compressed one. But the
//! level takes room and time for its whole range, and tells no loop where to go. So it is dense only if the kernel
//! does that much work anyway, and if no loop needs it for a guide.
//!
//! Formats do not always show the first: `Csr` may have far more columns than entries. The plan then assumes it, and has
//! a fallback for the inputs of which it is untrue.

use super::gathers;
use crate::expr::{Access, Guarded, Node, Op, Type};
use crate::ids::{AccessId, ExprId, IndexId, IndexSet};
use crate::kernel::Kernel;
use crate::plan::order;
use crate::tuning::SLOTS_FOR_EACH_ENTRY;

/// The loops that read a temporary.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    /// Outermost first.
    pub loops: &'a [IndexId],
    /// The bodies of the nests that they belong to, outermost first.
    pub around: &'a [Guarded],
}

impl Reader<'_> {
    /// Whether the loop over `index` does as well if the temporary does not say where its entries are. It does if
    /// another operand leads it, if it takes every coordinate anyway, or if it runs only once.
    ///
    /// In `|i, j| u[i] * sum(|k| a[[j, k]])` with a sparse result, none of those holds for `j`.
    pub fn needs_no_guide(self, kernel: &mut Kernel, index: IndexId) -> bool {
        let Some(guard) = self.guard_of(kernel, index) else { return false };
        self.loops[0] == index || !needs_an_entry(kernel, guard, index) || self.is_led(kernel, index)
    }

    /// Whether the loop over `index` keeps to the entries of operands that it reads as they are stored, as that over
    /// `j` does to those of `a` in `a[[i, j]] * sum(|k| b[[j, k]])`.
    pub fn is_led(self, kernel: &mut Kernel, index: IndexId) -> bool {
        let Some(guard) = self.guard_of(kernel, index) else { return false };
        let leads = |&access: &AccessId| {
            kernel.iterates(access, index)
                && !gathers::computes(kernel, access, index)
                && IndexSet::of(self.loops).covers(kernel.exprs.access(access).indices())
                && order::reordering(kernel, access, self.loops).is_none()
        };
        let leaders = Vec::from_iter(kernel.exprs.sparse_accesses_under(&[guard]).into_iter().filter(leads));
        let elsewhere = kernel.exprs.without(guard, &|access, _| leaders.contains(&access));
        kernel.exprs.is_zero(elsewhere)
    }

    /// Whether the loop over `index`, which is the last of a condition's two, would try its whole range for each value of
    /// the other. That over `i` would for `label[i] == c`, inside one over `c`. Listing the pairs takes that range once.
    pub fn needs_inverse(self, kernel: &mut Kernel, condition: AccessId, index: IndexId) -> bool {
        let Some(guard) = self.guard_of(kernel, index) else { return false };
        let is_thin = |access: &Access| access.condition.is_some_and(|it| it.thin_along.has(index));
        let access = kernel.exprs.access(condition);
        let is_paid_for = kernel.has_dense_range(index) || kernel.indices[index].extent.is_some();
        if access.subscripts.len() != 2 || is_thin(access) || !is_paid_for {
            return false;
        }
        let outer = IndexSet::of(&Vec::from_iter(self.loops.iter().copied().take_while(|&other| other != index)));
        let narrows = |id: AccessId| {
            let others = kernel.exprs.access(id).indices().without(index.into());
            let is_stored = kernel.exprs.access(id).condition.is_none() && kernel.exprs.access(id).indices().has(index);
            kernel.exprs.access(id).is_sparse()
                && if is_stored {
                    others.meets(outer)
                } else {
                    is_thin(kernel.exprs.access(id)) && outer.covers(others)
                }
        };
        !kernel.exprs.required_accesses(guard).into_iter().any(narrows)
    }

    /// That of the nest which has the loop over `index`.
    fn guard_of(self, kernel: &Kernel, index: IndexId) -> Option<ExprId> {
        let varies = |body: &&Guarded| body.roots().into_iter().any(|e| kernel.exprs.free(e).has(index));
        self.around.iter().find(varies).map(|body| body.guard)
    }
}

/// Whether `guard` is false wherever no sparse operand along `index` has an entry.
pub fn needs_an_entry(kernel: &mut Kernel, guard: ExprId, index: IndexId) -> bool {
    let elsewhere = kernel.exprs.without(guard, &|_, access| access.is_sparse() && access.indices().has(index));
    kernel.exprs.is_zero(elsewhere)
}

/// Whether the formats alone show that a kernel which reads these operands can afford the range of `index`.
///
/// A result that is dense along it does. So does an operand, unless some sparse first level may lead the loops past
/// nearly all of that: a step of a search from one vertex, `any(|i| q[i] && a[[i, j]])`, must not pay for the graph.
pub fn is_surely_affordable(kernel: &Kernel, index: IndexId, operands: &[AccessId]) -> bool {
    let fills_output = kernel.indices[index].writes.is_some_and(|(output, dimension)| {
        let levels = &kernel.tensors[output].format.levels;
        levels.iter().take_while(|level| !level.is_iterated()).any(|level| level.dimension == dimension)
    });
    let may_be_tiny = |&access: &AccessId| kernel.format_of(access).levels[0].is_iterated();
    fills_output || (kernel.has_dense_range(index) && !operands.iter().any(may_be_tiny))
}

/// The condition on which a temporary that is filled where `guard` holds has entries enough for the range of `index`.
pub fn is_affordable(kernel: &mut Kernel, index: IndexId, guard: ExprId) -> Option<ExprId> {
    let entries = entries_passed(kernel, guard)?;
    let arena = &mut kernel.exprs;
    let slots_for_each = arena.int(SLOTS_FOR_EACH_ENTRY as i128, Type::Usize);
    let most_slots = arena.apply(Op::Mul, &[entries, slots_for_each]);
    let extent = arena.extent(index);
    Some(arena.apply(Op::Le, &[extent, most_slots]))
}

/// The condition on which a matrix is about as large as a dense level for this dimension would be.
pub fn has_entries_for(kernel: &mut Kernel, access: AccessId, dimension: usize) -> ExprId {
    let tensor = kernel.exprs.access(access).tensor;
    let first = kernel.format_of(access).levels[0];
    let arena = &mut kernel.exprs;
    let mut size = arena.add(Node::Entries(tensor), Type::Usize);
    if !first.is_iterated() {
        let lines = arena.add(Node::Size(tensor, first.dimension), Type::Usize);
        size = arena.apply(Op::Add, &[size, lines]);
    }
    let slots_for_each = arena.int(SLOTS_FOR_EACH_ENTRY as i128, Type::Usize);
    let most_slots = arena.apply(Op::Mul, &[size, slots_for_each]);
    let slots = arena.add(Node::Size(tensor, dimension), Type::Usize);
    arena.apply(Op::Le, &[slots, most_slots])
}

/// About how many entries the loops of a guard pass: those of the least operand of an intersection, and those of all
/// the operands of a union. `None` if no operand says.
fn entries_passed(kernel: &mut Kernel, guard: ExprId) -> Option<ExprId> {
    let arena = &kernel.exprs;
    arena.budget.spend(8);
    match arena.node(guard).clone() {
        _ if arena.budget.is_exhausted() => None,
        Node::Has(access) if arena.access(access).is_sparse() && kernel.tensor_of(access).is_named() => {
            let tensor = arena.access(access).tensor;
            Some(kernel.exprs.add(Node::Entries(tensor), Type::Usize))
        }
        Node::NonEmpty(reduction) => entries_passed(kernel, arena.reduction(reduction).guard),
        Node::Apply(op @ (Op::And | Op::Or), parts) => {
            let each = Vec::from_iter(parts.iter().filter_map(|&part| entries_passed(kernel, part)));
            let combine = if op == Op::And { Op::Min } else { Op::Add };
            each.into_iter().reduce(|all, entries| kernel.exprs.apply(combine, &[all, entries]))
        }
        _ => None,
    }
}
