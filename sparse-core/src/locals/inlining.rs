//! Puts a local tensor's formula where it is read, so that it is never built.
//!
//! | Its formula is | It is inlined if it is read |
//! | --- | --- |
//! | one read | anywhere |
//! | a few cheap operators | only by loops that visit each of its places once, unless it is returned anyway |
//! | one reduction | at one place in the text. The plan stores it if the loops would repeat it |
//! | a dense matrix or more | only beside sparse tensors with its indices, which may want few of its places |
//! | a sparse matrix or more plus something dense | anywhere, since no sparse tensor could hold it |
//! | anything else | at one place in the text, by loops that visit each of its places once |
//!
//! It has to give the same values there, so it may neither fail nor call, and nothing that it reads may change first. If `get`
//! reads it, its text has to show which entries it stores.

use super::copier::{Copies, renamed};
use crate::budget::Bounded;
use crate::expr::{Absent, Op, Type};
use crate::format::Container;
use crate::ids::{IndexId, IndexSet, TensorId, TermId};
use crate::kernel::{Head, Kernel, Place, Returned, Statement};
use crate::syntax::{Assigned, Body, ReduceKind, Term, TermKind, Terms};
use crate::tuning::MOST_INLINED_OPERATORS;
use std::collections::{HashMap, HashSet};

/// Gives a note for each that it inlines.
pub fn inline(kernel: &mut Kernel, terms: &mut Terms) -> Bounded<Vec<String>> {
    let mut statements = std::mem::take(&mut terms.statements);
    let mut notes = Vec::new();
    inline_in(kernel, terms, &mut statements, &mut notes)?;
    terms.statements = statements;
    Ok(notes)
}

fn inline_in(
    kernel: &mut Kernel,
    terms: &mut Terms,
    statements: &mut Vec<Statement<Assigned>>,
    notes: &mut Vec<String>,
) -> Bounded<()> {
    let mut place = 0;
    while let Some((statement, later)) = statements[place..].split_first_mut() {
        kernel.exprs.budget.spend(16 * terms.terms.count());
        kernel.exprs.budget.check()?;
        match statement {
            Statement::Action(head, assigned) if let Some(tensor) = inlined(kernel, terms, head, assigned, later) => {
                for (_, reader) in later.iter_mut().flat_map(Statement::bodies_mut) {
                    substitute(kernel, terms, tensor, assigned.body, reader);
                }
                notes.push(format!(
                    "{} is never built, since it is computed where it is read",
                    kernel.tensors[tensor].name
                ));
                statements.remove(place);
            }
            _ => {
                statement.blocks_mut().into_iter().try_for_each(|block| inline_in(kernel, terms, block, notes))?;
                place += 1;
            }
        }
    }
    Ok(())
}

/// Where a tensor is read.
#[derive(PartialEq)]
struct Site {
    indices: Vec<IndexId>,
    /// Whether some loop around it is not over one of those.
    is_repeated: bool,
}

