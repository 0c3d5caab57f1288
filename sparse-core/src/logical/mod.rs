//! Brackets each sum of products in the cheapest way, however it was written.
//!
//! `sum(|j, k| a[[i, j]] * a[[j, k]] * x[k])` has a term for every path of two steps. It comes out of this stage as
//! `sum(|j| a[[i, j]] * sum(|k| a[[j, k]] * x[k]))`, whose inner sum the plan then stores. The same goes for `min` or
//! `max` of sums, `max` of `min`s and the reverse, and `any` of `&&`s.
//!
//! `products` multiplies a reduction out, `search` lists its bracketings, and `costs` compares them. Where sizes decide,
//! `choice` keeps a few, and the statement gets a rival body for each, which `estimates` picks from on entry. Before that,
//! `branches` frees the products that stand in a branch. Afterwards, `splits` gives an index that is divided in a subscript
//! a loop for each part.

mod branches;
mod choice;
mod costs;
mod estimates;
mod implications;
mod products;
mod search;
mod splits;

use crate::budget::Bounded;
use crate::conditions::Confiner;
use crate::expr::{Guarded, Node, Op, Reduction};
use crate::ids::{AccessId, ExprId, ReductionId};
use crate::kernel::{Kernel, Statement};
use crate::sparsity::{Analysed, Outcome, Reason, Rival};
use crate::strategy::Strategy;
use crate::summands;
use choice::Choice;
use std::collections::HashMap;
use std::rc::Rc;

pub fn factor(mut analysed: Analysed, strategy: Strategy) -> Bounded<Analysed> {
    let Analysed { kernel, statements, notes } = &mut analysed;
    for (head, outcome) in statements.iter_mut().flat_map(Statement::bodies_mut) {
        outcome.bodies_mut().for_each(|body| *body = branches::moved_inside(kernel, *body));
        if !kernel.options.strict {
            bracket(kernel, outcome, strategy.branches_on_entry && !head.is_in_loop, notes);
        }
        let mut confiner = Confiner::new(&mut kernel.exprs);
        outcome.bodies_mut().for_each(|body| *body = confiner.body(*body));
        outcome.fill.iter_mut().chain(&mut outcome.check).for_each(|e| *e = confiner.value(*e));
        splits::split(kernel, head, outcome, notes);
        kernel.exprs.budget.check()?;
    }
    Ok(analysed)
}

/// Only the likeliest body gets rivals by its sizes, or the bodies would multiply.
fn bracket(kernel: &mut Kernel, outcome: &mut Outcome, may_branch: bool, notes: &mut Vec<String>) {
    let mut likeliest = Factoriser { may_branch, ..Factoriser::default() };
    let mut others = Factoriser::default();
    let always = kernel.exprs.truth(true);
    let usual = Rival { when: always, reason: Reason::FewerTerms, body: outcome.body };
    let mut ways = std::mem::take(&mut outcome.rivals).into_iter().chain([usual]);
    outcome.rivals = likeliest.ways(kernel, ways.next().expect("there is a body"));
    outcome.rivals.extend(ways.map(|way| Rival { body: others.body(kernel, way.body, &[]), ..way }));
    outcome.body = outcome.rivals.pop().expect("there is a body").body;
    outcome.fill.iter_mut().chain(&mut outcome.check).for_each(|e| *e = others.node(kernel, *e, &[]));
    notes.extend(if likeliest.notes.is_empty() { others.notes } else { likeliest.notes });
}

#[derive(Default)]
struct Factoriser {
    /// Whether a reduction may still have rivals. Only one does, or the bodies would multiply.
    may_branch: bool,
    contested: Option<ReductionId>,
    /// The rival of that one which is being written, if not its usual plan.
    rival: Option<usize>,
    choices: HashMap<ReductionId, Option<Rc<Choice>>>,
    done: HashMap<ExprId, ExprId>,
    notes: Vec<String>,
}

impl Factoriser {
    /// The ways to compute a body. The last has the same condition as the one given.
    fn ways(&mut self, kernel: &mut Kernel, written: Rival) -> Vec<Rival> {
        let usual = Rival { body: self.body(kernel, written.body, &[]), ..written };
        let contested = self.contested.and_then(|id| self.choices[&id].clone());
        let mut ways = Vec::new();
        for (number, rival) in contested.iter().flat_map(|choice| &choice.rivals).enumerate() {
            self.rival = Some(number);
            self.done.clear();
            ways.push(Rival {
                when: kernel.exprs.and(written.when, rival.when),
                reason: rival.reason,
                body: self.body(kernel, written.body, &[]),
            });
        }
        ways.push(usual);
        ways
    }

    /// `masks` are the accesses without whose entries the body is not wanted.
    fn body(&mut self, kernel: &mut Kernel, body: Guarded, masks: &[AccessId]) -> Guarded {
        let masks = [masks, &kernel.exprs.required_accesses(body.guard)].concat();
        body.map(|e| self.node(kernel, e, &masks))
    }

