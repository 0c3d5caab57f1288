//! Computes a reduction ahead of the loops that read it, into a temporary with a slot for each value of their indices.
//!
//! It is *tabulated* if it stays an inner reduction, of loops that store it once for each slot. Otherwise its terms are
//! scattered. Either way the temporary is dense where `density` allows, and sparse elsewhere.

use super::dense::{self, Filling, Table};
use super::density::{self, Reader};
use super::placement::{self, Obstacle};
use super::reductions::{Placed, Placer};
use super::temporaries::add_built;
use super::{Nest, Sink};
use crate::budget::Bounded;
use crate::expr::{Access, Guarded, MonoidKind, Op, Presence, Reduction};
use crate::format::LevelKind;
use crate::ids::{ExprId, IndexId, IndexSet, ReductionId};
use crate::plan::order;

/// The runtime builds tensors of at most this rank.
const MOST_BUILT_LEVELS: usize = 6;

/// A reduction that is computed ahead.
#[derive(Clone, Copy)]
struct Site<'a> {
    id: ReductionId,
    obstacle: Obstacle,
    reader: Reader<'a>,
    /// The reader's loops that stay outside it.
    outer: &'a [IndexId],
    /// The indices of the others that it depends on.
    slots: &'a [IndexId],
}

pub fn place(placer: &mut Placer<'_>, id: ReductionId, loops: &[IndexId], obstacle: Obstacle) -> Bounded<Placed> {
    let written = placer.kernel.exprs.reduction(id).clone();
    let (outer, inner) = loops.split_at(placement::loops_outside(placer.kernel, id, loops));
    let slots = placer.kernel.exprs.outer_indices(id).pick(inner);
    // What masks the reader does not mask the loops that fill the temporary.
    let around = std::mem::take(&mut placer.around);
    let site = Site { id, obstacle, reader: Reader { loops, around: &around }, outer, slots: &slots };
    let by_fibre = dense::presence_of_fibres(&mut placer.kernel.exprs, id);
    let is_dense = if outer.is_empty() { is_dense(placer, site) } else { is_dense_row(placer, site, by_fibre) };
    let by_fibre = by_fibre.filter(|_| is_dense);
    let Filling { nest, mut placed } = match is_dense {
        true => fill_dense(placer, site, &written, by_fibre.is_none()),
        false => fill_sparse(placer, site, &written),
    };
    let access = nest.sink.access().expect("a temporary has no model");
    let why = match obstacle {
        Obstacle::Repeated => "it would otherwise be repeated by loops that it does not depend on".to_owned(),
        Obstacle::Join => format!("most values of {} may have no term", placer.kernel.names(loops)),
        Obstacle::AgainstOrder => {
            format!("an operand stores {} beneath an index of the reduction", placer.kernel.names(&slots))
        }
    };
    placer.note(format!(
        "the reduction over {} fills the workspace {} {}, in loops over {}, because {why}",
        placer.kernel.names(&written.indices),
        placer.kernel.show_access(access),
        placer.how_often(outer),
        placer.kernel.names(&nest.loops)
    ));

    let body = placer.fit(&[outer, &nest.loops].concat(), nest.body)?;
    placer.around = around;
    if let Some(non_empty) = by_fibre {
        placed.non_empty = placer.fit(loops, Guarded { guard: non_empty, value: non_empty })?.value;
    }
    let arena = &mut placer.kernel.exprs;
    placer.temporaries.producers.insert(arena.access(access).tensor, Nest { body, ..nest });
    let result_type = arena.ty(written.monoid.identity);
    Ok(Placed { value: arena.apply_as(Op::FromDouble, &[placed.value], result_type), ..placed })
}

/// One that is filled again and again is dense if it is a row that is empty or full as a whole, as one of `A H` is in
/// `(A H) W`. `presence` is the condition on which it is full.
fn is_dense_row(placer: &Placer<'_>, site: Site<'_>, presence: Option<ExprId>) -> bool {
    let kernel = &*placer.kernel;
    placer.strategy.steps_in_turn
        && site.obstacle == Obstacle::Repeated
        && presence.is_some_and(|presence| IndexSet::of(site.outer).covers(kernel.exprs.free(presence)))
        && site.slots.iter().all(|&index| kernel.has_dense_range(index))
        && placement::obstacle(kernel, site.id, &[site.outer, site.slots].concat()).is_none()
}