/// The tensor that the action makes, if it should be inlined in the `later` statements.
fn inlined(
    kernel: &Kernel,
    terms: &Terms,
    head: &Head,
    assigned: &Assigned,
    later: &[Statement<Assigned>],
) -> Option<TensorId> {
    let tensor = head.tensor().filter(|&tensor| kernel.tensors[tensor].is_open && assigned.top.is_none())?;
    if terms.have_effects(assigned.roots()) || head.indices.iter().any(|&index| kernel.indices[index].has_own_range()) {
        return None;
    }
    let formula = Vec::from_iter(terms.under(assigned.roots(), |_| true).into_iter().map(|id| &terms.terms[id].kind));
    let mut finder = Finder { terms, tensor, sites: Vec::new(), seen: HashSet::new() };
    let mut is_stale = false;
    let mut are_masked = true;
    for statement in later {
        is_stale |=
            statement.written().iter().any(|&written| formula.iter().any(|kind| kind.tensor() == Some(written)));
        for (reader, assigned) in statement.actions() {
            let before = finder.sites.len();
            assigned
                .roots()
                .into_iter()
                .try_for_each(|root| finder.visit(root, IndexSet::of(&reader.indices), true))?;
            let sites = &finder.sites[before..];
            if !sites.is_empty() && (is_stale || statement.has_loop()) {
                return None;
            }
            are_masked &= sites.iter().all(|site| is_masked(kernel, terms, assigned, site));
        }
    }

    let mut readers = later.iter().flat_map(Statement::actions).flat_map(|(_, it)| terms.under(it.roots(), |_| true));
    let is_asked = readers.any(|id| matches!(terms.kind(id), TermKind::Has(place) if place.tensor == tensor));
    if is_asked && assigned.body.some.is_none() && may_fill_gaps(kernel, terms, assigned.body.value) {
        return None;
    }

    let operators = Vec::from_iter(formula.iter().filter(|kind| !kind.children().is_empty()));
    let is_cheap = operators.len() <= MOST_INLINED_OPERATORS
        && operators.iter().all(|kind| match kind {
            TermKind::Apply(op, _) => !op.law().is_transcendental,
            other => !matches!(other, TermKind::Reduce(_)),
        });
    let is_reduction = matches!(&terms.terms[assigned.body.value].kind, TermKind::Reduce(it) if !matches!(it.kind, ReduceKind::Place(_)));
    let is_repeated = finder.sites.iter().any(|site| site.is_repeated);
    let is_returned = later.iter().flat_map(Statement::actions).any(|(reader, assigned)| {
        let is_result = reader.tensor().is_some_and(|result| kernel.results.contains(&Returned::Tensor(result)));
        is_result && terms.terms[assigned.body.value].kind.tensor() == Some(tensor)
    });
    let is_too_dense = || match reach(kernel, terms, assigned.body.value) {
        Reach::Everywhere => are_masked,
        Reach::FillsUp => kernel.tensors[tensor].element != Type::Bool,
        Reach::Entries => false,
    };
    let pays = match finder.sites.len() {
        0 => false,
        _ if operators.is_empty() => true,
        _ if !is_returned && assigned.body.some.is_none() && head.indices.len() > 1 && is_too_dense() => true,
        1 => !is_repeated || is_reduction,
        _ => !is_repeated && is_cheap && !is_returned,
    };
    (pays && head.bounds.is_empty()).then_some(tensor)
}

/// Whether the reader also has a sparse tensor with just the indices of the site, whose entries may be all that it wants.
fn is_masked(kernel: &Kernel, terms: &Terms, reader: &Assigned, site: &Site) -> bool {
    terms.under(reader.roots(), |_| true).into_iter().filter_map(|id| terms.terms[id].kind.place()).any(|place| {
        let indices = Option::<Vec<_>>::from_iter(place.subscripts.iter().map(|subscript| subscript.whole()));
        kernel.tensors[place.tensor].format.is_sparse()
            && indices.is_some_and(|it| IndexSet::of(&it) == IndexSet::of(&site.indices))
    })
}

/// Whether only the run can tell if it stores anything in the gaps of its sparse operands, as for `a[i].max(s)`.
fn may_fill_gaps(kernel: &Kernel, terms: &Terms, formula: TermId) -> bool {
    let is_sparse = |&part: &TermId| reach(kernel, terms, part) != Reach::Everywhere;
    let is_unknown = |part: &TermId| !is_sparse(part) && !matches!(terms.kind(*part), TermKind::Literal(_));
    let has_fill = |tensor: TensorId| kernel.tensors[tensor].format.container == Container::Filled;
    terms.under(vec![formula], |_| true).into_iter().any(|id| {
        let parts = match terms.kind(id) {
            TermKind::Read(place) => return has_fill(place.tensor),
            TermKind::Apply(op, operands) if op.law().absent == Absent::IsZero && terms.ty(id) != Type::Bool => {
                operands
            }
            TermKind::If(parts) => &parts[..],
            _ => return false,
        };
        let values = if matches!(terms.kind(id), TermKind::If(_)) { &parts[1..] } else { parts };
        parts.iter().any(is_sparse) && values.iter().any(is_unknown)
    })
}

