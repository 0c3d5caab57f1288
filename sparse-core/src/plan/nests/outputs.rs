//! The nests that write a statement's output.

use super::reductions::Placer;
use super::{Nest, OutputNests, Product, Sink, remembered, scatters};
use crate::budget::Bounded;
use crate::expr::{Access, Guarded, Node, Presence};
use crate::format::LevelKind;
use crate::ids::{AccessId, ExprId, IndexId, IndexSet, TensorId};
use crate::kernel::{Head, Place};
use crate::plan::order;
use crate::sparsity::patterns;

pub fn nests(placer: &mut Placer<'_>, head: &Head, place: &Place, body: Guarded) -> Bounded<Product> {
    let access = placer.kernel.access(place);
    if !placer.kernel.format_of(access).is_sparse() {
        return dense(placer, access, &head.indices, body).map(Product::Tensor);
    }
    if head.is_in_place(placer.kernel) {
        let loops = order::choose(placer.kernel, &[], &head.indices, &[], &body.roots());
        return in_place(placer, access, loops, body);
    }
    sparse(placer, access, body)
}

/// The guard holds only where the sparse target has entries.
pub fn in_place(placer: &mut Placer<'_>, access: AccessId, loops: Vec<IndexId>, body: Guarded) -> Bounded<Product> {
    let arena = &mut placer.kernel.exprs;
    let sink = Sink::Pattern { output: arena.access(access).tensor, model: access, condition: arena.truth(true) };
    Ok(Product::Tensor(OutputNests::of(access, vec![placer.nest(loops, body, sink)?])))
}

/// A sparse output is written in the order of its levels, so it fixes the order of the loops.
pub fn sparse(placer: &mut Placer<'_>, access: AccessId, body: Guarded) -> Bounded<Product> {
    let only = |nest: Nest| Ok(Product::Tensor(OutputNests::of(access, vec![nest])));
    let output = placer.kernel.exprs.access(access).tensor;
    let loops = placer.kernel.indices_by_level(access);
    if let Some(source) = transposed(placer, output, &loops, body) {
        placer.note(format!(
            "the output is {} transposed, which is done by counting",
            placer.kernel.tensors[source].name
        ));
        return only(Nest { loops: Vec::new(), body, sink: Sink::Transpose { access, source } });
    }
    let loops = placer.kernel.with_parts(&loops, placer.kernel.exprs.free(body.guard));
    placer.note(format!("the loops run over {}, as the output is stored", placer.kernel.names(&loops)));
    let Some((model, condition)) = shared(placer, access, body.guard) else {
        let nest = placer.nest(loops, body, Sink::Append(access))?;
        return Ok(remembered::or_appended(placer, access, body, nest));
    };
    let name = placer.kernel.show_access(model);
    placer.note(format!("the output has the pattern of {name}, so only values are written"));
    let guard = placer.kernel.exprs.has(model);
    only(placer.nest(loops, Guarded { guard, ..body }, Sink::Pattern { output, model, condition })?)
}

/// Builds only the entries that a target gains or changes, and then inserts those.
pub fn patch(placer: &mut Placer<'_>, target: AccessId, body: Guarded) -> Bounded<Product> {
    let loops = placer.kernel.indices_by_level(target);
    let loops = placer.kernel.with_parts(&loops, placer.kernel.exprs.free(body.guard));
    placer.note(format!("only what changes is built, and then inserted into {}", placer.kernel.tensor_of(target).name));
    let nest = placer.nest(loops, body, Sink::Append(target))?;
    Ok(Product::Tensor(OutputNests { is_patch: true, ..OutputNests::of(target, vec![nest]) }))
}

/// A sparse output that has, of each fibre of its last level, only the `count` largest entries.
pub fn largest(placer: &mut Placer<'_>, place: &Place, body: Guarded, count: ExprId) -> Bounded<Product> {
    let output = placer.kernel.access(place);
    let loops = placer.kernel.indices_by_level(output);
    let body = placer.fit(&loops, body)?;
    let (outer, last) = loops.split_at(loops.len() - 1);

    let kernel = &mut *placer.kernel;
    let ty = kernel.exprs.ty(body.value);
    let tensor = kernel.add_temporary(format!("best{}", kernel.tensors.count()), LevelKind::Compressed, 1, ty);
    let plain = Access::plain(tensor, last, Presence::Iterated, ty);
    let access = kernel.exprs.add_access(Access { context: IndexSet::of(outer), ..plain });
    let kept = Guarded { guard: kernel.exprs.has(access), value: kernel.exprs.read(access) };
    placer.note(format!("the largest entries along {} are picked as they come", placer.kernel.names(last)));
    placer
        .temporaries
        .producers
        .insert(tensor, Nest { loops: last.to_vec(), body, sink: Sink::Best { access, count } });
    Ok(Product::Tensor(OutputNests::of(output, vec![Nest { loops, body: kept, sink: Sink::Append(output) }])))
}

/// The matrix whose entries are just the output's, with the levels in the other order, as in `|i, j| a[[j, i]]`.
fn transposed(placer: &mut Placer<'_>, output: TensorId, loops: &[IndexId], body: Guarded) -> Option<TensorId> {
    let kernel = &mut *placer.kernel;
    let source = match *kernel.exprs.node(body.value) {
        Node::Read(source) => source,
        Node::Has(source) if kernel.format_of(source).is_pattern => source,
        _ => return None,
    };
    let suits = placer.strategy.steps_in_turn
        && loops.len() == 2
        && body.guard == kernel.exprs.has(source)
        && kernel.format_of(source).transposes_into(&kernel.tensors[output].format)
        && kernel.level_indices(source)? == [loops[1], loops[0]];
    suits.then_some(kernel.exprs.access(source).tensor)
}

/// The operand whose index arrays the output can have, and the condition on which it does.
fn shared(placer: &mut Placer<'_>, output: AccessId, guard: ExprId) -> Option<(AccessId, ExprId)> {
    let (model, condition) = patterns::shared(placer.kernel, output, guard)?;
    let is_target = placer.kernel.tensor_of(output).is_target();
    // A target that is written in place, and a result on a device, cannot turn out to be empty instead.
    let may_be_empty = !is_target && placer.strategy.steps_in_turn;
    let suits = (model == output || !is_target) && (may_be_empty || placer.kernel.exprs.is_true(condition));
    suits.then_some((model, condition))
}

/// A dense output can be written in any order, so the operands choose it.
fn dense(placer: &mut Placer<'_>, access: AccessId, indices: &[IndexId], body: Guarded) -> Bounded<OutputNests> {
    let written = placer.kernel.exprs.read(access);
    let loops = order::choose(placer.kernel, &[], indices, &[], &[body.value, written]);
    if let Some(nests) = scatters::into_output(placer, access, &loops, body.value)? {
        return Ok(nests);
    }
    if !loops.is_empty() {
        placer.note(format!("the loops run over {}, which suits the operands", placer.kernel.names(&loops)));
    }
    Ok(OutputNests::of(access, vec![placer.nest(loops, body, Sink::Store(access))?]))
}
