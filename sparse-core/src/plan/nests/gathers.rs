//! Turns a computed subscript of a sparse level around, where a loop would search for each of its values again and again.
//!
//! For `a[[p[i], q[j]]]`, the pairs `(q[j], j)` are listed once, in order. Each entry of a row of `a` then leads to the values
//! of `j` that read it, and those meet in a workspace, which the loop over `j` follows.

use super::density::Reader;
use super::reductions::Placer;
use super::{Nest, Sink};
use crate::budget::Bounded;
use crate::expr::{Access, Computed, Guarded, Node, Op, Presence, Type};
use crate::format::LevelKind;
use crate::ids::{AccessId, IndexId, IndexSet};
use crate::kernel::{Index, Kernel};

/// Whether the first level of the access that has `index` has it in a computed subscript.
pub fn computes(kernel: &Kernel, access: AccessId, index: IndexId) -> bool {
    kernel.first_level(access, index).is_some_and(|level| kernel.level_subscripts(access)[level].computed.is_some())
}

/// The workspace that these loops should read in place of the access, if any.
pub fn listed(placer: &mut Placer<'_>, id: AccessId, loops: &[IndexId]) -> Bounded<Option<AccessId>> {
    let access = placer.kernel.exprs.access(id).clone();
    let turned = Vec::from_iter(
        (0..access.subscripts.len())
            .filter_map(|dimension| needs_turning(placer, id, dimension, loops).map(|index| (dimension, index))),
    );
    if turned.is_empty() || placer.is_written_by_steps(id) || !placer.kernel.has_room_for(turned.len()) {
        return Ok(None);
    }
    if let Some(&known) = placer.temporaries.listings.get(&(id, loops.to_vec())) {
        return Ok(Some(known));
    }
    let is_turned = |index: IndexId| turned.iter().any(|&(_, other)| other == index);
    let outer = &loops[..loops.iter().take_while(|&&index| access.indices().has(index) && !is_turned(index)).count()];
    let slots = access.indices().pick(&loops[outer.len()..]);

    let mut stored = Access { pattern: None, ..access.clone() };
    let mut inner = slots.clone();
    let mut pairs = Vec::new();
    for &(dimension, index) in &turned {
        let computed = access.subscripts[dimension].computed.expect("only such a one is turned");
        let (coordinate, inverse) = inverse(placer, id, dimension, computed, index);
        stored.subscripts[dimension] = coordinate.into();
        inner.insert(inner.iter().position(|&other| other == index).expect("it is a slot"), coordinate);
        pairs.push(placer.kernel.exprs.has(inverse));
    }

    let kernel = &mut *placer.kernel;
    let tensor =
        kernel.add_temporary(format!("w{}", kernel.tensors.count()), LevelKind::Compressed, slots.len(), access.ty);
    let arena = &mut kernel.exprs;
    let plain = Access::plain(tensor, &slots, Presence::Iterated, access.ty);
    let workspace = arena.add_access(Access { context: IndexSet::of(outer), ..plain });
    let stored = arena.add_access(stored);
    let has = arena.has(stored);
    let body = Guarded { guard: arena.and_all([has].into_iter().chain(pairs)), value: arena.read(stored) };
    // A row is sorted soonest in an accumulator, which only a workspace with a monoid has.
    let monoid = (placer.strategy.steps_in_turn && slots.len() == 1).then(|| arena.replacing(access.ty));
    placer
        .temporaries
        .producers
        .insert(tensor, Nest { loops: inner, body, sink: Sink::Collect { access: workspace, monoid } });
    placer.temporaries.listings.insert((id, loops.to_vec()), workspace);
    let [gather, row] = [id, workspace].map(|access| placer.kernel.show_access(access));
    placer.note(format!("the entries of {gather} are listed in {row} {}", placer.how_often(outer)));
    Ok(Some(workspace))
}

/// The index of a computed subscript, if its loop is inside another and has no other entries to follow.
fn needs_turning(placer: &mut Placer<'_>, access: AccessId, dimension: usize, loops: &[IndexId]) -> Option<IndexId> {
    let kernel = &mut *placer.kernel;
    let subscripts = &kernel.exprs.access(access).subscripts;
    let free = subscripts[dimension].computed?.free;
    let [index] = free.pick(loops)[..] else { return None };
    let is_alone = subscripts.iter().filter(|subscript| subscript.indices().has(index)).count() == 1;
    let suits = is_alone
        && kernel.iterates(access, index)
        && kernel.exprs.access(access).context.is_empty()
        && !Reader { loops, around: &placer.around }.needs_no_guide(kernel, index);
    suits.then_some(index)
}

/// A new index for a dimension of the access, and the pattern that pairs each value of it with those of `index` that have it as
/// their subscript.
fn inverse(
    placer: &mut Placer<'_>,
    access: AccessId,
    dimension: usize,
    subscript: Computed,
    index: IndexId,
) -> (IndexId, AccessId) {
    let kernel = &mut *placer.kernel;
    let (source, dimension) = placer.temporaries.original(kernel.exprs.access(access).tensor, dimension);
    let named = Index::new(format!("{}{dimension}", kernel.tensors[source].name), kernel.indices[index].span);
    let coordinate = kernel.indices.add(Index { dimensions: vec![(source, dimension)], ..named });
    let tensor = kernel.add_temporary(format!("pairs{}", kernel.tensors.count()), LevelKind::Compressed, 2, Type::Bool);

    let arena = &mut kernel.exprs;
    let pairs = arena.add_access(Access::plain(tensor, &[coordinate, index], Presence::Iterated, Type::Bool));
    let size = arena.extent(coordinate);
    let always = arena.truth(true);
    let body = Guarded {
        guard: arena.apply(Op::Lt, &[subscript.value, size]),
        value: arena.add(Node::Placed(vec![coordinate], vec![always, subscript.value]), Type::Bool),
    };
    placer
        .temporaries
        .producers
        .insert(tensor, Nest { loops: vec![index], body, sink: Sink::Collect { access: pairs, monoid: None } });
    (coordinate, pairs)
}
