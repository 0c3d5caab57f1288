//! Turns one statement into tasks. Each reduction that is computed elsewhere gets its own, and the statement then reads
//! their results.

use super::demands::{self, Demand};
use super::draft::Draft;
use super::routes::{self, Route, Setting};
use super::tasks::{Gives, Task};
use super::{factors, partials, scatters};
use crate::diagnostic::{Error, Result, at, error};
use crate::expr::{Kinds, Op, Type};
use crate::ids::{IndexId, TensorId, TermId};
use crate::kernel::{Assignee, Head};
use crate::locals::Copies;
use crate::sparsity::Survey;
use crate::syntax::{Assigned, Body, Carried, ReduceKind, ReduceTerm, TermKind};
use std::collections::HashMap;

pub struct Hoister<'a, 'b> {
    pub draft: &'a mut Draft<'b>,
    /// That of the statement. Its tasks all read at the subscripts that it has to check.
    head: Head,
    tasks: Vec<Task>,
    /// What stands for each reduction that has been hoisted.
    results: HashMap<TermId, Hoisted>,
    flags: HashMap<(TermId, Flag, Demand), TermId>,
}

#[derive(Clone, Copy)]
pub enum Hoisted {
    /// Only its value.
    Value(TermId),
    /// A sparse tensor, or a reduction of one, that has its gaps too.
    Sparse(Body),
}

/// What some term of a reduction is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Flag {
    Some,
    Present,
    Absent,
    Stored,
}

impl<'a, 'b> Hoister<'a, 'b> {
    /// The actions read the same tensors, and none changes those.
    pub fn tasks(draft: &'a mut Draft<'b>, actions: Vec<(Head, Assigned)>) -> Result<Vec<Task>> {
        let head = actions[0].0.clone();
        let mut hoister = Self { draft, head, tasks: Vec::new(), results: HashMap::new(), flags: HashMap::new() };
        for (head, assigned) in actions {
            if let Assignee::Scatter(place, op) = head.assignee.clone() {
                scatters::tasks(&mut hoister, head, assigned, place, op)?;
                continue;
            }
            let was_checked = may_fill_up(hoister.draft, &head, &assigned);
            let span = hoister.draft.terms.span(assigned.body.value);
            let owner = owner(hoister.draft, &head, &assigned)?;
            hoister.add(Task::new(head, assigned, owner, Gives::All), false);
            let task = hoister.tasks.last().expect("it has just been added");
            if was_checked && !may_fill_up(hoister.draft, &task.head, &task.assigned) {
                let message = "whether this fills a sparse result up depends on gaps in the rows of other ranks";
                return Err(error(at(span), message, "return a dense array, or add `allow_dense`"));
            }
        }
        Ok(hoister.tasks)
    }

    /// The head of one more task.
    pub fn head(&self, assignee: Assignee, indices: &[IndexId]) -> Head {
        Head { assignee, indices: indices.to_vec(), ..self.head.clone() }
    }

    /// Adds it after the tasks that it needs. If it `is_hoisted` itself, its outermost reduction stays.
    pub fn add(&mut self, mut task: Task, is_hoisted: bool) {
        if let Some(owner) = task.owner {
            factors::bracket(self.draft, &mut task.assigned, owner);
        }
        let setting = Setting::of(self.draft, &task);
        let demands = demands::demands(self.draft, &task.head, &task.assigned);
        let free = self.draft.terms.free_indices();
        let outermost = is_hoisted.then_some(task.assigned.body.value);

        // A term comes after those that it refers to, so each is judged before any inside it.
        let mut reached = std::collections::BTreeSet::from_iter(task.assigned.roots());
        let mut replaced = HashMap::new();
        while let Some(id) = reached.pop_last().filter(|_| !self.draft.kernel.exprs.budget.is_exhausted()) {
            let kind = self.draft.terms.kind(id).clone();
            let inner = self.reduction_of(id, &kind, &demands[&id]).filter(|&inner| Some(inner) != outermost);
            let route = inner.and_then(|inner| Some((inner, routes::route(self.draft, inner, free[inner], setting)?)));
            match route {
                Some((inner, route)) => {
                    replaced.insert(id, self.replacement(id, inner, route, &demands[&id], setting));
                }
                None => reached.extend(kind.children()),
            }
        }
        let roots = task.assigned.roots();
        Copies::new(&mut self.draft.terms, roots, |_, id, _| replaced.get(&id).cloned()).apply(&mut task.assigned);
        self.tasks.push(task);
    }