/// One that is filled once can be dense if it is sparse along at most one index. So `A x` and `A X` can be, for sparse
/// `A` and dense `x` and `X`, but not `A B`.
fn is_dense(placer: &mut Placer<'_>, site: Site<'_>) -> bool {
    let kernel = &*placer.kernel;
    // It costs no more than a dense output of the same shape.
    if site.obstacle != Obstacle::Repeated && placer.dense_output.as_deref() == Some(site.slots) {
        return true;
    }
    if !placer.strategy.steps_in_turn {
        return false;
    }
    let body = kernel.exprs.reduction(site.id).body();
    let operands = kernel.exprs.sparse_accesses_under(&[body.guard]);
    let is_sparse = |&index: &IndexId| operands.iter().any(|&id| kernel.exprs.access(id).indices().has(index));
    match Vec::from_iter(site.slots.iter().copied().filter(is_sparse))[..] {
        [] => true,
        // One that is read once, in order, gains too little from being dense to be worth a fallback.
        [index] if site.obstacle != Obstacle::Repeated && !density::is_surely_affordable(kernel, index, &operands) => {
            false
        }
        [index] => site.reader.needs_no_guide(placer.kernel, index) && placer.affords(index, body.guard),
        _ => false,
    }
}

/// Unless it `marks_empty` slots, its reader has another way to tell them.
fn fill_dense(placer: &mut Placer<'_>, site: Site<'_>, written: &Reduction, marks_empty: bool) -> Filling {
    if site.obstacle != Obstacle::Repeated {
        let reduction = placer.in_doubles(written).unwrap_or(written.clone());
        return dense::scattered(placer, &reduction, site.slots, false);
    }
    let loops = order::choose(placer.kernel, site.outer, site.slots, &[], &written.body().roots());
    // The reader of `H W` in `A (H W)` jumps along `j`, so what it finds there should lie together.
    let mut slots = loops.clone();
    slots.sort_by_cached_key(|&index| !site.reader.is_led(placer.kernel, index));
    if !site.outer.is_empty() || placement::obstacle(placer.kernel, site.id, &loops).is_none() {
        let table = Table { context: IndexSet::of(site.outer), slots: &slots, loops, marks_empty };
        return dense::tabulated(placer, written, table);
    }
    let reduction = placer.in_doubles(written).unwrap_or(written.clone());
    dense::scattered(placer, &reduction, &slots, marks_empty)
}

fn fill_sparse(placer: &mut Placer<'_>, site: Site<'_>, written: &Reduction) -> Filling {
    let Site { id, outer, slots, .. } = site;
    // With several slots, tabulating lets the reduction be scattered in turn, a row at a time.
    let is_tabulated = site.obstacle == Obstacle::Repeated
        && (slots.len() > 1 || placement::obstacle(placer.kernel, id, &[outer, slots].concat()).is_none());
    let reduction = if is_tabulated { None } else { placer.in_doubles(written) }.unwrap_or(written.clone());
    let monoid = reduction.monoid;

    // A table that is filled once gets its entries in order, so threads can build it as they do a result.
    let is_built = is_tabulated
        && outer.is_empty()
        && placer.strategy.steps_in_turn
        && !placer.is_in_one_pass
        && slots.len() <= MOST_BUILT_LEVELS;
    let has_dense_rows = is_built
        && slots.len() > 1
        && site.reader.needs_no_guide(placer.kernel, slots[0])
        && placer.affords(slots[0], reduction.guard);

    let kernel = &mut *placer.kernel;
    let ty = kernel.exprs.ty(monoid.identity);
    let name = format!("w{}", kernel.tensors.count());
    let first = if has_dense_rows { LevelKind::Dense } else { LevelKind::Compressed };
    let tensor = match is_built {
        true => add_built(kernel, name, first, slots, ty),
        false => kernel.add_temporary(name, first, slots.len(), ty),
    };
    let plain = Access::plain(tensor, slots, Presence::Iterated, ty);
    let access = kernel.exprs.add_access(Access { context: IndexSet::of(outer), ..plain });
    let nest = if is_tabulated {
        let arena = &mut kernel.exprs;
        let value = if monoid.kind == MonoidKind::Any { reduction.term } else { arena.reduced(reduction.clone()) };
        let body = Guarded { guard: arena.non_empty(reduction), value };
        let sink = if is_built { Sink::Append(access) } else { Sink::Collect { access, monoid: None } };
        Nest { loops: slots.to_vec(), body, sink }
    } else {
        let loops = order::for_reduction(kernel, outer, slots, &reduction, &[]);
        Nest { loops, body: reduction.body(), sink: Sink::Collect { access, monoid: Some(monoid) } }
    };

    let arena = &mut placer.kernel.exprs;
    let non_empty = arena.has(access);
    let mut value = arena.read(access);
    if !arena.is_zero(monoid.identity) {
        value = arena.choose(non_empty, value, monoid.identity);
    }
    Filling { nest, placed: Placed { value, non_empty } }
}
