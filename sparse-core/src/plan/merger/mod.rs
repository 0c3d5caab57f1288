//! The merger, which works out how one loop co-iterates its operands.
//!
//! The loop's guard gives its *support*: the coordinates that it has to visit, as unions and intersections of
//! iterators. The support and the body give its *lattice*: the combinations of operands that it has to tell apart.

mod bounds;
mod context;
mod guards;
mod iterators;
mod lattice;
mod simd;
mod support;

use crate::budget::Bounded;
use crate::expr::{Guarded, Node};
use crate::ids::{AccessId, ExprId, IndexId};
use crate::kernel::Kernel;
pub use bounds::Bounds;
pub use context::Context;
use guards::Atom;
pub use guards::{Condition, Test};
pub use iterators::{Iteration, LevelIterator};
pub use lattice::{Lattice, Point};
pub use simd::{Lead, SimdMerge, SimdSide};
pub use support::Support;

pub struct Merge {
    pub guard: ExprId,
    /// Unless this holds, the guard is false all through the loop, which is then skipped.
    pub precondition: Condition,
    pub bounds: Option<Bounds>,
    /// The accesses that have the loop's index, among them those that fill its temporaries.
    pub operands: Vec<AccessId>,
    /// Accesses with the same path share one.
    pub iterators: Vec<LevelIterator>,
    /// What the support asks before the loop.
    pub conditions: Vec<Condition>,
    pub support: Support<Source>,
    /// `None` if there are too many operands to list its points.
    pub lattice: Option<Lattice>,
}

/// What decides which coordinates a loop visits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    /// Those of the iterator with this number.
    Iterator(usize),
    /// All of them if the condition with this number holds, and otherwise none.
    Condition(usize),
}

impl Merge {
    /// `None` if the guard can never hold. `is_chunked` if the loop may start anywhere in its range.
    pub(super) fn new(
        kernel: &mut Kernel,
        context: &Context<'_>,
        index: IndexId,
        body: Guarded,
        is_chunked: bool,
    ) -> Bounded<Option<Self>> {
        let precondition = guards::precondition(kernel, context, body.guard)?;
        let atoms = guards::support(kernel, context, body.guard, index)?;
        if precondition == Support::Never || atoms == Support::Never {
            return Ok(None);
        }
        let context = &context.assuming(kernel, body.guard);
        let mut operands = context.operands(kernel, &body.roots(), &|refilled_by| refilled_by.has(index))?;
        operands.retain(|&access| kernel.first_level(access, index).is_some());

        let named = atoms.leaves();
        let bounds = Bounds::new(kernel, context, body.guard, index);
        let starts_anywhere = is_chunked || bounds.is_some();
        let iterator = |&access: &AccessId| {
            let narrows = named.contains(&&Atom::Operand(access));
            let iterator = LevelIterator::new(kernel, context, access, index, starts_anywhere, narrows)?;
            if kernel.exprs.access(access).condition.is_none() {
                return Some(iterator);
            }
            let interval = bounds::interval_in_union(kernel, body.guard, access, index).filter(|_| narrows)?;
            Some(LevelIterator { interval: Some(interval), ..iterator })
        };
        let each = Vec::from_iter(operands.iter().filter_map(iterator));
        let path = |iterator: &LevelIterator| kernel.path(iterator.access, iterator.level);
        let mut iterators = Vec::new();
        let mut numbers = Vec::new();
        for iterator in each {
            let known = iterators.iter().position(|other| path(other) == path(&iterator));
            numbers.push((iterator.access, known.unwrap_or(iterators.len())));
            iterators.extend(known.is_none().then_some(iterator));
        }
        let number = |access: AccessId| numbers.iter().find(|&&(other, _)| other == access).map(|&(_, number)| number);

        let mut conditions = Vec::new();
        let mut sources = Vec::new();
        for &atom in named {
            let tested = match atom {
                Atom::Operand(access) if let Some(number) = number(access) => {
                    sources.push((atom, Support::Leaf(Source::Iterator(number))));
                    continue;
                }
                Atom::Operand(access) => kernel.exprs.has(access),
                Atom::Invariant(e) => e,
            };
            sources.push((atom, source(guards::precondition(kernel, context, tested)?, &mut conditions)));
        }
        let budget = &kernel.exprs.budget;
        let source_of = |atom: &Atom| sources.iter().find(|(other, _)| other == atom).map(|(_, source)| source.clone());
        let support = atoms.map(&mut |atom| source_of(atom).expect("each leaf has been read"), budget);
        // The precondition has already tested what every coordinate needs.
        let untested =
            support.conjuncts().into_iter().filter(|part| !matches!(part, Support::Leaf(Source::Condition(_))));
        let support = Support::all_of(untested, budget);
        if support == Support::Never {
            return Ok(None);
        }

        let iterated = Vec::from_iter(numbers.iter().map(|&(access, _)| access));
        let lattice = Lattice::new(&mut kernel.exprs, &operands, &iterated, &atoms, body);
        let bounds = bounds.map(|bounds| bounds.loosened(&support, &iterators));
        Ok(Some(Self { guard: body.guard, precondition, bounds, operands, iterators, conditions, support, lattice }))
    }