    /// The reduction that a term is, or asks about, or is `sum(..).unwrap_or(0)` of.
    fn reduction_of(&self, id: TermId, kind: &TermKind, demand: &Demand) -> Option<TermId> {
        let kind_of = |term: TermId| self.draft.terms.kind(term);
        match *kind {
            TermKind::Reduce(_) => Some(id),
            TermKind::NonEmpty(reduction) => Some(reduction),
            TermKind::If([condition, sum, otherwise]) if matches!(demand, Demand::IfUnusual(_)) => {
                let is_sum = matches!(kind_of(sum), TermKind::Reduce(ReduceTerm { kind: ReduceKind::Op(Op::Add), .. }));
                let is_unwrapped = matches!(*kind_of(condition), TermKind::NonEmpty(other) if other == sum)
                    && matches!(kind_of(otherwise), TermKind::Literal(value) if value.is_zero());
                (is_sum && is_unwrapped).then_some(sum)
            }
            _ => None,
        }
    }

    /// For a term that [has the reduction](Self::reduction_of) `inner`.
    fn replacement(&mut self, id: TermId, inner: TermId, route: Route, demand: &Demand, setting: Setting) -> TermKind {
        let TermKind::Reduce(reduction) = self.draft.terms.kind(inner).clone() else { unreachable!("it has a route") };
        let asks_if_some = matches!(self.draft.terms.terms[id].kind, TermKind::NonEmpty(_));
        let is_sparse = matches!(route, Route::Tensor { is_sparse: true, .. });
        if asks_if_some && !is_sparse {
            let some = self.flag(inner, &reduction, Flag::Some, &Demand::Present, setting);
            return carried(some, some, some);
        }
        let always = self.draft.terms.truth(true, self.draft.terms.span(id));
        let mut value = match self.result(inner, &reduction, route) {
            Hoisted::Sparse(Body { some: Some(some), .. }) if asks_if_some => return carried(some, some, some),
            Hoisted::Sparse(Body { value, some: Some(_) }) if id == inner => return carried(value, always, always),
            Hoisted::Sparse(Body { value, some }) => {
                let is_there = some.unwrap_or_else(|| {
                    self.draft.terms.add(TermKind::IsStored(value), Type::Bool, self.draft.terms.span(id))
                });
                return carried(value, is_there, is_there);
            }
            Hoisted::Value(value) => value,
        };
        // Flags would come from other calls than the value did.
        if self.draft.fresh_call(vec![inner]).is_some() {
            return carried(value, always, always);
        }
        let is_plain = reduction.body.some.is_none();
        if is_plain
            && matches!(reduction.kind, ReduceKind::Op(Op::Mul))
            && self.draft.terms.ty(id).may_be(Kinds::INEXACT)
        {
            let is_cancelled = self.flag(inner, &reduction, Flag::Absent, &Demand::Present, setting);
            let zero = self.draft.terms.zero_like(value);
            value = self.draft.terms.add(
                TermKind::If([is_cancelled, zero, value]),
                self.draft.terms.ty(id),
                self.draft.terms.span(id),
            );
        }
        match reduction.kind {
            _ if *demand == Demand::NONE || !is_plain && id == inner => carried(value, always, always),
            _ if !is_plain => {
                let some = self.flag(inner, &reduction, Flag::Some, demand, setting);
                carried(value, some, some)
            }
            ReduceKind::All => carried(value, always, always),
            ReduceKind::Op(Op::Add) | ReduceKind::Count | ReduceKind::Any => {
                let present = self.flag(inner, &reduction, Flag::Present, demand, setting);
                let stored = if *demand == Demand::Stored {
                    self.flag(inner, &reduction, Flag::Stored, demand, setting)
                } else {
                    present
                };
                carried(value, present, stored)
            }
            _ => {
                let is_reached = self.flag(inner, &reduction, Flag::Stored, demand, setting);
                let is_nonzero = self.draft.terms.is_nonzero(value);
                let stored = self.draft.terms.test(Op::Or, &[is_reached, is_nonzero]);
                carried(value, stored, stored)
            }
        }
    }

    fn result(&mut self, id: TermId, reduction: &ReduceTerm, route: Route) -> Hoisted {
        let is_sparse = matches!(route, Route::Tensor { is_sparse: true, .. });
        let known = self.results.get(&id).copied().filter(|known| matches!(known, Hoisted::Sparse(_)) == is_sparse);
        let result = known.unwrap_or_else(|| partials::compute(self, id, reduction, route));
        self.results.insert(id, result);
        result
    }

