//! Turns reductions into folds that visit only stored entries.
//!
//! A reduction covers its whole range, so the gaps count too. Where they hold the identity they
//! are skipped. Where they all hold one value they are counted, and folded in one step. Only gaps
//! that vary with the reduced index are visited.

use super::absent::{self, narrowed};
use super::presence::{Entry, Merger, everywhere, sparse_if_zero};
use crate::expr::{Combine, CombineKind, Fold, Grouping, Kinds, Node, Op, Type};
use crate::ids::{AccessId, ExprId, IndexId, IndexSet, TermId};
use crate::kernel::Target;
use crate::plan::order;
use crate::syntax::{Reduction, ReductionKind};

#[derive(Clone, Copy)]
struct Folded {
    value: ExprId,
    /// Whether there was any term.
    found: ExprId,
}

impl Merger<'_> {
    pub(super) fn reduce(&mut self, id: TermId, reduction: &Reduction) -> Entry {
        let (term, ty) = (self.entries[reduction.body.value], self.terms.terms[id].ty);
        let some = reduction.body.some.map(|some| self.entries[some].value);
        let reduction = &self.in_cheapest_order(id, reduction, &Vec::from_iter(some.into_iter().chain([term.value])));
        let (indices, conditional) = (&reduction.indices[..], reduction.conditional);
        let always = self.kernel.exprs.truth(true);
        let is_sum = matches!(reduction.kind, ReductionKind::Op(Op::Add) | ReductionKind::Count);
        // A term that is not stored is zero, which a sum can do without.
        let guard = some.unwrap_or(if is_sum { term.stored } else { always });
        let folded = match reduction.kind {
            ReductionKind::Op(op @ (Op::Add | Op::Mul)) => {
                let grouping = match self.grouping(id) {
                    Grouping::Sequential(_) if op == Op::Add && self.has_one_shape(indices, guard, term.value) => {
                        Grouping::Fixed
                    }
                    other => other,
                };
                self.arithmetic(op, grouping, reduction, guard, term.value)
            }
            ReductionKind::Op(op) => self.arithmetic(op, Grouping::Free, reduction, guard, term.value),
            ReductionKind::Count => {
                let one = self.kernel.exprs.apply_as(Op::Cast, &[term.value], Type::Usize);
                self.arithmetic(Op::Add, Grouping::Free, reduction, guard, one)
            }
            ReductionKind::Custom { identity, step } => {
                let (identity, step) = (self.entries[identity].value, self.entries[step].value);
                let combine = Combine { kind: CombineKind::Other, identity, step, grouping: self.grouping(id) };
                self.close(
                    Fold { indices: indices.to_vec(), guard, term: term.value, combine, conditional },
                    some.is_none(),
                )
            }
            ReductionKind::Place(op) => self.place(op, reduction, guard, term.value),
            ReductionKind::Any | ReductionKind::All => {
                let is_all = matches!(reduction.kind, ReductionKind::All);
                let deciding = if is_all { self.kernel.exprs.not(term.value) } else { term.stored };
                let deciding = self.kernel.exprs.and(guard, deciding);
                let decided = self.any(indices, deciding, conditional);
                let value = if is_all { self.kernel.exprs.not(decided) } else { decided };
                Folded { value, found: some.map_or(always, |some| self.any(indices, some, conditional)) }
            }
        };
        if some.is_some() {
            self.found.insert(id, folded.found);
            return everywhere(&mut self.kernel.exprs, folded.value);
        }
        if is_sum {
            let same = term.present == term.stored;
            let present = if same { folded.found } else { self.any(indices, term.present, conditional) };
            return Entry { value: folded.value, present, stored: folded.found };
        }
        if ty == Type::Bool {
            return sparse_if_zero(&mut self.kernel.exprs, folded.value);
        }
        let mut value = folded.value;
        if matches!(reduction.kind, ReductionKind::Op(Op::Mul)) && ty.may_be(Kinds::INEXACT) {
            let missing = self.kernel.exprs.not(term.present);
            let cancelled = self.any(indices, missing, conditional);
            let zero = self.kernel.exprs.zero(ty);
            value = self.kernel.exprs.choose(cancelled, zero, value);
        }
        let (reached, nonzero) = (self.any(indices, term.stored, conditional), self.kernel.exprs.is_nonzero(value));
        let stored = self.kernel.exprs.or(reached, nonzero);
        Entry { value, present: stored, stored }
    }

    /// Every copy of a sequential fold takes its indices in one order. That should be the best for its body, which the
    /// written one need not be.
    fn in_cheapest_order(&self, id: TermId, reduction: &Reduction, body: &[ExprId]) -> Reduction {
        let Grouping::Sequential(_) = self.grouping(id) else { return reduction.clone() };
        let used = body.iter().fold(IndexSet::EMPTY, |all, &e| all.with(self.kernel.exprs.free(e)));
        let outer = Vec::from_iter(used.without(IndexSet::of(&reduction.indices)).iter());
        Reduction { indices: order::choose(self.kernel, &outer, &reduction.indices, &[], body), ..reduction.clone() }
    }

    /// For a reduction that rounds if its terms are floats.
    fn grouping(&self, reduction: TermId) -> Grouping {
        if !self.terms.terms[reduction].ty.may_be(Kinds::INEXACT) {
            Grouping::Free
        } else if self.kernel.options.strict {
            Grouping::Strict
        } else if let Some(&family) = self.repeated.get(&reduction) {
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
            let is_loop = matches!(arena.node(e), Node::Fold(_) | Node::Found(_) | Node::Repeat { .. });
            arena.facts(e).effects || (is_loop && arena.free(e).has(index))
        };
        let varying = arena.nodes_under(&[guard, term], &|e| arena.free(e).has(index));
        let is_along_rows = |access: AccessId| {
            let format = self.kernel.format_of(access);
            let levels = self.kernel.level_indices(access).unwrap_or_default();
            format.rank() <= 2
                && format.is_packed()
                && format.levels[format.rank() - 1].is_iterated()
                && levels.iter().position(|&own| own == index) == Some(format.rank() - 1)
                && !self.kernel.is_diagonal(access)
        };
        let is_simple = match arena.sparse_accesses_under(&[guard, term])[..] {
            [] => true,
            [only] => is_along_rows(only),
            _ => false,
        };
        if self.kernel.target() == Target::Grid || !is_simple || varying.into_iter().any(is_costly) {
            return false;
        }
        // A condition on the gaps could be known where one copy stands, and not where another does.
        let in_gaps = absent::along(&mut self.kernel.exprs, guard, index.into()).absent;
        self.kernel.exprs.known(in_gaps).is_some() || self.kernel.exprs.sparse_accesses_under(&[guard, term]).is_empty()
    }

    fn arithmetic(&mut self, op: Op, grouping: Grouping, reduction: &Reduction, guard: ExprId, term: ExprId) -> Folded {
        let ty = self.kernel.exprs.ty(term);
        let wide = if matches!(op, Op::Add | Op::Mul) { ty.accumulator() } else { ty };
        // Such a sum has no blocks, and may be scattered. A device need not have doubles.
        let needs_doubles =
            op == Op::Add && matches!(grouping, Grouping::Sequential(_)) && self.kernel.target() == Target::Threads;
        let running = if needs_doubles { wide.double() } else { wide };
        let arena = &mut self.kernel.exprs;
        let term = arena.apply_as(Op::Widen, &[term], wide);
        let fold = Fold {
            indices: reduction.indices.clone(),
            guard,
            term: arena.apply_as(Op::ToDouble, &[term], running),
            combine: arena.combine(op, running, grouping),
            conditional: reduction.conditional,
        };
        let folded = self.close(fold, reduction.body.some.is_none());
        let value = self.kernel.exprs.apply_as(Op::FromDouble, &[folded.value], wide);
        Folded { value: self.kernel.exprs.apply_as(Op::Narrow, &[value], ty), ..folded }
    }

    /// Whether `guard` holds anywhere.
    pub(super) fn any(&mut self, indices: &[IndexId], guard: ExprId, conditional: bool) -> ExprId {
        let (combine, term) = (self.kernel.exprs.deciding(), self.kernel.exprs.truth(true));
        self.close(Fold { indices: indices.to_vec(), guard, term, combine, conditional }, false).found
    }

    /// If `is_plain`, nothing asks whether a term that equals the identity was there.
    fn close(&mut self, mut fold: Fold, is_plain: bool) -> Folded {
        let (mut visited, mut uniform) = (Vec::new(), None);
        let is_strict = fold.combine.grouping == Grouping::Strict;
        for index in self.in_storage_order(&fold) {
            let arena = &mut self.kernel.exprs;
            let (guard, term) =
                (absent::along(arena, fold.guard, index.into()), absent::along(arena, fold.term, index.into()));
            let either = arena.or(guard.differs, term.differs);
            if arena.is_zero(guard.absent) {
                fold.guard = narrowed(arena, fold.guard, guard.differs, index.into());
            } else if is_plain && term.absent == fold.combine.identity {
                fold.guard = arena.and(term.differs, fold.guard);
            } else if !arena.free(guard.absent).with(arena.free(term.absent)).has(index) && !is_strict {
                if !self.is_short(&fold, index) {
                    uniform = Some((index, either, guard.absent, term.absent));
                }
            } else if !arena.is_zero(either) || !self.kernel.has_dense_range(index) {
                visited.push(index);
            }
        }
        if let Some((index, differs, gap_guard, gap)) = uniform {
            let rest = Vec::from_iter(fold.indices.iter().copied().filter(|&other| other != index));
            let inner = self.with_gaps(Fold { indices: vec![index], ..fold.clone() }, differs, gap_guard, gap);
            if rest.is_empty() {
                return inner;
            }
            let term = if fold.combine.kind == CombineKind::Any { fold.term } else { inner.value };
            return self.close(Fold { indices: rest, guard: inner.found, term, ..fold }, is_plain);
        }
        if !visited.is_empty() {
            let why = if is_strict { "`strict` takes them one by one" } else { "their value varies" };
            self.note(format!("the gaps along {} are visited, because {why}", self.kernel.names(&visited)));
        }
        let arena = &mut self.kernel.exprs;
        Folded { value: arena.folded(fold.clone()), found: arena.found(fold) }
    }

    /// A fold over one index whose term is `gap`, if `gap_guard` holds, wherever `differs` is false.
    fn with_gaps(&mut self, fold: Fold, differs: ExprId, gap_guard: ExprId, gap: ExprId) -> Folded {
        let (index, combine) = (fold.indices[0], fold.combine);
        if !self.kernel.exprs.is_zero(differs) {
            self.note(format!(
                "the gaps along {} hold one value, so they are counted, not visited",
                self.kernel.names(&[index])
            ));
        }
        let arena = &mut self.kernel.exprs;
        let one = arena.int(1, Type::Usize);
        let counting = arena.combine(Op::Add, Type::Usize, Grouping::Free);
        let entries = arena.folded(Fold { guard: differs, term: one, combine: counting, ..fold.clone() });
        let extent = arena.extent(index);
        let gaps = arena.apply(Op::Sub, &[extent, entries]);
        let has_gaps = arena.is_nonzero(gaps);
        // The gaps' guard and value must not be evaluated if there is no gap.
        let counts = match arena.facts(gap_guard).effects {
            true => arena.and(has_gaps, gap_guard),
            false => arena.and(gap_guard, has_gaps),
        };
        let all_gaps = match combine.kind {
            CombineKind::Op(Op::Add) => {
                let times = arena.apply_as(Op::Cast, &[gaps], arena.ty(gap));
                arena.apply(Op::Mul, &[gap, times])
            }
            CombineKind::Op(Op::Min | Op::Max) | CombineKind::Any => gap,
            _ => arena.repeat(combine, gap, gaps),
        };
        let stored = Fold { guard: arena.and(differs, fold.guard), ..fold };
        let (value, found) = (arena.folded(stored.clone()), arena.found(stored));
        let whole = if gap == combine.identity { value } else { arena.step(combine, value, all_gaps) };
        Folded { value: arena.choose(counts, whole, value), found: arena.or(found, counts) }
    }

    /// `argmin` and `argmax`: the first index at which the term equals its extreme.
    fn place(&mut self, op: Op, reduction: &Reduction, guard: ExprId, term: ExprId) -> Folded {
        let (index, conditional) = (reduction.indices[0], reduction.conditional);
        let twin = self.kernel.indices.add(self.kernel.indices[index].clone());
        let [twin_guard, twin_term] = [guard, term].map(|e| self.kernel.exprs.renamed(e, index, twin));
        let over_twin = Reduction { indices: vec![twin], ..reduction.clone() };
        let best = self.arithmetic(op, Grouping::Free, &over_twin, twin_guard, twin_term);

        let arena = &mut self.kernel.exprs;
        let is_best = arena.apply(Op::Eq, &[term, best.value]);
        let wins = arena.and(guard, is_best);
        let gaps = absent::along(arena, wins, index.into());
        let here = arena.index(index);
        let least = arena.combine(Op::Min, Type::Usize, Grouping::Free);
        let mut fold = Fold { indices: vec![index], guard: wins, term: here, combine: least, conditional };
        let mut first_gap = least.identity;
        if !arena.free(gaps.absent).has(index) {
            fold.guard = arena.and(gaps.differs, wins);
            // Entries come in order, so a counter that follows them stops at the first gap.
            let ([next, entry], one) = (arena.arguments(Type::Usize), arena.int(1, Type::Usize));
            let (follows, after) = (arena.apply(Op::Eq, &[next, entry]), arena.apply(Op::Add, &[next, one]));
            let (identity, step) = (arena.zero(Type::Usize), arena.choose(follows, after, next));
            let combine = Combine { kind: CombineKind::FirstGap, identity, step, grouping: Grouping::Strict };
            let (gap, extent) =
                (arena.folded(Fold { guard: gaps.differs, combine, ..fold.clone() }), arena.extent(index));
            let exists = arena.apply(Op::Lt, &[gap, extent]);
            let counts = arena.and(exists, gaps.absent);
            first_gap = arena.choose(counts, gap, first_gap);
        }
        let first_entry = arena.folded(fold);
        let (first, extent) = (arena.apply(Op::Min, &[first_entry, first_gap]), arena.extent(index));
        let exists = arena.apply(Op::Lt, &[first, extent]);
        Folded { value: arena.gate(exists, first), found: best.found }
    }

    /// The fold's indices, with those that sparse operands store deepest last.
    fn in_storage_order(&self, fold: &Fold) -> Vec<IndexId> {
        let accesses = self.kernel.exprs.sparse_accesses_under(&[fold.guard, fold.term]);
        let mut indices = fold.indices.clone();
        indices.sort_by_key(|index| accesses.iter().find_map(|&access| self.kernel.first_level(access, *index)));
        indices
    }

    /// Whether walking all of `index` costs no more than reading an operand's dense top level once.
    fn is_short(&self, fold: &Fold, index: IndexId) -> bool {
        let arena = &self.kernel.exprs;
        let is_top = |&access: &_| {
            let format = &self.kernel.tensors[arena.access(access).tensor].format;
            !format.levels[0].is_iterated() && self.kernel.level_subscripts(access)[0].whole() == Some(index)
        };
        fold.indices == [index]
            && IndexSet::from(index).covers(arena.free(fold.guard).with(arena.free(fold.term)))
            && arena.sparse_accesses_under(&[fold.guard, fold.term]).iter().any(is_top)
    }

    fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}
