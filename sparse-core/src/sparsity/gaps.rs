//! Turns reductions into reductions that visit only stored entries.
//!
//! A reduction covers its whole range, so the gaps count too. Where they hold the identity they
//! are skipped. Where they all hold one value they are counted, and reduced in one step. Only gaps
//! that vary with the reduced index are visited.

use super::absent::{self, narrowed};
use super::cliffs::Plane;
use super::presence::{Analysis, Entry, everywhere, sparse_if_zero};
use crate::expr::{Grouping, Kinds, Monoid, MonoidKind, Node, Op, Reduction, Type};
use crate::format::Container;
use crate::ids::{AccessId, ExprId, IndexId, IndexSet, TermId};
use crate::plan::order;
use crate::syntax::{ReduceKind, ReduceTerm, TermKind};

#[derive(Clone, Copy)]
pub struct Reduced {
    pub value: ExprId,
    /// Whether there was any term.
    pub non_empty: ExprId,
}

impl Analysis<'_> {
    /// Turns a written reduction into loops over stored entries, and says where its result is present and stored.
    ///
    /// A sum is present where some term is, so `sum(|j| a[[i, j]])` stores nothing for an empty row. Another numeric
    /// reduction is stored where some term is, or where its value is not zero. A reduction of `Option`s has a value
    /// everywhere, and records in `non_empty` whether that is `Some`.
    pub(super) fn reduce(&mut self, id: TermId, written: &ReduceTerm) -> Entry {
        let term = self.entries[written.body.value];
        let ty = self.terms.terms[id].ty;
        let some = written.body.some.map(|some| self.entries[some].value);
        let written = &self.in_cheapest_order(id, written, &Vec::from_iter(some.into_iter().chain([term.value])));
        let indices = &written.indices[..];
        let conditional = written.conditional;
        let always = self.kernel.exprs.truth(true);
        let is_sum = matches!(written.kind, ReduceKind::Op(Op::Add) | ReduceKind::Count);
        // A term that is not stored is zero, which a sum can do without.
        let guard = some.unwrap_or(if is_sum { term.stored } else { always });
        let reduced = match written.kind {
            ReduceKind::Op(op @ (Op::Add | Op::Mul)) => {
                let grouping = match self.grouping(id) {
                    Grouping::Sequential(_) if op == Op::Add && self.has_one_shape(indices, guard, term.value) => {
                        Grouping::Fixed
                    }
                    other => other,
                };
                self.arithmetic(op, grouping, written, guard, term.value)
            }
            ReduceKind::Op(op) => {
                let grouping = if self.grouping(id) == Grouping::Free { Grouping::Free } else { Grouping::Fixed };
                self.arithmetic(op, grouping, written, guard, term.value)
            }
            ReduceKind::Count => {
                let one = self.kernel.exprs.apply_as(Op::Cast, &[term.value], Type::Usize);
                self.arithmetic(Op::Add, Grouping::Free, written, guard, one)
            }
            ReduceKind::Custom { identity, step } => {
                let identity = self.entries[identity].value;
                let step = self.entries[step].value;
                let monoid = Monoid { kind: MonoidKind::Other, identity, step, grouping: self.grouping(id) };
                self.close(
                    Reduction { indices: indices.to_vec(), guard, term: term.value, monoid, conditional },
                    some.is_none(),
                )
            }
            ReduceKind::Place(op) => self.place(op, written, guard, term.value),
            ReduceKind::Any | ReduceKind::All => {
                let is_all = matches!(written.kind, ReduceKind::All);
                let deciding = if is_all { self.kernel.exprs.not(term.value) } else { term.stored };
                let deciding = self.kernel.exprs.and(guard, deciding);
                let decided = self.any(indices, deciding, conditional);
                let value = if is_all { self.kernel.exprs.not(decided) } else { decided };
                Reduced { value, non_empty: some.map_or(always, |some| self.any(indices, some, conditional)) }
            }
        };
        if some.is_some() {
            self.non_empty.insert(id, reduced.non_empty);
            return everywhere(&mut self.kernel.exprs, reduced.value);
        }
        if written.ignores_extent {
            let arena = &mut self.kernel.exprs;
            let [present, stored] = [term.present, term.stored].map(|e| arena.settled(e));
            if !arena.free(present).with(arena.free(stored)).meets(IndexSet::of(indices)) {
                return Entry { value: reduced.value, present, stored };
            }
        }
        if is_sum {
            let same = term.present == term.stored;
            let present = if same { reduced.non_empty } else { self.any(indices, term.present, conditional) };
            return Entry { value: reduced.value, present, stored: reduced.non_empty };
        }
        if ty == Type::Bool {
            return sparse_if_zero(&mut self.kernel.exprs, reduced.value);
        }
        let mut value = reduced.value;
        if matches!(written.kind, ReduceKind::Op(Op::Mul)) && ty.may_be(Kinds::INEXACT) {
            let missing = self.kernel.exprs.not(term.present);
            let cancelled = self.any(indices, missing, conditional);
            let zero = self.kernel.exprs.zero(ty);
            value = self.kernel.exprs.choose(cancelled, zero, value);
        }
        let reached = self.any(indices, term.stored, conditional);
        let nonzero = self.kernel.exprs.is_nonzero(value);
        let stored = self.kernel.exprs.or(reached, nonzero);
        Entry { value, present: stored, stored }
    }

    /// Every copy of a sequential reduction takes its indices in one order. That should be the best for its body, which the
    /// written one need not be.
    fn in_cheapest_order(&self, id: TermId, written: &ReduceTerm, body: &[ExprId]) -> ReduceTerm {
        let Grouping::Sequential(_) = self.grouping(id) else { return written.clone() };
        let used = body.iter().fold(IndexSet::EMPTY, |all, &e| all.with(self.kernel.exprs.free(e)));
        let outer = Vec::from_iter(used.without(IndexSet::of(&written.indices)).iter());
        ReduceTerm { indices: order::choose(self.kernel, &outer, &written.indices, &[], body), ..written.clone() }
    }

    /// For a reduction that rounds if its terms are floats.
    fn grouping(&self, written: TermId) -> Grouping {
        let known =
            if let TermKind::Reduce(reduction) = &self.terms.terms[written].kind { reduction.family } else { None };
        if !self.terms.terms[written].ty.may_be(Kinds::INEXACT) {
            Grouping::Free
        } else if self.kernel.options.strict {
            Grouping::Strict
        } else if let Some(family) = known.or_else(|| self.surroundings.repeated.get(&written).copied()) {
            Grouping::Sequential(family)
        } else {
            Grouping::Free
        }
    }

    /// Whether every plan gives a sum the same loop. One along a dense range, or along the rows of one matrix as they
    /// are stored, is never scattered or merged.
    fn has_one_shape(&mut self, indices: &[IndexId], guard: ExprId, term: ExprId) -> bool {
        let &[index] = indices else { return false };
        let arena = &self.kernel.exprs;
        let is_costly = |e: ExprId| {
            let is_loop = matches!(arena.node(e), Node::Reduce(_) | Node::NonEmpty(_) | Node::Repeat { .. });
            arena.facts(e).effects || (is_loop && arena.free(e).has(index))
        };
        let varying = arena.nodes_under(&[guard, term], &|e| arena.free(e).has(index));
        let is_along_rows = |access: AccessId| {
            let format = self.kernel.format_of(access);
            let levels = self.kernel.level_indices(access).unwrap_or_default();
            format.rank() <= 2
                && format.is_packed()
                && format.levels[format.rank() - 1].is_iterated()
                && levels.iter().position(|&other| other == index) == Some(format.rank() - 1)
        };
        let is_simple = match arena.sparse_accesses_under(&[guard, term])[..] {
            [] => true,
            [only] => is_along_rows(only),
            _ => false,
        };
        if !self.surroundings.strategy.steps_in_turn || !is_simple || varying.into_iter().any(is_costly) {
            return false;
        }
        // A condition on the gaps could be known where one copy stands, and not where another does.
        let in_gaps = absent::along(&mut self.kernel.exprs, guard, index.into()).absent;
        self.kernel.exprs.known(in_gaps).is_some() || self.kernel.exprs.sparse_accesses_under(&[guard, term]).is_empty()
    }

    /// A sum, product, minimum or maximum. Sums and products run in the type's accumulator, such as `f32` for `f16`,
    /// and round back once at the end.
    fn arithmetic(&mut self, op: Op, grouping: Grouping, written: &ReduceTerm, guard: ExprId, term: ExprId) -> Reduced {
        let ty = self.kernel.exprs.ty(term);
        let wide = if matches!(op, Op::Add | Op::Mul) { ty.accumulator() } else { ty };
        // Such a sum has no blocks, and may be scattered. A device need not have doubles.
        let needs_doubles =
            op == Op::Add && matches!(grouping, Grouping::Sequential(_)) && self.surroundings.strategy.has_doubles;
        let running = if needs_doubles { wide.double() } else { wide };
        let arena = &mut self.kernel.exprs;
        let term = arena.apply_as(Op::Widen, &[term], wide);
        let reduction = Reduction {
            indices: written.indices.clone(),
            guard,
            term: arena.apply_as(Op::ToDouble, &[term], running),
            monoid: arena.monoid(op, running, grouping),
            conditional: written.conditional,
        };
        let reduced = self.close(reduction, written.body.some.is_none());
        let value = self.kernel.exprs.apply_as(Op::FromDouble, &[reduced.value], wide);
        Reduced { value: self.kernel.exprs.apply_as(Op::Narrow, &[value], ty), ..reduced }
    }

    /// Whether `guard` holds anywhere.
    pub(super) fn any(&mut self, indices: &[IndexId], guard: ExprId, conditional: bool) -> ExprId {
        let monoid = self.kernel.exprs.deciding();
        let term = self.kernel.exprs.truth(true);
        self.close(Reduction { indices: indices.to_vec(), guard, term, monoid, conditional }, false).non_empty
    }

    /// Makes a reduction skip its gaps, one index at a time. With sparse `a`, the gaps along `j`:
    ///
    /// - are skipped if the guard is false there, as in `max(|j| a.get(j))`, or the term is the identity;
    /// - are counted if they hold one value, as in `max(|j| a[j])`, where any gap adds a zero;
    /// - are visited if their value varies, as in `max(|j| a[j] + x[j])` with dense `x`, unless the extremes of the
    ///   operands may show that they never count.
    ///
    /// If `is_plain`, nothing asks whether there was a term, so one that equals the identity may be skipped.
    pub(super) fn close(&mut self, written: Reduction, is_plain: bool) -> Reduced {
        let mut reduction = written.clone();
        let mut visited = Vec::new();
        let mut uniform = None;
        let mut cliff = None;
        let mut broadcast = None;
        let is_strict = reduction.monoid.grouping == Grouping::Strict;
        if is_plain {
            reduction.guard = self.without_fills(&reduction);
        }
        for index in self.in_storage_order(&reduction) {
            let arena = &mut self.kernel.exprs;
            let guard = absent::along(arena, reduction.guard, index.into());
            let term = absent::along(arena, reduction.term, index.into());
            let either = arena.or(guard.differs, term.differs);
            let differs = if arena.is_zero(guard.absent) { guard.differs } else { either };
            broadcast = broadcast.or_else(|| self.broadcast_plane(&reduction, index, differs));
            let arena = &mut self.kernel.exprs;
            if arena.is_zero(guard.absent) {
                reduction.guard = narrowed(arena, reduction.guard, guard.differs, index.into());
            } else if is_plain && term.absent == reduction.monoid.identity {
                reduction.guard = arena.and(term.differs, reduction.guard);
            } else if !arena.free(guard.absent).with(arena.free(term.absent)).has(index) && !is_strict {
                // A product is in a gap wherever any factor is, even one that lacks the index. Loops further out then
                // see that the count of its entries is as sparse as that factor.
                let differs = match *arena.node(reduction.term) {
                    Node::If([present, _, gap]) if gap == term.absent && arena.is_true(reduction.guard) => {
                        let parts = arena.parts(Op::And, present).into_iter();
                        let factors = Vec::from_iter(parts.filter(|&part| matches!(arena.node(part), Node::Has(_))));
                        arena.and_all([either].into_iter().chain(factors))
                    }
                    _ => either,
                };
                if !self.is_short(&reduction, index) {
                    uniform = Some((index, differs, guard.absent, term.absent));
                }
            } else if !arena.is_zero(either) || !self.kernel.has_dense_range(index) {
                let plane = self.sparse_plane(&reduction, index);
                let is_judged = plane.is_some()
                    && (self.assume_no_term(guard.absent)
                        || is_plain && self.assume_identity(term.absent, reduction.monoid));
                if is_judged {
                    reduction.guard = self.kernel.exprs.and(either, reduction.guard);
                } else {
                    cliff = cliff.or(plane);
                    visited.push(index);
                }
            }
        }
        // Rows that are counted are not visited.
        let broadcast = broadcast.filter(|plane| uniform.is_none() || !reduction.indices.contains(&plane.row));
        let cliff = cliff.filter(|_| uniform.is_none());
        if let Some(plane) = cliff.or(broadcast)
            && is_plain
            && let Some(split) = self.close_by_summands(&written, plane)
        {
            return split;
        }
        if let (None, Some(plane)) = (cliff, broadcast) {
            self.warn_of_broadcast(plane);
        }
        if let Some((index, differs, gap_guard, gap)) = uniform {
            let rest = Vec::from_iter(reduction.indices.iter().copied().filter(|&other| other != index));
            let inner =
                self.with_gaps(Reduction { indices: vec![index], ..reduction.clone() }, differs, gap_guard, gap);
            if rest.is_empty() {
                return inner;
            }
            let term = if reduction.monoid.kind == MonoidKind::Any { reduction.term } else { inner.value };
            return self.close(Reduction { indices: rest, guard: inner.non_empty, term, ..reduction }, is_plain);
        }
        if !visited.is_empty() {
            let why = if is_strict { "`strict` takes them one by one" } else { "their value varies" };
            self.note(format!("the gaps along {} are visited, because {why}", self.kernel.names(&visited)));
            if let Some(Plane { row, column }) = cliff {
                self.warn_of_gaps(&[row, column], &format!("the places where nothing is stored count too, and {why}"));
            }
        }
        let arena = &mut self.kernel.exprs;
        Reduced { value: arena.reduced(reduction.clone()), non_empty: arena.non_empty(reduction) }
    }

    /// The guard, given that a gap in any one `Filled` operand may make the term the identity, as an infinite fill does
    /// in `min(|j, k| a[[i, j]] + a[[j, k]] + d[k])`.
    fn without_fills(&mut self, reduction: &Reduction) -> ExprId {
        let mut guard = reduction.guard;
        for access in self.kernel.exprs.sparse_accesses_under(&[reduction.term]) {
            let arena = &mut self.kernel.exprs;
            let has = arena.has(access);
            let is_own = arena.nodes_outside_reductions(&[reduction.term]).contains(&has);
            let gap = arena.without(reduction.term, &|other, _| other == access);
            let varies = arena.free(gap).meets(IndexSet::of(&reduction.indices));
            let is_extreme = matches!(reduction.monoid.kind, MonoidKind::Op(Op::Min | Op::Max));
            let is_filled = self.kernel.format_of(access).container == Container::Filled;
            if is_own && varies && is_extreme && is_filled && self.assume_identity(gap, reduction.monoid) {
                guard = self.kernel.exprs.and(has, guard);
            }
        }
        guard
    }

    /// A reduction over one index whose term is `gap`, if `gap_guard` holds, wherever `differs` is false.
    fn with_gaps(&mut self, reduction: Reduction, differs: ExprId, gap_guard: ExprId, gap: ExprId) -> Reduced {
        let index = reduction.indices[0];
        let monoid = reduction.monoid;
        if !self.kernel.exprs.is_zero(differs) {
            self.note(format!(
                "the gaps along {} hold one value, so they are counted, not visited",
                self.kernel.names(&[index])
            ));
        }
        let arena = &mut self.kernel.exprs;
        let one = arena.int(1, Type::Usize);
        let counting = arena.monoid(Op::Add, Type::Usize, Grouping::Free);
        let entries = arena.reduced(Reduction { guard: differs, term: one, monoid: counting, ..reduction.clone() });
        let extent = arena.extent(index);
        let gaps = arena.apply(Op::Sub, &[extent, entries]);
        let has_gaps = arena.is_nonzero(gaps);
        // The gaps' guard and value must not be evaluated if there is no gap.
        let counts = match arena.facts(gap_guard).effects {
            true => arena.and(has_gaps, gap_guard),
            false => arena.and(gap_guard, has_gaps),
        };
        let all_gaps = match monoid.kind {
            MonoidKind::Op(Op::Add) if !arena.ty(gap).may_be_own() => {
                let times = arena.apply_as(Op::Cast, &[gaps], arena.ty(gap));
                arena.apply(Op::Mul, &[gap, times])
            }
            MonoidKind::Op(Op::Min | Op::Max) | MonoidKind::Any => gap,
            _ => arena.repeat(monoid, gap, gaps),
        };
        let stored = Reduction { guard: arena.and(differs, reduction.guard), ..reduction };
        let value = arena.reduced(stored.clone());
        let found = arena.non_empty(stored);
        let whole = if gap == monoid.identity { value } else { arena.step(monoid, value, all_gaps) };
        Reduced { value: arena.choose(counts, whole, value), non_empty: arena.or(found, counts) }
    }

    /// `argmin` and `argmax`: the first index at which the term equals its extreme.
    fn place(&mut self, op: Op, written: &ReduceTerm, guard: ExprId, term: ExprId) -> Reduced {
        let index = written.indices[0];
        let conditional = written.conditional;
        let twin = self.kernel.twin(index);
        let [twin_guard, twin_term] = [guard, term].map(|e| self.kernel.exprs.renamed(e, index, twin));
        let over_twin = ReduceTerm { indices: vec![twin], ..written.clone() };
        // The extreme has to be one of the terms, to the last bit.
        let best = self.arithmetic(op, Grouping::Fixed, &over_twin, twin_guard, twin_term);

        let arena = &mut self.kernel.exprs;
        let is_best = arena.apply(Op::Eq, &[term, best.value]);
        let wins = arena.and(guard, is_best);
        let gaps = absent::along(arena, wins, index.into());
        let here = arena.index(index);
        let least = arena.monoid(Op::Min, Type::Usize, Grouping::Free);
        let mut reduction = Reduction { indices: vec![index], guard: wins, term: here, monoid: least, conditional };
        let mut first_gap = least.identity;
        if !arena.free(gaps.absent).has(index) {
            reduction.guard = arena.and(gaps.differs, wins);
            // Entries come in order, so a counter that follows them stops at the first gap.
            let [next, entry] = arena.arguments(Type::Usize);
            let one = arena.int(1, Type::Usize);
            let follows = arena.apply(Op::Eq, &[next, entry]);
            let after = arena.apply(Op::Add, &[next, one]);
            let identity = arena.zero(Type::Usize);
            let step = arena.choose(follows, after, next);
            let monoid = Monoid { kind: MonoidKind::FirstGap, identity, step, grouping: Grouping::Strict };
            let gap = arena.reduced(Reduction { guard: gaps.differs, monoid, ..reduction.clone() });
            let extent = arena.extent(index);
            let exists = arena.apply(Op::Lt, &[gap, extent]);
            let counts = arena.and(exists, gaps.absent);
            first_gap = arena.choose(counts, gap, first_gap);
        }
        let first_entry = arena.reduced(reduction);
        let first = arena.apply(Op::Min, &[first_entry, first_gap]);
        let extent = arena.extent(index);
        let exists = arena.apply(Op::Lt, &[first, extent]);
        Reduced { value: arena.gate(exists, first), non_empty: best.non_empty }
    }

    /// The reduction's indices, with those that sparse operands store deepest last.
    fn in_storage_order(&self, reduction: &Reduction) -> Vec<IndexId> {
        let accesses = self.kernel.exprs.sparse_accesses_under(&[reduction.guard, reduction.term]);
        let mut indices = reduction.indices.clone();
        indices.sort_by_key(|index| accesses.iter().find_map(|&access| self.kernel.first_level(access, *index)));
        indices
    }

    /// Whether walking all of `index` costs no more than reading an operand's dense top level once.
    fn is_short(&self, reduction: &Reduction, index: IndexId) -> bool {
        let arena = &self.kernel.exprs;
        let is_top = |&access: &_| {
            let tensor = self.kernel.tensor_of(access);
            tensor.is_named()
                && !tensor.format.levels[0].is_iterated()
                && self.kernel.level_subscripts(access)[0].whole() == Some(index)
        };
        reduction.indices == [index]
            && IndexSet::from(index).covers(arena.free(reduction.guard).with(arena.free(reduction.term)))
            && arena.sparse_accesses_under(&[reduction.guard, reduction.term]).iter().any(is_top)
    }

    pub(super) fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}