    /// Whether any term of the reduction is so. Where the demand says that it does not matter, it is true.
    fn flag(&mut self, id: TermId, reduction: &ReduceTerm, flag: Flag, demand: &Demand, setting: Setting) -> TermId {
        let body = reduction.body;
        let span = self.draft.terms.span(id);
        let presence = self.draft.survey(&[], body, |survey| survey.presence(body.value)).unwrap_or_default();
        let flag = if flag == Flag::Stored && presence.is_stored_if_present { Flag::Present } else { flag };
        let key = (id, flag, if matches!(demand, Demand::IfUnusual(_)) { demand.clone() } else { Demand::Present });
        if let Some(&known) = self.flags.get(&key) {
            return known;
        }
        let holds = match flag {
            Flag::Absent if presence.is_everywhere => return self.draft.terms.truth(false, span),
            Flag::Present if presence.is_everywhere => return self.has_any_step(reduction, id),
            Flag::Some => body.some.expect("its terms are `Option`s"),
            Flag::Stored => self.draft.terms.add(TermKind::IsKept(body.value), Type::Bool, span),
            Flag::Present | Flag::Absent => self.draft.terms.add(TermKind::IsStored(body.value), Type::Bool, span),
        };
        let holds = if flag == Flag::Absent { self.draft.terms.test(Op::Not, &[holds]) } else { holds };
        let matters = demand.condition(self.draft);
        let value = matters.map_or(holds, |matters| self.draft.terms.test(Op::And, &[matters, holds]));
        let any = self.draft.terms.reduce(ReduceKind::Any, &reduction.indices, Body::plain(value));
        let TermKind::Reduce(asked) = self.draft.terms.kind(any).clone() else { unreachable!("it is one") };

        let free = self.draft.terms.free_indices()[any];
        let route = routes::route(self.draft, any, free, setting.for_flags());
        let found = match route.map(|route| self.result(any, &asked, route)) {
            Some(Hoisted::Value(value) | Hoisted::Sparse(Body { value, .. })) => value,
            None => any,
        };
        let found = matters.map_or(found, |matters| {
            let is_usual = self.draft.terms.test(Op::Not, &[matters]);
            self.draft.terms.test(Op::Or, &[is_usual, found])
        });
        *self.flags.entry(key).or_insert(found)
    }

    fn has_any_step(&mut self, reduction: &ReduceTerm, id: TermId) -> TermId {
        let span = self.draft.terms.span(id);
        let always = self.draft.terms.truth(true, span);
        reduction.indices.iter().fold(always, |all, &index| {
            let extent = self.draft.extent(index);
            let extent = self.draft.value_of(extent, span);
            let has_step = self.draft.terms.is_nonzero(extent);
            self.draft.terms.test(Op::And, &[all, has_step])
        })
    }
}

/// A reduction is never taken for a sparse operand, and its zeros are not gaps of one.
fn carried(value: TermId, present: TermId, stored: TermId) -> TermKind {
    TermKind::Carried(Carried { value, present, stored, reads_sparse: false, has_true_gaps: false })
}

fn may_fill_up(draft: &Draft<'_>, head: &Head, assigned: &Assigned) -> bool {
    demands::is_sparse(draft, head)
        && Survey::of(&draft.kernel, &draft.terms, head, assigned, |survey| survey.may_fill_up()).unwrap_or(false)
}

/// That of an action which is not a scatter.
fn owner(draft: &Draft<'_>, head: &Head, assigned: &Assigned) -> Result<Option<IndexId>> {
    let Some(place) = head.place().filter(|place| draft.kernel.tensors[place.tensor].is_distributed) else {
        return Ok(None);
    };
    place.subscripts[0].whole().map(Some).ok_or_else(|| to_one_row(draft, place.tensor, assigned))
}

pub fn to_one_row(draft: &Draft<'_>, target: TensorId, assigned: &Assigned) -> Error {
    let name = &draft.kernel.tensors[target].name;
    let message = format!("`{name}` is distributed, so a statement assigns to all of its rows, and not to one");
    let help = "choose the row in a closure, as in `|i| if i == row { .. = .. }`";
    error(at(draft.terms.span(assigned.body.value)), message, help)
}
