//! Bounds a loop by the conditions on its index that its guard cannot do without.

use super::{Context, LevelIterator, Source, Support};
use crate::conditions::{self, Interval};
use crate::expr::{Node, Op};
use crate::ids::{AccessId, ExprId, IndexId};
use crate::kernel::Kernel;

/// Outside the interval, the guard is false.
#[derive(Clone)]
pub struct Bounds {
    pub interval: Interval,
    pub is_thin: bool,
    /// The comparisons that it comes from.
    pub conditions: Vec<ExprId>,
    /// Whether the loop keeps to it strictly. Otherwise a short segment is walked whole, which is quicker than a search.
    pub is_strict: bool,
}

impl Bounds {
    pub(super) fn new(kernel: &mut Kernel, context: &Context<'_>, guard: ExprId, index: IndexId) -> Option<Self> {
        let arena = &kernel.exprs;
        let spelled_out = |part: ExprId| match *arena.node(part) {
            Node::Has(access) if let Some(condition) = arena.access(access).condition => {
                arena.parts(Op::And, condition.holds)
            }
            _ => vec![part],
        };
        let inside = context.bound.with(index.into());
        let mut conditions = Vec::from_iter(arena.parts(Op::And, guard).into_iter().flat_map(spelled_out));
        conditions.retain(|&part| arena.free(part).has(index) && inside.covers(arena.free(part)));
        conditions.retain(|&part| conditions::solve(kernel, &[part], index).is_some());
        let conditions::Solution { interval, is_thin } = conditions::solve(kernel, &conditions, index)?;
        Some(Self { interval, is_thin, conditions, is_strict: true })
    }

    /// A bound on one side, such as `j < i`, spares only a part of each segment. It can be loose if the loop goes where
    /// its iterators lead, and not by its range.
    pub(super) fn loosened(self, support: &Support<Source>, iterators: &[LevelIterator]) -> Self {
        let follows_range = support.holds(|source| matches!(source, Source::Condition(_)));
        Self { is_strict: self.is_thin || follows_range || iterators.iter().any(LevelIterator::slides), ..self }
    }
}

/// The interval of a condition that stands in a union, as `i == j` does in `a[[i, j]] + (i == j) as f64`. One that the
/// whole guard needs has none, since it bounds the loop itself.
pub(super) fn interval_in_union(
    kernel: &mut Kernel,
    guard: ExprId,
    access: AccessId,
    index: IndexId,
) -> Option<Interval> {
    let has = kernel.exprs.has(access);
    let condition = kernel.exprs.access(access).condition?;
    if !condition.thin_along.has(index) || kernel.exprs.parts(Op::And, guard).contains(&has) {
        return None;
    }
    let parts = kernel.exprs.parts(Op::And, condition.holds);
    Some(conditions::solve(kernel, &parts, index)?.interval)
}