    /// The context inside the loop.
    pub(super) fn inside<'a>(&self, kernel: &Kernel, outside: &Context<'a>, index: IndexId) -> Context<'a> {
        let mut inside = outside.assuming(kernel, self.guard);
        inside.bound = inside.bound.with(index.into());
        let required =
            self.iterators.iter().enumerate().filter(|&(number, iterator)| self.requires(number) && !iterator.slides());
        inside.present.extend(required.map(|(_, iterator)| kernel.path(iterator.access, iterator.level)));
        inside
    }

    /// Whether the loop visits only coordinates of this iterator.
    pub fn requires(&self, iterator: usize) -> bool {
        self.support.requires(&Source::Iterator(iterator))
    }

    /// Whether the loop may pass over some of this iterator's coordinates.
    pub fn skips(&self, iterator: usize) -> bool {
        !self.support.includes(&Source::Iterator(iterator))
    }

    /// The one iterator, if its positions are just the loop's steps.
    pub(super) fn scanned(&self) -> Option<&LevelIterator> {
        let [only] = &self.iterators[..] else { return None };
        (self.support == Support::Leaf(Source::Iterator(0)) && only.steps_singly()).then_some(only)
    }

    /// Whether an innermost loop is simple enough to be written once for each point of its lattice: its iterators
    /// alone say where to go, each serves one access and moves a position at a time, and a step has no loop of its own.
    pub(super) fn is_plain(&self, kernel: &Kernel, index: IndexId, body: Guarded) -> bool {
        let arena = &kernel.exprs;
        let is_loop = |e| matches!(arena.node(e), Node::Reduce(_) | Node::NonEmpty(_)) && arena.free(e).has(index);
        let is_shared = |iterator: &LevelIterator| {
            let path = kernel.path(iterator.access, iterator.level);
            let shares = |&other: &AccessId| {
                kernel.first_level(other, index) == Some(iterator.level) && kernel.path(other, iterator.level) == path
            };
            self.operands.iter().filter(|&other| shares(other)).count() > 1
        };
        self.support.leaves().iter().all(|source| matches!(source, Source::Iterator(_)))
            && self.iterators.iter().all(|iterator| iterator.steps_singly() && !is_shared(iterator))
            && !arena.nodes_under(&body.roots(), &|e| arena.facts(e).loops).into_iter().any(is_loop)
    }

    /// The numbers of the iterators that a point has.
    pub(super) fn iterators_of(&self, point: &Point) -> Vec<usize> {
        (0..self.iterators.len()).filter(|&number| point.operands.contains(&self.iterators[number].access)).collect()
    }
}

fn source(condition: Condition, conditions: &mut Vec<Condition>) -> Support<Source> {
    match condition {
        Support::All => Support::All,
        Support::Never => Support::Never,
        _ => {
            let known = conditions.iter().position(|other| *other == condition);
            conditions.extend(known.is_none().then_some(condition));
            Support::Leaf(Source::Condition(known.unwrap_or(conditions.len() - 1)))
        }
    }
}
