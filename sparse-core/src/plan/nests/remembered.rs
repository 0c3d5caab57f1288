//! Lets a sparse target that a product has filled be filled again with no work on its pattern.
//!
//! The pattern follows from a *key*: the formula, the patterns of the operands and their shapes. While that is the same, a
//! row of the product needs no list of its coordinates and no sort. Its terms meet in a dense row, which is cleared and read
//! where the target has entries.

use super::reductions::Placer;
use super::{Nest, OutputNests, Product, Sink, density};
use crate::expr::{Access, Guarded, Node, Op, Presence, Type};
use crate::format::Container;
use crate::ids::{AccessId, ExprId, IndexSet};
use crate::kernel::Kernel;
use crate::sparsity::Reason;
use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

/// `appended` builds the output anew from the body as it was `written`.
pub fn or_appended(placer: &mut Placer<'_>, output: AccessId, written: Guarded, appended: Nest) -> Product {
    let again = values_only(placer, output, written, &appended);
    let anew = OutputNests::of(output, vec![appended]);
    let Some(Again { key, when, nest }) = again else { return Product::Tensor(anew) };
    let name = &placer.kernel.tensor_of(output).name;
    placer.note(format!("{name} remembers its pattern, so while the operands keep theirs, only values are computed"));
    Product::Either {
        when,
        reason: Reason::SamePatterns,
        then: Product::Tensor(OutputNests::of(output, vec![nest])).into(),
        otherwise: Product::Tensor(OutputNests { key: Some(key), ..anew }).into(),
    }
}

struct Again {
    key: Vec<ExprId>,
    when: ExprId,
    nest: Nest,
}

fn values_only(placer: &mut Placer<'_>, output: AccessId, written: Guarded, appended: &Nest) -> Option<Again> {
    let kernel = &mut *placer.kernel;
    let loops = kernel.indices_by_level(output);
    // A failure half way would leave the target neither old nor new.
    if !kernel.tensor_of(output).is_target() || loops != appended.loops || kernel.exprs.have_effects(&written.roots()) {
        return None;
    }
    // The gaps of a block would pass for entries.
    let (&column, outer) = loops.split_last().filter(|_| !kernel.format_of(output).is_padded())?;
    if !kernel.iterates(output, column) || kernel.format_of(output).is_repacked() {
        return None;
    }
    let key = key(kernel, output, written.guard)?;

    let arena = &mut kernel.exprs;
    let holds = arena.parts(Op::And, appended.body.guard);
    let mut value = arena.rewrite(appended.body.value, &mut |arena, e| holds.contains(&e).then(|| arena.truth(true)));
    let nodes = arena.nodes_under(&[value], &|_| true);
    let rows = Vec::from_iter(arena.sparse_accesses_under(&[value]).into_iter().filter_map(|id| {
        let nest = placer.temporaries.producers.get(&arena.access(id).tensor)?;
        let Sink::Collect { monoid: Some(monoid), .. } = nest.sink else { return None };
        let is_row = arena.access(id).whole() == [column] && arena.access(id).context == IndexSet::of(outer);
        let is_tested = nodes.iter().any(|&e| *arena.node(e) == Node::Has(id));
        (is_row && !is_tested && !outer.is_empty()).then(|| (id, nest.clone(), monoid))
    }));
    if rows.is_empty() {
        return None;
    }
    let recalls = arena.add(Node::Recalls(arena.access(output).tensor, key.clone()), Type::Bool);
    let guard = arena.has(output);
    let affordable = match density::is_surely_affordable(kernel, column, &[]) {
        true => kernel.exprs.truth(true),
        false => density::is_affordable(kernel, column, guard)?,
    };

    for (workspace, nest, monoid) in rows {
        let row = placer.dense_temporary(&[column], placer.kernel.exprs.access(workspace).ty, Presence::Always);
        let arena = &mut placer.kernel.exprs;
        let access = arena.add_access(Access { context: IndexSet::of(outer), ..arena.access(row).clone() });
        value = arena.redirected(value, &mut |_, id| (id == workspace).then_some(access));
        let sink = Sink::Row { access, monoid, pattern: output };
        placer.temporaries.producers.insert(arena.access(access).tensor, Nest { sink, ..nest });
    }
    let arena = &mut placer.kernel.exprs;
    let sink = Sink::Pattern { output: arena.access(output).tensor, model: output, condition: arena.truth(true) };
    Some(Again {
        key,
        when: arena.and(recalls, affordable),
        nest: Nest { loops, body: Guarded { guard, value }, sink },
    })
}

/// `None` unless patterns and shapes alone decide the guard.
fn key(kernel: &mut Kernel, output: AccessId, guard: ExprId) -> Option<Vec<ExprId>> {
    let target = kernel.exprs.access(output).tensor;
    let arena = &mut kernel.exprs;
    // `c += a b` gives `c` no more entries the second time.
    let own = arena.has(output);
    let structure = arena.structure(guard);
    let parts = arena.parts(Op::Or, structure);
    let others = Vec::from_iter(parts.iter().copied().filter(|&part| part != own));

    let mut formula = DefaultHasher::new();
    (&parts, own, arena.access(output)).hash(&mut formula);
    let mut tensors = BTreeSet::new();
    let mut indices = arena.access(output).indices();
    for e in kernel.exprs.all_nodes(&others) {
        let arena = &kernel.exprs;
        (e, arena.node(e), arena.ty(e)).hash(&mut formula);
        indices = indices.with(arena.free(e));
        match *arena.node(e) {
            Node::Has(id) if is_structural(kernel, id) && arena.access(id).tensor != target => {
                arena.access(id).hash(&mut formula);
                tensors.extend(arena.access(id).condition.is_none().then_some(arena.access(id).tensor));
            }
            Node::NonEmpty(id) => {
                arena.reduction(id).hash(&mut formula);
                indices = indices.with(IndexSet::of(&arena.reduction(id).indices));
            }
            Node::Extent(index) => indices = indices.with(index.into()),
            Node::Const(_) | Node::Index(_) | Node::Apply(..) | Node::If(_) => {}
            _ => return None,
        }
    }

    let mut nodes = Vec::from_iter(indices.iter().map(Node::Extent));
    for tensor in tensors.into_iter().chain([target]) {
        let format = &kernel.tensors[tensor].format;
        format!("{:?}", (&format.levels, &format.blocks)).hash(&mut formula);
        nodes.extend((0..format.rank()).map(|dimension| Node::Size(tensor, dimension)));
        nodes.extend((tensor != target && format.is_sparse()).then_some(Node::Identity(tensor)));
    }
    let arena = &mut kernel.exprs;
    let mut key = vec![arena.int(formula.finish().into(), Type::U64)];
    for node in nodes {
        let ty = if matches!(node, Node::Identity(_)) { Type::U64 } else { Type::Usize };
        let part = arena.add(node, ty);
        key.push(arena.apply_as(Op::Cast, &[part], Type::U64));
    }
    Some(key)
}

/// Whether the identity of a pattern says where the access has entries.
fn is_structural(kernel: &Kernel, id: AccessId) -> bool {
    let access = kernel.exprs.access(id);
    let tensor = kernel.tensor_of(id);
    let is_fixed = access.subscripts.iter().all(|it| it.shift.scalars.is_empty() && it.strides.is_empty());
    is_fixed && (access.condition.is_some() || (tensor.is_parameter() && tensor.format.container != Container::View))
}
