//! Decides whether a merge can take a vector of coordinates at a time, and whose coordinates then lead.
//!
//! It can in an innermost loop that appends, if its body is speculatable: safe to run on lanes that are then thrown
//! away. It is cheapest if one operand has every coordinate that is kept, and next if the loop is the union of two.

use super::lattice::without_operands;
use super::{LevelIterator, Merge, Source, Support};
use crate::expr::{Arena, Guarded, Node, Op, Presence};
use crate::ids::{ExprId, IndexId};
use crate::kernel::{Kernel, Role};

pub struct SimdMerge {
    pub lead: Lead,
    /// The numbers of the iterators, with the one that leads first. The fields below speak of places in this list.
    pub order: Vec<usize>,
    /// Which segments must have a coordinate of the first side, for it to be kept.
    pub needs: Support<usize>,
    pub sides: Vec<SimdSide>,
}

/// Whose coordinates the body is computed for. In any other segment, they are looked up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lead {
    /// The first segment's, as in `a * b`.
    First,
    /// Those, and in a second side the coordinates that only the second segment has, as in `a + b`.
    Both,
    /// Those of any segment, once they have been merged, as in `a * b + c`.
    Merged,
}

pub struct SimdSide {
    pub body: Guarded,
    /// The parts of its guard that say no more than the loop's support does, and so need not be computed.
    pub implied: Vec<ExprId>,
}

impl SimdMerge {
    /// For a plain loop that has reserved room for its entries. `on_entry` have been evaluated before any loop.
    pub(in crate::plan) fn new(
        kernel: &mut Kernel,
        merge: &Merge,
        index: IndexId,
        body: Guarded,
        on_entry: &[ExprId],
    ) -> Option<Self> {
        let iterators = &merge.iterators;
        let has_values = |iterator: &LevelIterator| iterator.level + 1 == kernel.format_of(iterator.access).rank();
        // A plain loop copies a workspace as quickly.
        let is_copy = matches!(&iterators[..], [only] if kernel.tensor_of(only.access).role == Role::Temporary);
        let suits = merge.support != Support::All
            && iterators.iter().all(|iterator| has_values(iterator) && iterator.is_safe_to_over_read(kernel))
            && !is_copy
            && is_speculatable(&kernel.exprs, body, index, on_entry);
        if !suits {
            return None;
        }

        let mut order = Vec::from_iter(0..iterators.len());
        let leader = order.iter().position(|&number| merge.requires(number));
        order.swap(0, leader.unwrap_or(0));
        let lead = match (leader, order.len()) {
            (Some(_), _) => Lead::First,
            (None, 2) => Lead::Both,
            (None, _) => Lead::Merged,
        };
        let mut bodies = vec![body];
        if lead == Lead::Both {
            bodies.push(without_operands(&mut kernel.exprs, body, &[iterators[0].access]));
        }
        let arena = &kernel.exprs;
        let side = |body: Guarded| {
            let parts = arena.parts(Op::And, body.guard).into_iter();
            SimdSide { body, implied: parts.filter(|&part| is_structure(arena, iterators, part)).collect() }
        };
        let mut looked_up = |source: &Source| match order.iter().position(|&number| *source == Source::Iterator(number))
        {
            Some(segment) if segment > 0 || lead == Lead::Merged => Support::Leaf(segment),
            _ => Support::All,
        };
        let needs = merge.support.map(&mut looked_up, &arena.budget);
        let is_union = (0..order.len()).all(|segment| needs.includes(&segment));
        let needs = if is_union { Support::All } else { needs };
        Some(Self { lead, order, needs, sides: bodies.into_iter().map(side).collect() })
    }
}

/// Whether a step can neither fail, call nor loop, once what does not depend on `index` has been hoisted.
fn is_speculatable(arena: &Arena, body: Guarded, index: IndexId, on_entry: &[ExprId]) -> bool {
    let is_pending = |e: ExprId| {
        let facts = arena.facts(e);
        (facts.effects || (facts.loops && facts.free.has(index))) && !on_entry.contains(&e)
    };
    !arena.nodes_under(&body.roots(), &is_pending).into_iter().any(|e| is_pending(e) && arena.is_costly_node(e))
}

fn is_structure(arena: &Arena, iterators: &[LevelIterator], part: ExprId) -> bool {
    let is_connective = |e: ExprId| matches!(arena.node(e), Node::Apply(Op::And | Op::Or, _));
    arena.nodes_under(&[part], &is_connective).into_iter().all(|e| match *arena.node(e) {
        Node::Has(access) => {
            arena.access(access).presence == Presence::Always || iterators.iter().any(|other| other.access == access)
        }
        _ => is_connective(e),
    })
}
