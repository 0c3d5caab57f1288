//! Fits a body to its loops: each reduction is placed, and each operand that is stored in another order is copied.

use super::placement::{self, Excuse, Obstacle, Placement};
use super::temporaries::Temporaries;
use super::{Nest, Sink};
use crate::budget::Bounded;
use crate::expr::{Access, Grouping, Guarded, MonoidKind, Node, Op, Presence, Reduction};
use crate::format::LevelKind;
use crate::ids::{AccessId, ExprId, IndexId, IndexSet, ReductionId};
use crate::kernel::Kernel;
use crate::plan::order;
use crate::strategy::Strategy;
use std::collections::HashMap;

pub struct Placer<'a> {
    pub kernel: &'a mut Kernel,
    pub strategy: Strategy,
    pub temporaries: Temporaries,
    notes: &'a mut Vec<String>,
    /// The body of each nest around the present one.
    around: Vec<Guarded>,
    /// What each reduction has become, inside some loops.
    placed: HashMap<(ReductionId, Vec<IndexId>), Placed>,
}

#[derive(Clone, Copy)]
struct Placed {
    value: ExprId,
    non_empty: ExprId,
}

impl<'a> Placer<'a> {
    pub fn new(kernel: &'a mut Kernel, strategy: Strategy, notes: &'a mut Vec<String>) -> Self {
        let temporaries = Temporaries::default();
        Self { kernel, strategy, temporaries, notes, around: Vec::new(), placed: HashMap::new() }
    }

    pub fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// A nest that is inside no other.
    pub fn nest(&mut self, loops: Vec<IndexId>, body: Guarded, sink: Sink) -> Bounded<Nest> {
        Ok(Nest { body: self.fit(&loops, body)?, loops, sink })
    }

    /// `loops` are all those around the body, outermost first.
    pub fn fit(&mut self, loops: &[IndexId], body: Guarded) -> Bounded<Guarded> {
        let mut done = HashMap::new();
        self.around.push(body);
        let guard = self.fit_node(body.guard, loops, &mut done)?;
        let value = self.fit_node(body.value, loops, &mut done)?;
        self.around.pop();
        Ok(Guarded { guard, value })
    }

    fn fit_node(&mut self, e: ExprId, loops: &[IndexId], done: &mut HashMap<ExprId, ExprId>) -> Bounded<ExprId> {
        if let Some(&known) = done.get(&e) {
            return Ok(known);
        }
        self.kernel.exprs.budget.check()?;
        let fitted = match *self.kernel.exprs.node(e) {
            Node::Reduce(id) => self.place(id, loops)?.value,
            Node::NonEmpty(id) => self.place(id, loops)?.non_empty,
            Node::Read(access) | Node::Has(access) => {
                let reordered = self.reordered(access, loops);
                self.kernel.exprs.redirected(e, &mut |_, _| reordered)
            }
            _ => {
                let children = self.kernel.exprs.children(e).into_iter().map(|child| self.fit_node(child, loops, done));
                let children = children.collect::<Bounded<Vec<_>>>()?;
                self.kernel.exprs.with_children(e, &children)
            }
        };
        done.insert(e, fitted);
        Ok(fitted)
    }

    /// Another access to read instead, if these loops cannot read this one as it is stored.
    fn reordered(&mut self, access: AccessId, loops: &[IndexId]) -> Option<AccessId> {
        let dimensions = order::reordering(self.kernel, access, loops)?;
        if self.kernel.format_of(access).is_symmetric() {
            let mut mirrored = self.kernel.exprs.access(access).clone();
            mirrored.subscripts.reverse();
            return Some(self.kernel.exprs.add_access(mirrored));
        }
        let copy = self.temporaries.copy(self.kernel, access, dimensions);
        self.note(format!(
            "{} is not stored in the order of the loops over {}, so it is copied to {}",
            self.kernel.show_access(access),
            self.kernel.names(loops),
            self.kernel.show_access(copy)
        ));
        Some(copy)
    }

    /// A reduction is hoisted out of the innermost loops that it does not depend on, and placed in those that remain.
    /// The same one inside the same loops is placed once, so that its value and whether it is empty share their loops.
    fn place(&mut self, id: ReductionId, loops: &[IndexId]) -> Bounded<Placed> {
        let needed = placement::outer_indices(&self.kernel.exprs, id);
        let loops = &loops[..loops.iter().rposition(|&index| needed.has(index)).map_or(0, |last| last + 1)];
        if let Some(&known) = self.placed.get(&(id, loops.to_vec())) {
            return Ok(known);
        }
        let placed = match placement::place(self.kernel, id, loops, &self.around) {
            Placement::Inner(excuse) => self.inner(id, loops, excuse)?,
            Placement::Scattered(obstacle) => self.scatter(id, loops, obstacle)?,
        };
        self.placed.insert((id, loops.to_vec()), placed);
        Ok(placed)
    }

    fn inner(&mut self, id: ReductionId, outer: &[IndexId], excuse: Option<Excuse>) -> Bounded<Placed> {
        let reduction = self.kernel.exprs.reduction(id).clone();
        let indices = order::for_reduction(self.kernel, outer, &[], &reduction, &[]);
        let why = match excuse {
            None => "",
            Some(Excuse::Masked) => ", only where its mask is stored",
            Some(Excuse::Lazy) => ", since it may fail or call, and so must wait for its branch",
            Some(Excuse::Wide) => ", since it has terms all along those",
        };
        self.note(format!("the reduction over {} runs {}{why}", self.kernel.names(&indices), self.how_often(outer)));
        let body = self.fit(&[outer, &indices].concat(), reduction.body())?;
        let reduction = Reduction { indices, guard: body.guard, term: body.value, ..reduction };
        let arena = &mut self.kernel.exprs;
        Ok(Placed { value: arena.reduced(reduction.clone()), non_empty: arena.non_empty(reduction) })
    }