    fn node(&mut self, kernel: &mut Kernel, e: ExprId, masks: &[AccessId]) -> ExprId {
        if !kernel.exprs.facts(e).loops || kernel.exprs.budget.is_exhausted() {
            return e;
        }
        if let Some(&known) = self.done.get(&e) {
            return known;
        }
        let factored = match kernel.exprs.node(e).clone() {
            Node::Reduce(id) | Node::NonEmpty(id) if let Some(split) = self.split(kernel, e, id, masks) => {
                self.node(kernel, split, masks)
            }
            Node::Reduce(id) => match self.reduction(kernel, e, id, masks) {
                product if product.indices.is_empty() => {
                    let Reduction { guard, term, monoid, .. } = product;
                    // An extreme passes over a NaN.
                    let term =
                        if monoid.adds_freely() { term } else { kernel.exprs.step(monoid, monoid.identity, term) };
                    kernel.exprs.choose(guard, term, monoid.identity)
                }
                reduction => kernel.exprs.reduced(reduction),
            },
            Node::NonEmpty(id) => match self.reduction(kernel, e, id, masks) {
                product if product.indices.is_empty() => product.guard,
                reduction => kernel.exprs.non_empty(reduction),
            },
            _ => {
                let children =
                    Vec::from_iter(kernel.exprs.children(e).into_iter().map(|child| self.node(kernel, child, masks)));
                kernel.exprs.with_children(e, &children)
            }
        };
        self.done.insert(e, factored);
        factored
    }

    /// The same as several sums, if it is a sum of products of which some can be factored.
    fn split(&mut self, kernel: &mut Kernel, e: ExprId, id: ReductionId, masks: &[AccessId]) -> Option<ExprId> {
        let whole = kernel.exprs.reduction(id).clone();
        let summands = summands::split(&mut kernel.exprs, &whole)?;
        let is_value = matches!(kernel.exprs.node(e), Node::Reduce(_));
        let is_factored = |summand: &Reduction| {
            let id = kernel.exprs.add_reduction(summand.clone());
            let sum = kernel.exprs.reduced(summand.clone());
            self.choice(kernel, sum, id, masks).is_some_and(|choice| choice.grows_slower && choice.usual.is_some())
        };
        if !summands.iter().any(is_factored) {
            return None;
        }
        let arena = &mut kernel.exprs;
        let each = summands.into_iter().map(|it| if is_value { arena.reduced(it) } else { arena.non_empty(it) });
        Vec::from_iter(each)
            .into_iter()
            .reduce(|all, next| if is_value { arena.apply(Op::Add, &[all, next]) } else { arena.or(all, next) })
    }

    fn reduction(&mut self, kernel: &mut Kernel, e: ExprId, id: ReductionId, masks: &[AccessId]) -> Reduction {
        let written = kernel.exprs.reduction(id).clone();
        let choice = self.choice(kernel, e, id, masks);
        let plan = choice.as_ref().and_then(|choice| match self.rival {
            Some(number) if self.contested == Some(id) => choice.rivals[number].plan.as_ref(),
            _ => choice.usual.as_ref(),
        });
        let Some(Choice { semiring, .. }) = choice.as_deref() else {
            let body = self.body(kernel, written.body(), masks);
            return Reduction { guard: body.guard, term: body.value, ..written };
        };
        // The reductions inside one whose plan has been chosen are part of that plan, even if it is the written one.
        let plan = plan.cloned().unwrap_or_else(|| semiring.read(kernel, &written));
        semiring.write(kernel, &plan, written.conditional, &mut |kernel, part| self.node(kernel, part, &[]))
    }

    fn choice(&mut self, kernel: &mut Kernel, e: ExprId, id: ReductionId, masks: &[AccessId]) -> Option<Rc<Choice>> {
        if let Some(known) = self.choices.get(&id) {
            return known.clone();
        }
        let arena = &kernel.exprs;
        let inside = arena.accesses_under(&[e]);
        let is_mask = |&access: &AccessId| {
            arena.access(access).is_sparse()
                && arena.free(e).covers(arena.access(access).indices())
                && !inside.contains(&access)
        };
        let masks = Vec::from_iter(std::collections::BTreeSet::from_iter(masks.iter().copied().filter(is_mask)));
        let reduction = arena.reduction(id).clone();
        let choice = choice::choose(kernel, &reduction, &masks, self.may_branch).map(Rc::new);
        if let Some(choice) = &choice {
            if !self.notes.contains(&choice.notes[0]) {
                self.notes.extend(choice.notes.iter().cloned());
            }
            if !choice.rivals.is_empty() {
                self.contested = Some(id);
                self.may_branch = false;
            }
        }
        self.choices.insert(id, choice.clone());
        choice
    }
}