/// Where a formula may be other than zero, as far as its text shows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    /// It reads nothing sparse.
    Everywhere,
    /// It adds something that is everywhere to something sparse, as `a[[i, j]] - mean[j]` does.
    FillsUp,
    Entries,
}

fn reach(kernel: &Kernel, terms: &Terms, formula: TermId) -> Reach {
    let is_one_place = |place: &Place| place.subscripts.iter().all(|subscript| subscript.terms.is_empty());
    let mut found = HashMap::<TermId, Reach>::new();
    for id in terms.under(vec![formula], |_| true) {
        let kind = &terms.terms[id].kind;
        let parts = Vec::from_iter(kind.children().iter().map(|child| found[child]));
        // What format a local tensor gets is not known yet.
        let may_be_sparse =
            |tensor: TensorId| kernel.tensors[tensor].is_open || kernel.tensors[tensor].format.is_sparse();
        let sparsest = parts.iter().copied().max().unwrap_or(Reach::Everywhere);
        found.insert(
            id,
            match kind {
                _ if kind.place().is_some_and(is_one_place) => Reach::Everywhere,
                _ if kind.tensor().is_some_and(may_be_sparse) => Reach::Entries,
                TermKind::Apply(Op::Add | Op::Sub, _) if parts[0] != parts[1] => Reach::FillsUp,
                TermKind::Reduce(_) | TermKind::If(_) if sparsest == Reach::FillsUp => Reach::Entries,
                _ => sparsest,
            },
        );
    }
    found[&formula]
}

struct Finder<'a> {
    terms: &'a Terms,
    tensor: TensorId,
    sites: Vec<Site>,
    seen: HashSet<(TermId, IndexSet, bool)>,
}

impl Finder<'_> {
    /// `None` if the tensor is read at anything but indices of its own, or where no formula `may_stand`.
    fn visit(&mut self, id: TermId, loops: IndexSet, may_stand: bool) -> Option<()> {
        if !self.seen.insert((id, loops, may_stand)) {
            return Some(());
        }
        let kind = &self.terms.terms[id].kind;
        if kind.tensor() == Some(self.tensor) {
            let place = kind.place().filter(|place| may_stand && !place.is_padded)?;
            let indices = place.subscripts.iter().map(|subscript| subscript.whole()).collect::<Option<Vec<_>>>()?;
            let own = IndexSet::of(&indices);
            (own.iter().count() == indices.len()).then_some(())?;
            let site = Site { indices, is_repeated: !own.covers(loops) };
            if !self.sites.contains(&site) {
                self.sites.push(site);
            }
        }
        let loops =
            if let TermKind::Reduce(reduction) = kind { loops.with(IndexSet::of(&reduction.indices)) } else { loops };
        // The subscript of a sparse tensor has to be simple.
        let may_stand = may_stand && !matches!(kind, TermKind::Gather(_) | TermKind::HasAt(_));
        kind.children().into_iter().try_for_each(|child| self.visit(child, loops, may_stand))
    }
}

fn substitute(kernel: &mut Kernel, terms: &mut Terms, tensor: TensorId, formula: Body, reader: &mut Assigned) {
    let own = kernel.tensors[tensor].indices.clone();
    let mut bodies = HashMap::<Vec<IndexId>, Body>::new();
    let copies = Copies::new(terms, reader.roots(), |terms, id, kind| {
        let place = kind.place().filter(|place| place.tensor == tensor)?;
        let indices = Vec::from_iter(place.subscripts.iter().filter_map(|subscript| subscript.whole()));
        for (&from, &to) in own.iter().zip(&indices) {
            kernel.inherit_dimensions(to, from);
        }
        let body = *bodies.entry(indices).or_insert_with_key(|indices| renamed(terms, formula, &own, indices));
        let entry = TermKind::Entry(body);
        if !matches!(kind, TermKind::Has(_)) {
            return Some(entry);
        }
        let span = terms.terms[id].span;
        Some(TermKind::IsStored(terms.terms.add(Term { kind: entry, ty: kernel.tensors[tensor].element, span })))
    });
    copies.apply(reader);
}
