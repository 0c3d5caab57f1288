//! How many terms a plan has, as an expression of its operands' sizes.

use super::costs::{self, Costs, filters};
use super::products::{Contraction, Part, Semiring};
use super::search::search;
use crate::expr::{Constant, Grouping, Node, Op, Type};
use crate::ids::{AccessId, ExprId, IndexSet};
use crate::kernel::Kernel;

// The sizes that plans are ranked by, when there are too many to keep.
const NOMINAL_LENGTH: usize = 1 << 20;
const NOMINAL_WIDTH: usize = 32;
const NOMINAL_VECTOR_ENTRIES: usize = 1 << 10;
const NOMINAL_ENTRIES: usize = 16 * NOMINAL_LENGTH;

/// The terms of a plan on operands of a common size, whose `long` indices are all as long.
pub fn nominal(kernel: &mut Kernel, masks: &[AccessId], long: IndexSet, plan: &Contraction) -> f64 {
    let terms = Estimator { kernel, masks, counted: &[] }.total(plan);
    let terms = kernel.exprs.rewrite(terms, &mut |arena, e| {
        let size = match *arena.node(e) {
            Node::Entries(tensor) if kernel.tensors[tensor].format.rank() == 1 => NOMINAL_VECTOR_ENTRIES,
            Node::Entries(_) => NOMINAL_ENTRIES,
            Node::Extent(index) if !long.has(index) => NOMINAL_WIDTH,
            Node::Extent(_) | Node::Size(..) => NOMINAL_LENGTH,
            _ => return None,
        };
        Some(arena.int(size as i128, Type::Usize))
    });
    kernel.exprs.known(terms).map_or(f64::INFINITY, Constant::float)
}

/// Writes the expressions, in `f64`, that estimate a plan's terms on entry.
pub struct Estimator<'a> {
    pub kernel: &'a mut Kernel,
    pub masks: &'a [AccessId],
    /// The loops of the steps whose terms are counted. All others are estimated as if entries were spread evenly.
    pub counted: &'a [IndexSet],
}

impl Estimator<'_> {
    pub fn total(&mut self, plan: &Contraction) -> ExprId {
        let each = Vec::from_iter(plan.steps().into_iter().map(|step| self.terms(step)));
        self.combined(Op::Add, each)
    }

    fn terms(&mut self, step: &Contraction) -> ExprId {
        let loops = step.loops(&self.kernel.exprs);
        if self.counted.contains(&loops) {
            return self.count(step);
        }
        let arena = &self.kernel.exprs;
        let inner_steps = step.steps().into_iter().rev().skip(1);
        let applied = Vec::from_iter(inner_steps.flat_map(|inner| filters(arena, inner, self.masks)));
        let filters = Vec::from_iter(filters(arena, step, self.masks).into_iter().filter(|any| !applied.contains(any)));
        let densities = Vec::from_iter(filters.iter().map(|any| self.density(any)));
        let mut factors = [vec![self.volume(loops)], densities].concat();
        for part in &step.parts {
            if let Part::Inner(inner) = part {
                let terms = self.terms(inner);
                let slots = self.volume(part.indices(&self.kernel.exprs));
                factors.push(self.fraction(terms, slots));
            }
        }
        self.combined(Op::Mul, factors)
    }

    /// The exact number, which is found without visiting each term.
    fn count(&mut self, step: &Contraction) -> ExprId {
        let filters = filters(&self.kernel.exprs, step, self.masks);
        let parts = Vec::from_iter(self.conditions(step).into_iter().map(Part::Condition));
        let has_inner = parts.len() > filters.len();
        let arena = &mut self.kernel.exprs;
        let filtered = parts.iter().fold(IndexSet::EMPTY, |all, part| all.with(part.indices(arena)));
        let free = step.loops(arena).without(filtered);
        let semiring = Semiring { monoid: arena.monoid(Op::Add, Type::Usize, Grouping::Free), times: Op::Mul };
        let mut plan = Contraction { reduced: filtered.iter().collect(), parts };
        let costs = Costs { kernel: self.kernel, masks: &[], long: filtered };
        if has_inner || costs::counted_by_segments(self.kernel, filtered, &filters).is_none() {
            plan = search(&self.kernel.exprs, &costs, &plan, Type::Usize).kept.remove(0).plan;
        }
        let count = semiring.write(self.kernel, &plan, false, &mut |_, part| part);
        let count = self.kernel.exprs.reduced(count);
        let factors = vec![self.float(count), self.volume(free)];
        self.combined(Op::Mul, factors)
    }

    /// What stored entries have to say for a step to have a term: its filters, and those of the steps inside it.
    fn conditions(&mut self, step: &Contraction) -> Vec<ExprId> {
        let mut conditions = Vec::new();
        for any in filters(&self.kernel.exprs, step, self.masks) {
            let each = Vec::from_iter(any.into_iter().map(|access| self.kernel.exprs.has(access)));
            conditions.push(self.kernel.exprs.or_all(each));
        }
        for part in &step.parts {
            let Part::Inner(inner) = part else { continue };
            let inside = self.conditions(inner);
            let arena = &mut self.kernel.exprs;
            let guard = arena.and_all(inside);
            let indices = arena.free(guard).pick(&inner.reduced);
            let holds = if indices.is_empty() { guard } else { arena.any(&indices, guard, false) };
            conditions.extend((!arena.is_true(holds)).then_some(holds));
        }
        conditions
    }

    /// The share of its places at which one of these has an entry.
    fn density(&mut self, any: &[AccessId]) -> ExprId {
        let mut each = Vec::new();
        for &id in any {
            let access = self.kernel.exprs.access(id).clone();
            let arena = &mut self.kernel.exprs;
            let (entries, sizes) = match access.condition {
                Some(_) => (arena.int(1, Type::Usize), vec![arena.extent(access.whole()[access.subscripts.len() - 1])]),
                None => {
                    let sizes = (0..access.subscripts.len()).map(|dimension| Node::Size(access.tensor, dimension));
                    let sizes = sizes.map(|size| arena.add(size, Type::Usize)).collect();
                    (arena.add(Node::Entries(access.tensor), Type::Usize), sizes)
                }
            };
            let entries = self.float(entries);
            let sizes = sizes.into_iter().map(|size| self.float(size)).collect();
            let places = self.combined(Op::Mul, sizes);
            each.push(self.fraction(entries, places));
        }
        self.combined(Op::Add, each)
    }

    fn volume(&mut self, indices: IndexSet) -> ExprId {
        let extents = Vec::from_iter(indices.iter().map(|index| self.kernel.exprs.extent(index)));
        let extents = extents.into_iter().map(|extent| self.float(extent)).collect();
        self.combined(Op::Mul, extents)
    }

    /// At most 1, also of a whole that is empty.
    fn fraction(&mut self, part: ExprId, whole: ExprId) -> ExprId {
        let arena = &mut self.kernel.exprs;
        let fraction = arena.apply(Op::Div, &[part, whole]);
        let one = arena.int(1, Type::F64);
        arena.apply(Op::Min, &[fraction, one])
    }

    fn float(&mut self, count: ExprId) -> ExprId {
        self.kernel.exprs.apply_as(Op::Cast, &[count], Type::F64)
    }

    fn combined(&mut self, op: Op, operands: Vec<ExprId>) -> ExprId {
        let arena = &mut self.kernel.exprs;
        let identity = arena.int((op == Op::Mul).into(), Type::F64);
        operands.into_iter().reduce(|all, operand| arena.apply(op, &[all, operand])).unwrap_or(identity)
    }
}
