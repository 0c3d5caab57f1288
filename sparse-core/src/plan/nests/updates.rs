//! The nests of a scatter statement, such as `|e| y[to[e]] += x[e]`.
//!
//! A term for a sparse target looks for its entry, and is combined into that. Those that find none meet in a workspace, and
//! the target is rebuilt only if that has any.

use super::reductions::Placer;
use super::{Nest, OutputNests, Product, Sink, outputs, scatters};
use crate::budget::Bounded;
use crate::expr::{Access, Grouping, Guarded, Monoid, Op, Presence, Reduction};
use crate::format::LevelKind;
use crate::ids::{AccessId, IndexId, IndexSet};
use crate::kernel::{Head, Place};
use crate::plan::order;
use crate::sparsity::Reason;

pub fn scatter(placer: &mut Placer<'_>, head: &Head, place: &Place, op: Op, body: Guarded) -> Bounded<Product> {
    let kernel = &mut *placer.kernel;
    let target = kernel.access(place);
    let indices = kernel.with_parts(&head.indices, kernel.exprs.free(body.guard));
    let sequence = if kernel.options.strict { &indices[..] } else { &[] };
    let written = kernel.exprs.read(target);
    let is_sparse = kernel.format_of(target).is_sparse();
    let roots = Vec::from_iter(body.roots().into_iter().chain((!is_sparse).then_some(written)));
    let loops = order::choose(kernel, &[], &indices, sequence, &roots);

    let grouping = if kernel.options.strict { Grouping::Strict } else { Grouping::Free };
    let arena = &mut kernel.exprs;
    let ty = arena.ty(body.value);
    let terms = Reduction {
        indices: IndexSet::of(&loops).without(arena.free(written)).pick(&loops),
        guard: body.guard,
        term: if op == Op::Sub { arena.negated(body.value) } else { body.value },
        monoid: arena.monoid(if op == Op::Sub { Op::Add } else { op }, ty, grouping),
        conditional: false,
    };
    placer.note(format!(
        "the loops run over {}, and scatter into {}",
        placer.kernel.names(&loops),
        placer.kernel.tensor_of(target).name
    ));
    let is_update = placer.kernel.tensor_of(target).is_target();
    if !is_sparse {
        return scatters::terms_into(placer, target, loops, terms, is_update).map(Product::Tensor);
    }
    if !is_update {
        return afresh(placer, target, loops, &terms);
    }
    if matches!(op, Op::Mul | Op::And) {
        let nest =
            placer.nest(loops, terms.body(), Sink::Update { access: target, monoid: terms.monoid, misses: None })?;
        return Ok(Product::Tensor(OutputNests::of(target, vec![nest])));
    }
    match placer.in_doubles(&terms) {
        Some(doubled) => by_totals(placer, target, loops, &doubled),
        None => by_misses(placer, target, loops, &terms),
    }
}

/// A tensor that the kernel makes has just the entries that the terms reach.
fn afresh(placer: &mut Placer<'_>, output: AccessId, loops: Vec<IndexId>, terms: &Reduction) -> Bounded<Product> {
    let doubled = placer.in_doubles(terms);
    let terms = doubled.as_ref().unwrap_or(terms);
    let totals =
        workspace(placer, output, loops, terms, |access| Sink::Collect { access, monoid: Some(terms.monoid) })?;
    let arena = &mut placer.kernel.exprs;
    let total = arena.read(totals);
    let value = arena.apply_as(Op::FromDouble, &[total], arena.access(output).ty);
    let guard = arena.has(totals);
    outputs::sparse(placer, output, Guarded { guard, value })
}

fn by_misses(placer: &mut Placer<'_>, target: AccessId, loops: Vec<IndexId>, terms: &Reduction) -> Bounded<Product> {
    // An absent entry reads as zero.
    let monoid = Monoid { identity: placer.kernel.exprs.zero(placer.kernel.exprs.ty(terms.term)), ..terms.monoid };
    let misses = workspace(placer, target, loops, terms, |misses| Sink::Update {
        access: target,
        monoid,
        misses: Some(misses),
    })?;
    let arena = &mut placer.kernel.exprs;
    let is_new = arena.has(misses);
    let [new, old] = [misses, target].map(|access| arena.read(access));
    let value = arena.choose(is_new, new, old);
    rebuilt_or(placer, target, misses, Guarded { guard: is_new, value }, Product::Nothing)
}

/// A sum in single precision is made in doubles, and then added to each entry once.
fn by_totals(placer: &mut Placer<'_>, target: AccessId, loops: Vec<IndexId>, terms: &Reduction) -> Bounded<Product> {
    let totals =
        workspace(placer, target, loops, terms, |access| Sink::Collect { access, monoid: Some(terms.monoid) })?;
    let arena = &mut placer.kernel.exprs;
    let [total, old] = [totals, target].map(|access| arena.read(access));
    let [has_total, has_old] = [totals, target].map(|access| arena.has(access));
    let total = arena.apply_as(Op::FromDouble, &[total], arena.ty(old));
    let value = arena.apply(Op::Add, &[old, total]);
    let lacks = arena.not(has_old);
    let is_new = arena.and(has_total, lacks);
    let guard = arena.and(has_total, has_old);
    let added = outputs::in_place(placer, target, placer.kernel.indices_by_level(target), Guarded { guard, value })?;
    rebuilt_or(placer, target, totals, Guarded { guard: is_new, value }, added)
}

/// One with the target's levels, which these loops send the terms to.
fn workspace(
    placer: &mut Placer<'_>,
    target: AccessId,
    loops: Vec<IndexId>,
    terms: &Reduction,
    sink: impl FnOnce(AccessId) -> Sink,
) -> Bounded<AccessId> {
    let kernel = &mut *placer.kernel;
    let slots = kernel.indices_by_level(target);
    let ty = kernel.exprs.ty(terms.term);
    let tensor = kernel.add_temporary(format!("w{}", kernel.tensors.count()), LevelKind::Compressed, slots.len(), ty);
    let access = kernel.exprs.add_access(Access::plain(tensor, &slots, Presence::Iterated, ty));
    let nest: Nest = placer.nest(loops, terms.body(), sink(access))?;
    placer.temporaries.producers.insert(tensor, nest);
    Ok(access)
}

/// The guard of `merged` holds where the target gains an entry, and its value is right wherever either has one.
fn rebuilt_or(
    placer: &mut Placer<'_>,
    target: AccessId,
    workspace: AccessId,
    merged: Guarded,
    otherwise: Product,
) -> Bounded<Product> {
    let slots = placer.kernel.indices_by_level(target);
    let arena = &mut placer.kernel.exprs;
    let when = arena.any(&slots, merged.guard, false);
    let either = [target, workspace].map(|access| arena.has(access));
    let guard = arena.or_all(either);
    let then = match placer.kernel.format_of(target).inserts() {
        true => outputs::patch(placer, target, Guarded { guard: either[1], ..merged })?,
        false => outputs::sparse(placer, target, Guarded { guard, ..merged })?,
    };
    let choice = Product::Either { when, reason: Reason::NewEntries, then: then.into(), otherwise: otherwise.into() };
    Ok(Product::After(workspace, choice.into()))
}
