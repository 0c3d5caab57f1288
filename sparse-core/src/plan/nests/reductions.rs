//! Fits a body to its loops: each reduction is placed, and each operand that is stored in another order is copied.

use super::density::Reader;
use super::placement::{self, Excuse, Obstacle, Placement};
use super::temporaries::{Reordering, Temporaries, built_format};
use super::{Nest, Product, Sink, ahead, dense, density, gathers};
use crate::budget::Bounded;
use crate::conditions;
use crate::expr::{Access, Grouping, Guarded, Node, Op, Presence, Reduction, Type};
use crate::format::LevelKind;
use crate::ids::{AccessId, ExprId, IndexId, ReductionId, TensorId};
use crate::kernel::{Assignee, Head, Kernel};
use crate::plan::order;
use crate::sparsity::Reason;
use crate::strategy::Strategy;
use std::collections::HashMap;

pub struct Placer<'a> {
    pub kernel: &'a mut Kernel,
    pub strategy: Strategy,
    pub temporaries: Temporaries,
    notes: &'a mut Vec<String>,
    /// The body of each nest around the present one.
    pub around: Vec<Guarded>,
    /// What each reduction has become, inside some loops.
    placed: HashMap<(ReductionId, Vec<IndexId>), Placed>,
    /// The conditions on which the ranges that were made dense are affordable. `None` where there is no fallback.
    assumed: Option<Vec<ExprId>>,
    /// The indices of the present action, if it writes every slot of a dense tensor.
    pub dense_output: Option<Vec<IndexId>>,
    /// Whether that action is repeated by a `for`, and so must not cost the whole range of any index.
    pub is_small_step: bool,
    /// Whether some `for` around it runs as one pass.
    pub is_in_one_pass: bool,
    /// The outermost `for` around it.
    pub repetition: Option<Repetition>,
}

/// What the copies that are made before a `for` depend on.
pub struct Repetition {
    /// The targets that it writes. A copy of one has only its pattern right.
    pub written: Vec<TensorId>,
    /// The conditions on which the copies that are dense in their first level are affordable. `None` if none may be.
    pub assumed: Option<Vec<ExprId>>,
}

#[derive(Clone, Copy)]
pub struct Placed {
    pub value: ExprId,
    pub non_empty: ExprId,
}

impl<'a> Placer<'a> {
    pub fn new(kernel: &'a mut Kernel, strategy: Strategy, notes: &'a mut Vec<String>) -> Self {
        let temporaries = Temporaries::default();
        Self {
            kernel,
            strategy,
            temporaries,
            notes,
            around: Vec::new(),
            placed: HashMap::new(),
            assumed: None,
            dense_output: None,
            is_small_step: false,
            is_in_one_pass: false,
            repetition: None,
        }
    }

