//! Reductions that scatter straight into a dense output, and what keeps such a sum accurate.
//!
//! A slot takes its terms one at a time, with no room for a block's partial sum. In single precision its error then
//! grows with their number, so such a sum scatters into a workspace of doubles, unless no slot can get many terms.

use super::reductions::Placer;
use super::{Nest, OutputNests, Shortcut, Sink, placement};
use crate::budget::Bounded;
use crate::expr::{Grouping, Guarded, Node, Op, Presence, Reduction};
use crate::format::Container;
use crate::ids::{AccessId, ExprId, IndexId, IndexSet, TensorId};
use crate::kernel::{Kernel, Role};
use crate::plan::{TermBound, order};

/// This many additions in `f32` are off by at most 6.1e-5 of a sum of positive terms.
pub const MOST_SINGLE_TERMS: usize = 1 << 10;

/// A dense output is its own workspace if it is just a reduction that should be scattered, as in
/// `|j| sum(|i| a[[i, j]] * x[i])`, or if it has such a sum added to it by `+=`. For `-=`, each term is
/// negated.
pub fn into_output(
    placer: &mut Placer<'_>,
    output: AccessId,
    loops: &[IndexId],
    value: ExprId,
) -> Bounded<Option<OutputNests>> {
    let arena = &placer.kernel.exprs;
    let (update, reduced) = match *arena.node(value) {
        Node::Apply(op @ (Op::Add | Op::Sub), ref sides) if *arena.node(sides[0]) == Node::Read(output) => {
            (Some(op), sides[1])
        }
        _ => (None, value),
    };
    // A generic or a 16-bit sum is taken in a wider type.
    let (is_narrowed, reduced) = match *arena.node(reduced) {
        Node::Apply(Op::Narrow, ref wide) if placer.strategy.steps_in_turn && !placer.is_small_step => (true, wide[0]),
        _ => (false, reduced),
    };
    let &Node::Reduce(id) = arena.node(reduced) else { return Ok(None) };
    let mut reduction = arena.reduction(id).clone();
    if arena.free(reduced) != IndexSet::of(loops)
        || arena
            .accesses_under(&[reduced])
            .into_iter()
            .any(|read| arena.access(read).tensor == arena.access(output).tensor)
        || ((update.is_some() || is_narrowed) && !reduction.monoid.adds_freely())
        || placement::obstacle(placer.kernel, id, loops).is_none()
    {
        return Ok(None);
    }
    if update == Some(Op::Sub) {
        reduction.term = placer.kernel.exprs.negated(reduction.term);
    }
    let written = placer.kernel.exprs.read(output);
    let order = order::for_reduction(placer.kernel, &[], loops, &reduction, &[written]);
    let names = placer.kernel.names(&order);
    placer.note(format!("the loops run over {names}, as the operands are stored, and scatter into the output"));
    terms_into(placer, output, order, reduction, update.is_some()).map(Some)
}

/// Sends the terms of a reduction, in loops of this `order`, to the slots of a dense output. Unless it `is_update`, those
/// start at the identity.
pub fn terms_into(
    placer: &mut Placer<'_>,
    output: AccessId,
    order: Vec<IndexId>,
    reduction: Reduction,
    is_update: bool,
) -> Bounded<OutputNests> {
    let written = placer.kernel.exprs.read(output);
    let old = is_update.then_some(written);
    let slots = placer.kernel.indices_by_level(output);
    let store = |body: Guarded| Nest { loops: slots.clone(), body, sink: Sink::Store(output) };
    let arena = &mut placer.kernel.exprs;
    let always = arena.truth(true);
    let element = arena.ty(written);
    let wide = arena.ty(reduction.term);
    let (monoid, term) = match wide == element {
        true => (reduction.monoid, reduction.term),
        false => (arena.monoid(Op::Add, element, Grouping::Free), arena.converted(reduction.term, Op::Narrow, element)),
    };
    let start = old.is_none().then(|| store(Guarded { guard: always, value: monoid.identity }));
    let sink = Sink::Scatter { access: output, monoid };
    let terms = Guarded { guard: reduction.guard, value: term };
    let in_place = Vec::from_iter(start.into_iter().chain([placer.nest(order.clone(), terms, sink)?]));
    let Some(doubled) = placer.in_doubles(&reduction).filter(|_| !placer.is_small_step) else {
        return Ok(OutputNests::of(output, in_place));
    };

    let totals = scatter_doubles(placer, &doubled, &slots, order)?;
    let arena = &mut placer.kernel.exprs;
    let total = arena.read(totals);
    let sum = arena.apply_as(Op::FromDouble, &[total], wide);
    let sum = if wide == element { sum } else { arena.converted(sum, Op::Narrow, element) };
    let copy = store(match old {
        Some(old) => Guarded { guard: arena.has(totals), value: arena.apply(Op::Add, &[old, sum]) },
        None => Guarded { guard: always, value: sum },
    });
    let terms = match wide == element {
        true => Some(TermBound::Counted {
            operand: crowding_operand(placer.kernel, &reduction),
            reduced: reduction.indices,
        }),
        false => element.is_hidden().then_some(TermBound::ByType(placer.kernel.exprs.access(output).tensor)),
    };
    Ok(OutputNests {
        shortcut: terms.map(|terms| Shortcut { nests: in_place, terms }),
        ..OutputNests::of(output, vec![copy])
    })
}

/// A dense workspace over `slots`, which these loops fill with the reduction.
fn scatter_doubles(
    placer: &mut Placer<'_>,
    reduction: &Reduction,
    slots: &[IndexId],
    loops: Vec<IndexId>,
) -> Bounded<AccessId> {
    let access = placer.dense_temporary(slots, placer.kernel.exprs.ty(reduction.term), Presence::Flagged);
    placer.note(format!(
        "if a slot may get over {MOST_SINGLE_TERMS} terms, they are added in {} instead, in double precision",
        placer.kernel.show_access(access)
    ));
    let nest = placer.nest(loops, reduction.body(), Sink::Scatter { access, monoid: reduction.monoid })?;
    placer.temporaries.producers.insert(placer.kernel.exprs.access(access).tensor, nest);
    Ok(access)
}

/// An operand that has a different entry for each term of a slot, all with one coordinate in its last level. In
/// `|j| sum(|i| a[[i, j]] * x[i])` that is `a`, and no slot gets more terms than its fullest column has entries.
fn crowding_operand(kernel: &mut Kernel, reduction: &Reduction) -> Option<TensorId> {
    kernel.exprs.sparse_accesses_under(&[reduction.guard]).into_iter().find_map(|access| {
        let elsewhere = kernel.exprs.without(reduction.guard, &|other, _| other == access);
        let tensor = kernel.tensor_of(access);
        let levels = kernel.level_indices(access)?;
        let suits = kernel.exprs.is_zero(elsewhere)
            && matches!(tensor.role, Role::Operand(_))
            && tensor.format.container != Container::View
            && tensor.format.is_packed()
            && tensor.format.levels.last()?.is_iterated()
            && IndexSet::of(&levels).covers(IndexSet::of(&reduction.indices))
            && !reduction.indices.contains(levels.last()?);
        suits.then_some(kernel.exprs.access(access).tensor)
    })
}