    /// Computes a reduction ahead, for all values of those of its indices whose loops do not stay outside it.
    fn scatter(&mut self, id: ReductionId, loops: &[IndexId], obstacle: Obstacle) -> Bounded<Placed> {
        let written = self.kernel.exprs.reduction(id).clone();
        let (outer, inner) = loops.split_at(placement::loops_outside(self.kernel, id, loops));
        let slots = placement::outer_indices(&self.kernel.exprs, id).pick(inner);
        // If its only trouble was to be repeated, it stays an inner reduction of loops that store it once for each slot.
        let is_tabulated = obstacle == Obstacle::Repeated
            && (slots.len() > 1 || placement::obstacle(self.kernel, id, &[outer, &slots].concat()).is_none());
        // A dense workspace costs no more than a dense output of the same shape.
        let has_dense_output = self.kernel.output.is_some_and(|output| !self.kernel.tensors[output].format.is_sparse());
        let is_dense = !is_tabulated && has_dense_output && outer.is_empty() && slots == self.kernel.output_indices;

        let result_type = self.kernel.exprs.ty(written.monoid.identity);
        let reduction = if is_tabulated { written } else { self.in_doubles(&written).unwrap_or(written) };
        let monoid = reduction.monoid;
        let access = self.workspace(&reduction, outer, &slots, is_dense);
        let nest = if is_tabulated {
            let arena = &mut self.kernel.exprs;
            let value = if monoid.kind == MonoidKind::Any { reduction.term } else { arena.reduced(reduction.clone()) };
            let body = Guarded { guard: arena.non_empty(reduction.clone()), value };
            Nest { loops: slots.clone(), body, sink: Sink::Collect { access, monoid: None } }
        } else {
            let sink = match is_dense {
                true => Sink::Scatter { access, monoid },
                false => Sink::Collect { access, monoid: Some(monoid) },
            };
            let loops = order::for_reduction(self.kernel, outer, &slots, &reduction, &[]);
            Nest { loops, body: reduction.body(), sink }
        };
        let why = match obstacle {
            Obstacle::Repeated => "it would otherwise be repeated by loops that it does not depend on".to_owned(),
            Obstacle::Join => format!("most values of {} may have no term", self.kernel.names(loops)),
            Obstacle::AgainstOrder => {
                format!("an operand stores {} beneath an index of the reduction", self.kernel.names(&slots))
            }
        };
        self.note(format!(
            "the reduction over {} fills the workspace {} {}, in loops over {}, because {why}",
            self.kernel.names(&reduction.indices),
            self.kernel.show_access(access),
            self.how_often(outer),
            self.kernel.names(&nest.loops)
        ));

        // What masks the reader does not mask the loops that fill the workspace.
        let around = std::mem::take(&mut self.around);
        let body = self.fit(&[outer, &nest.loops].concat(), nest.body)?;
        self.around = around;
        let arena = &mut self.kernel.exprs;
        self.temporaries.producers.insert(arena.access(access).tensor, Nest { body, ..nest });
        let non_empty = arena.has(access);
        let mut value = arena.read(access);
        if !is_dense && !arena.is_zero(monoid.identity) {
            value = arena.choose(non_empty, value, monoid.identity);
        }
        Ok(Placed { value: arena.apply_as(Op::FromDouble, &[value], result_type), non_empty })
    }

    /// Declares a workspace for a reduction, which is filled afresh for each value of `outer`.
    pub fn workspace(
        &mut self,
        reduction: &Reduction,
        outer: &[IndexId],
        slots: &[IndexId],
        is_dense: bool,
    ) -> AccessId {
        let ty = self.kernel.exprs.ty(reduction.monoid.identity);
        let kind = if is_dense { LevelKind::Dense } else { LevelKind::Compressed };
        let presence = if is_dense { Presence::Flagged } else { Presence::Iterated };
        let tensor = self.kernel.add_temporary(format!("w{}", self.kernel.tensors.count()), kind, slots.len(), ty);
        let access = Access { context: IndexSet::of(outer), ..Access::plain(tensor, slots, presence, ty) };
        self.kernel.exprs.add_access(access)
    }

    /// The reduction in double precision, if it is a sum that needs that to be scattered.
    pub fn in_doubles(&mut self, reduction: &Reduction) -> Option<Reduction> {
        // Where steps run at once, the terms of a slot are sorted together and added as a tree.
        let adds_one_by_one = self.strategy.steps_in_turn && reduction.monoid.adds_freely();
        let arena = &mut self.kernel.exprs;
        let single = arena.ty(reduction.term);
        (adds_one_by_one && single.double() != single).then(|| Reduction {
            term: arena.apply_as(Op::ToDouble, &[reduction.term], single.double()),
            monoid: arena.monoid(Op::Add, single.double(), Grouping::Free),
            ..reduction.clone()
        })
    }

    fn how_often(&self, outer: &[IndexId]) -> String {
        if outer.is_empty() { "once".to_owned() } else { format!("once for each {}", self.kernel.names(outer)) }
    }
}