    /// Starts on another action. Its operands may have changed since the last.
    pub fn begin(&mut self, head: &Head, is_small_step: bool) {
        let is_dense = head.tensor().is_some_and(|output| !self.kernel.tensors[output].format.is_sparse());
        self.dense_output =
            (is_dense && !is_small_step && matches!(head.assignee, Assignee::Place(_))).then(|| head.indices.clone());
        self.is_small_step = is_small_step;
        self.placed.clear();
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
            Node::Read(access) if self.is_written_by_steps(access) => e,
            Node::Read(access) | Node::Has(access) => {
                let reordered = self.reordered(access, loops).unwrap_or(access);
                let listed = gathers::listed(self, reordered, loops)?.unwrap_or(reordered);
                self.kernel.exprs.redirected(e, &mut |_, _| Some(listed))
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

    /// A copy of it would soon have stale values.
    pub fn is_written_by_steps(&self, access: AccessId) -> bool {
        self.repetition.as_ref().is_some_and(|it| it.written.contains(&self.kernel.exprs.access(access).tensor))
    }

    /// Another access to read instead, if these loops cannot read this one as it is stored.
    pub fn reordered(&mut self, access: AccessId, loops: &[IndexId]) -> Option<AccessId> {
        if self.kernel.exprs.access(access).condition.is_some() {
            let innermost = *self.kernel.exprs.access(access).indices().pick(loops).last()?;
            if (Reader { loops, around: &self.around }).needs_inverse(self.kernel, access, innermost) {
                let inverse = self.temporaries.inverse(self.kernel, access, innermost);
                let [condition, copy] = [access, inverse].map(|id| self.kernel.show_access(id));
                self.note(format!(
                    "the loops need the places where {condition} in another order, so those are listed in {copy}"
                ));
                return Some(inverse);
            }
            return Some(conditions::with_innermost(&mut self.kernel.exprs, access, innermost));
        }
        let dimensions = match self.repetition {
            // Copies are made before the loop, where a local tensor of its steps is not there yet.
            Some(_) if self.is_written_by_steps(access) && !self.kernel.tensor_of(access).is_target() => return None,
            Some(_) => order::reordering_for_steps(self.kernel, access, loops)?,
            None => order::reordering(self.kernel, access, loops)?,
        };
        let is_counted = self.may_count(access, dimensions[0], loops);
        let source = self.kernel.exprs.access(access).tensor;
        let copy = self.temporaries.copy(self.kernel, access, Reordering { source, dimensions, is_counted });
        self.note(format!(
            "{} is not stored in the order of the loops over {}, so it is copied to {}",
            self.kernel.show_access(access),
            self.kernel.names(loops),
            self.kernel.show_access(copy)
        ));
        Some(copy)
    }

    /// Whether a copy of a matrix may have a dense level for this dimension, and so be made by counting. That of `b` in
    /// `a[[i, j]] + b[[j, i]]` may, as `a` has such a level too.
    fn may_count(&mut self, access: AccessId, dimension: usize, loops: &[IndexId]) -> bool {
        let transposes = self.kernel.format_of(access).transposes_into(&built_format(LevelKind::Dense, 2));
        let subscript = &self.kernel.exprs.access(access).subscripts[dimension];
        if let (true, Some(Repetition { assumed, .. })) = (subscript.is_shift(), &mut self.repetition) {
            let assumed = assumed.as_mut().filter(|_| transposes);
            return assumed
                .map(|assumed| assumed.push(density::has_entries_for(self.kernel, access, dimension)))
                .is_some();
        }
        let Some(index) = self.kernel.spanning(subscript) else { return false };
        let guard = self.kernel.exprs.has(access);
        self.strategy.steps_in_turn
            // A padded subscript need not be as long as its dimension.
            && self.kernel.indices[index].dimensions.contains(&(self.kernel.exprs.access(access).tensor, dimension))
            && transposes
            && Reader { loops, around: &self.around }.needs_no_guide(self.kernel, index)
            && match self.repetition {
                // It is made before the loop, whichever way the action goes.
                Some(_) => density::is_surely_affordable(self.kernel, index, &[access]),
                None => self.affords(index, guard),
            }
    }

    /// A reduction is hoisted out of the innermost loops that it does not depend on, and placed in those that remain.
    /// The same one inside the same loops is placed once, so that its value and whether it is empty share their loops.
    fn place(&mut self, id: ReductionId, loops: &[IndexId]) -> Bounded<Placed> {
        let needed = self.kernel.exprs.outer_indices(id);
        let loops = &loops[..loops.iter().rposition(|&index| needed.has(index)).map_or(0, |last| last + 1)];
        let placement = placement::place(self.kernel, id, loops, &self.around);
        let id = match (&placement, self.around.first()) {
            (Placement::Scattered(obstacle), Some(reader)) if *obstacle != Obstacle::Repeated => {
                placement::filtered(&mut self.kernel.exprs, id, reader.guard)
            }
            _ => id,
        };
        if let Some(&known) = self.placed.get(&(id, loops.to_vec())) {
            return Ok(known);
        }
        let placed = match placement {
            Placement::Inner(excuse) => self.inner(id, loops, excuse)?,
            Placement::Scattered(obstacle) => ahead::place(self, id, loops, obstacle)?,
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
        let untested = dense::untested(arena, &reduction);
        Ok(untested.unwrap_or_else(|| Placed {
            value: arena.reduced(reduction.clone()),
            non_empty: arena.non_empty(reduction),
        }))
    }

    /// Declares a dense temporary.
    pub fn dense_temporary(&mut self, slots: &[IndexId], ty: Type, presence: Presence) -> AccessId {
        let name = format!("w{}", self.kernel.tensors.count());
        let tensor = self.kernel.add_temporary(name, LevelKind::Dense, slots.len(), ty);
        self.kernel.exprs.add_access(Access::plain(tensor, slots, presence, ty))
    }

    /// Whether a temporary may be dense along `index`, if it is filled where `guard` holds.
    pub fn affords(&mut self, index: IndexId, guard: ExprId) -> bool {
        if self.is_small_step {
            return false;
        }
        if density::is_surely_affordable(self.kernel, index, &self.kernel.exprs.sparse_accesses_under(&[guard])) {
            return true;
        }
        let Some(assumed) = &mut self.assumed else { return false };
        density::is_affordable(self.kernel, index, guard).map(|condition| assumed.push(condition)).is_some()
    }

    /// Has `place` give the action's result. If that assumed a range to be affordable, it gives another way without.
    pub fn with_fallback(&mut self, place: impl Fn(&mut Self) -> Bounded<Product>) -> Bounded<Product> {
        let placed_before = self.placed.clone();
        self.assumed = Some(Vec::new());
        let then = place(self)?;
        let when = self.kernel.exprs.and_all(self.assumed.take().into_iter().flatten());
        if self.kernel.exprs.is_true(when) {
            return Ok(then);
        }
        self.note(format!("unless `{}`, sparse temporaries serve instead of dense ones", self.kernel.show(when)));
        self.placed = placed_before;
        Ok(Product::Either { when, reason: Reason::EntriesEnough, then: then.into(), otherwise: place(self)?.into() })
    }

    /// The reduction in double precision, if it is a sum that needs that to be scattered.
    pub fn in_doubles(&mut self, reduction: &Reduction) -> Option<Reduction> {
        // Where steps run at once, the terms of a slot are sorted together and added as a tree.
        let adds_one_by_one = self.strategy.steps_in_turn && reduction.monoid.adds_freely();
        let arena = &mut self.kernel.exprs;
        let single = arena.ty(reduction.term);
        (adds_one_by_one && single.double() != single).then(|| Reduction {
            term: arena.converted(reduction.term, Op::ToDouble, single.double()),
            monoid: arena.monoid(Op::Add, single.double(), Grouping::Free),
            ..reduction.clone()
        })
    }

    pub fn how_often(&self, outer: &[IndexId]) -> String {
        if outer.is_empty() { "once".to_owned() } else { format!("once for each {}", self.kernel.names(outer)) }
    }
}
