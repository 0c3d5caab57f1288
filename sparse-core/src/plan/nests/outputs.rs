//! The nests that write a kernel's output.

use super::reductions::Placer;
use super::{Nest, OutputNests, Sink, scatters};
use crate::budget::Bounded;
use crate::expr::{Access, Guarded, Node, Presence};
use crate::format::Container;
use crate::ids::{AccessId, ExprId, IndexId, TensorId};
use crate::kernel::{Kernel, Role};
use crate::plan::order;
use crate::strategy::Strategy;

pub fn nests(placer: &mut Placer<'_>, output: TensorId, body: Guarded) -> Bounded<OutputNests> {
    let kernel = &mut *placer.kernel;
    let tensor = &kernel.tensors[output];
    let is_sparse = tensor.format.is_sparse();
    let presence = if is_sparse { Presence::Iterated } else { Presence::Always };
    let access = kernel.exprs.add_access(Access::plain(output, &kernel.output_indices, presence, tensor.element));
    if is_sparse { sparse(placer, access, body) } else { dense(placer, access, body) }
}

/// A sparse output is written in the order of its levels, so it fixes the order of the loops.
fn sparse(placer: &mut Placer<'_>, access: AccessId, body: Guarded) -> Bounded<OutputNests> {
    let output = placer.kernel.exprs.access(access).tensor;
    let loops = placer.kernel.format_of(access).in_level_order(&placer.kernel.output_indices);
    if let Some(source) = transposed(placer, output, &loops, body) {
        placer.note(format!(
            "the output is {} transposed, which is done by counting",
            placer.kernel.tensors[source].name
        ));
        let nest = Nest { loops: Vec::new(), body, sink: Sink::Transpose { access, source } };
        return Ok(OutputNests { access, nests: vec![nest], shortcut: None });
    }
    placer.note(format!("the loops run over {}, as the output is stored", placer.kernel.names(&loops)));
    let shared = placer.kernel.exprs.sparse_accesses_under(&[body.guard]).into_iter().find_map(|model| {
        Some((model, shares_pattern(placer.kernel, placer.strategy, output, &loops, body.guard, model)?))
    });
    let nest = match shared {
        Some((model, condition)) => {
            let name = placer.kernel.show_access(model);
            placer.note(format!("the output has the pattern of {name}, so only values are written"));
            let guard = placer.kernel.exprs.has(model);
            placer.nest(loops, Guarded { guard, ..body }, Sink::Pattern { output, model, condition })?
        }
        None => placer.nest(loops, body, Sink::Append(access))?,
    };
    Ok(OutputNests { access, nests: vec![nest], shortcut: None })
}

/// The matrix whose entries are just the output's, with the levels in the other order, as in `|i, j| a[[j, i]]`.
fn transposed(placer: &mut Placer<'_>, output: TensorId, loops: &[IndexId], body: Guarded) -> Option<TensorId> {
    let kernel = &mut *placer.kernel;
    let Node::Read(source) = *kernel.exprs.node(body.value) else { return None };
    let suits = placer.strategy.steps_in_turn
        && body.guard == kernel.exprs.has(source)
        && kernel.format_of(source).transposes_into(&kernel.tensors[output].format)
        && kernel.level_indices(source)? == [loops[1], loops[0]];
    suits.then_some(kernel.exprs.access(source).tensor)
}

/// If the output can have the index arrays of `model`, the condition on which it does.
///
/// It can if it is stored alike, and has an entry exactly where `model` has. So it is for `a[[i, j]] * x[j]`. The
/// condition has to be the same for every entry, as in `if scale > 0.0 { a[[i, j]] } else { 0.0 }`.
fn shares_pattern(
    kernel: &mut Kernel,
    strategy: Strategy,
    output: TensorId,
    loops: &[IndexId],
    guard: ExprId,
    model: AccessId,
) -> Option<ExprId> {
    let is_target = kernel.tensors[output].role != Role::Result;
    let is_stored_alike = kernel.level_indices(model).is_some_and(|indices| indices == loops)
        && kernel.tensors[output].format.is_stored_as(kernel.format_of(model))
        && kernel.format_of(model).container != Container::View
        && (kernel.exprs.access(model).tensor == output || !is_target);
    let arena = &mut kernel.exprs;
    let elsewhere = arena.without(guard, &|id, _| id == model);
    let there = arena.given(guard, &[model]);
    let condition = arena.settled(there);
    let facts = arena.facts(condition);
    // A target that is written in place, and a result on a device, cannot turn out to be empty instead.
    let is_uniform = match is_target || !strategy.steps_in_turn {
        true => arena.is_true(condition),
        false => facts.free.is_empty() && !facts.effects && !facts.loops,
    };
    (is_stored_alike && arena.is_zero(elsewhere) && is_uniform).then_some(condition)
}

/// A dense output can be written in any order, so the operands choose it.
fn dense(placer: &mut Placer<'_>, access: AccessId, body: Guarded) -> Bounded<OutputNests> {
    let written = placer.kernel.exprs.read(access);
    let loops = order::choose(placer.kernel, &[], &placer.kernel.output_indices, &[], &[body.value, written]);
    if let Some(nests) = scatters::into_output(placer, access, &loops, body.value)? {
        return Ok(nests);
    }
    placer.note(format!("the loops run over {}, which suits the operands", placer.kernel.names(&loops)));
    Ok(OutputNests { access, nests: vec![placer.nest(loops, body, Sink::Store(access))?], shortcut: None })
}
