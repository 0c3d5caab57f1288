//! Chooses how a loop gets from one coordinate to the next.
//!
//! | The loop visits | As in | Traversal |
//! | --- | --- | --- |
//! | every coordinate, and nothing is iterated | the rows of CSR | count |
//! | one segment | `a[[i, j]] * x[j]` | scan |
//! | one segment of blocks, innermost | the same in BSR | scan by blocks |
//! | every coordinate, innermost | `a[[i, j]] + d[[i, j]]` | count between entries |
//! | a lattice of a few points, innermost | `a[[i, j]] + b[[i, j]]` | a loop for each point |
//! | anything else: sliding windows, runs, many operands | the rows of two DCSR matrices | gallop |
//!
//! Some loops for points are later changed to probe (`plan/probes.rs`).
//!
//! Where steps run at once, whatever is not a count or a scan follows the merge path.

use crate::expr::{Guarded, Node};
use crate::ids::{AccessId, ExprId, IndexId, IndexSet};
use crate::kernel::{Kernel, Role};
use crate::plan::{Merge, OutputSegment, SimdMerge, Source, Support, Traversal};
use crate::strategy::Strategy;
use crate::tuning::MOST_POINTS;
use std::cmp::Reverse;

/// Where a loop stands.
pub struct Site<'a> {
    pub index: IndexId,
    pub is_innermost: bool,
    pub segment: Option<OutputSegment>,
    /// The expressions that have been evaluated before any loop.
    pub on_entry: &'a [ExprId],
}

/// A [`Traversal`] whose simpler bodies have yet to be scheduled.
pub enum Shape {
    /// It has none.
    Whole(Traversal),
    BetweenEntries {
        gap: Guarded,
    },
    Points {
        points: Vec<Specialised>,
        simd: Option<SimdMerge>,
    },
}

/// The body where only these iterators can be present.
pub struct Specialised {
    pub iterators: Vec<usize>,
    pub body: Guarded,
}

pub fn choose(kernel: &mut Kernel, merge: &Merge, body: Guarded, site: &Site<'_>, strategy: Strategy) -> Shape {
    let needs_all = merge.support == Support::All;
    if !strategy.steps_in_turn {
        return Shape::Whole(match merge.scanned() {
            _ if needs_all => Traversal::Count,
            Some(_) => Traversal::Scan,
            None => Traversal::MergePath,
        });
    }
    if needs_all && merge.iterators.is_empty() {
        return Shape::Whole(Traversal::Count);
    }
    let is_plain = site.is_innermost && merge.is_plain(kernel, site.index, body);
    let has_room = site.segment.is_some_and(|segment| segment.is_reserved);
    let simd = if is_plain && has_room { SimdMerge::new(kernel, merge, site.index, body, site.on_entry) } else { None };
    match merge.scanned() {
        Some(only) if only.is_whole && only.block() > 1 && site.is_innermost => {
            return Shape::Whole(Traversal::ScanBlocks);
        }
        Some(_) if simd.is_none() => return Shape::Whole(Traversal::Scan),
        _ => {}
    }
    let points = if is_plain { points(merge) } else { Vec::new() };
    match points.last() {
        Some(bottom) if needs_all && bottom.iterators.is_empty() => Shape::BetweenEntries { gap: bottom.body },
        Some(_) if !needs_all && points.len() <= MOST_POINTS => Shape::Points { points, simd },
        _ => Shape::Whole(Traversal::Gallop { simd }),
    }
}

/// The points of the lattice that the loop can reach, those with the most iterators first.
fn points(merge: &Merge) -> Vec<Specialised> {
    let all = merge.lattice.iter().flat_map(|lattice| &lattice.optimised);
    let mut points =
        Vec::from_iter(all.map(|point| Specialised { iterators: merge.iterators_of(point), body: point.body }));
    points.retain(|point| {
        merge.support.holds(|source| matches!(source, Source::Iterator(number) if point.iterators.contains(number)))
    });
    points.sort_by_key(|point| Reverse(point.iterators.len()));
    points
}

/// The operand whose values alone a nest reads, if it needs neither levels nor coordinates.
pub fn flat_operand(kernel: &mut Kernel, loops: &[IndexId], body: Guarded) -> Option<AccessId> {
    let arena = &kernel.exprs;
    let varies = |e: ExprId| arena.free(e).meets(IndexSet::of(loops));
    let mut operand = None;
    // The loop may then share a pass with the one that makes it, by rows.
    let mut is_made = false;
    for e in arena.nodes_under(&body.roots(), &varies).into_iter().filter(|&e| varies(e)) {
        match *arena.node(e) {
            Node::Read(access) | Node::Has(access)
                if *operand.get_or_insert(arena.pattern_of(access)) == arena.pattern_of(access) =>
            {
                is_made |= kernel.tensor_of(access).role == Role::Result;
            }
            Node::Apply(..) | Node::Call(..) | Node::If(_) => {}
            _ => return None,
        }
    }
    let operand = operand.filter(|&operand| arena.access(operand).is_sparse() && !is_made)?;
    let is_whole = kernel.level_indices(operand)? == loops && kernel.format_of(operand).is_packed();
    let elsewhere = kernel.exprs.without(body.guard, &|access, _| access == operand);
    (is_whole && kernel.exprs.is_zero(elsewhere)).then_some(operand)
}
