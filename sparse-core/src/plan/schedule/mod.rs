//! Joins nests into one tree.
//!
//! A nest is walked from the outside in, with a [`Frame`] for each loop that is open. When a body reads a temporary,
//! that is declared in the outermost frame that has its indices, and its own nest is scheduled there. That one rule
//! hoists reductions, workspaces and copies.

mod outputs;
mod parallelism;
mod sorting;
mod statements;
mod storage;
mod traversal;

use super::merger::{Context, Merge, Test};
use super::nests::{Nest, Nests, Producers, Product, Sink};
use super::{Assign, Case, Destination, ForEntries, Forall, Parallelism, Step, Temporary, Traversal, prefetch};
use crate::budget::Bounded;
use crate::expr::{Guarded, Node};
use crate::ids::{AccessId, ExprId, IndexId, IndexSet, ReductionId, TensorId};
use crate::kernel::{Kernel, Role};
use crate::strategy::Strategy;
pub use statements::schedule;
use storage::Job;
use traversal::Shape;

/// Where a statement stands.
#[derive(Clone, Copy)]
struct Setting<'a> {
    strategy: Strategy,
    /// Whether a `for` around it runs on one thread.
    is_in_one_pass: bool,
    /// The temporaries that have been filled before the loops around it.
    lasting: &'a [TensorId],
}

struct Scheduler<'a> {
    kernel: &'a mut Kernel,
    /// All those of the statement.
    nests: Vec<&'a Nest>,
    /// Every expression that it evaluates lies under one of these.
    roots: Vec<ExprId>,
    setting: Setting<'a>,
    /// The expressions that are sure to have been evaluated before any loop.
    on_entry: Vec<ExprId>,
    /// The first is outside every loop.
    frames: Vec<Frame<'a>>,
}

/// The inside of a loop, while it is being scheduled.
struct Frame<'a> {
    context: Context<'a>,
    is_in_chunks: bool,
    temporaries: Vec<Temporary>,
}

fn action(kernel: &mut Kernel, nests: &Nests, setting: Setting<'_>) -> Bounded<Step> {
    let before_loops = Vec::from_iter(nests.check.into_iter().chain(nests.fill));
    let on_entry = kernel.exprs.surely_evaluated(&before_loops);
    let mut scheduler =
        Scheduler { kernel, nests: nests.all().collect(), roots: nests.roots(), setting, on_entry, frames: Vec::new() };
    let outside = Context { producers: &nests.producers, bound: IndexSet::EMPTY, present: Vec::new() };
    let mut step = scheduler.in_frame(outside, &Parallelism::Sequential, |scheduler| {
        scheduler.require(&before_loops)?;
        let check =
            nests.check.map(|fills_up| Step::CheckSparsity { fills_up, indices: IndexSet::of(&nests.head.indices) });
        let result = scheduler.result(&nests.result, nests.fill)?;
        Ok(sequence(check.into_iter().chain([result]).collect()))
    })?;
    sorting::spare(kernel, &mut step);
    Ok(step)
}

/// Temporaries that read nothing but operands.
fn copies(kernel: &mut Kernel, producers: &Producers, setting: Setting<'_>) -> Bounded<Vec<Temporary>> {
    let context = Context { producers, bound: IndexSet::EMPTY, present: Vec::new() };
    let frames = vec![Frame { context, is_in_chunks: false, temporaries: Vec::new() }];
    let mut scheduler =
        Scheduler { kernel, nests: Vec::new(), roots: Vec::new(), setting, on_entry: Vec::new(), frames };
    producers.values().filter_map(|nest| nest.sink.access()).try_for_each(|access| scheduler.require_tensor(access))?;
    Ok(scheduler.frames.remove(0).temporaries)
}

fn sequence(mut steps: Vec<Step>) -> Step {
    if steps.len() == 1 { steps.remove(0) } else { Step::Sequence(steps) }
}

impl<'a> Scheduler<'a> {
    fn result(&mut self, result: &Product, fill: Option<ExprId>) -> Bounded<Step> {
        let written = match result {
            Product::Nothing => return Ok(Step::Sequence(Vec::new())),
            &Product::Scalar(variable, value) => return self.require(&[value]).map(|()| Step::Set(variable, value)),
            &Product::After(first, ref then) => {
                self.require_tensor(first)?;
                return Ok(Step::Sequence(vec![Step::Fill(first), self.result(then, fill)?]));
            }
            Product::Tensor(written) => written,
            &Product::Either { when, reason, ref then, ref otherwise } => {
                self.require(&[when])?;
                return Ok(Step::Branch {
                    when,
                    reason,
                    then: self.result(then, fill)?.into(),
                    otherwise: self.result(otherwise, fill)?.into(),
                });
            }
        };
        let output = outputs::output(self.kernel, written, fill, self.setting.strategy)?;
        for access in outputs::operands(&output.storage) {
            self.require_tensor(access)?;
        }
        let mut all = |nests: &[Nest]| nests.iter().map(|nest| self.nest(nest)).collect::<Bounded<_>>().map(sequence);
        let producer = match &written.shortcut {
            None => all(&written.nests)?,
            Some(shortcut) => Step::Choose {
                terms: shortcut.terms.clone(),
                few: all(&shortcut.nests)?.into(),
                many: all(&written.nests)?.into(),
            },
        };
        let tensor = self.kernel.exprs.access(written.access).tensor;
        let remember = written.key.clone().map(|key| Step::Remember { tensor, key });
        Ok(sequence([Step::Output { output, producer: producer.into() }].into_iter().chain(remember).collect()))
    }

    fn nest(&mut self, nest: &Nest) -> Bounded<Step> {
        if let Sink::Transpose { access, source } = nest.sink {
            return Ok(Step::Transpose { access, source });
        }
        let job = storage::job(self.kernel, &self.roots, nest, self.setting.strategy);
        let mut steps = Vec::new();
        let mut may_be_flat = false;
        match nest.sink {
            // A statement that reads the output may share a pass with this one, by rows.
            Sink::Pattern { output, .. } => may_be_flat = !self.kernel.tensors[output].is_read,
            Sink::Best { count, .. } => self.require(&[count])?,
            Sink::Row { access, monoid, pattern } => {
                let arena = &mut self.kernel.exprs;
                let clear = Guarded { guard: arena.has(pattern), value: monoid.identity };
                let store = Destination::Store { tensor: arena.access(access).tensor, at: access };
                let column = arena.access(access).whole();
                steps.push(self.job(&column, clear, store.into(), false)?);
            }
            _ => {}
        }
        steps.push(self.job(&nest.loops, nest.body, job, may_be_flat)?);
        Ok(sequence(steps))
    }

    /// The loops that send a body where the job says. If they `may_be_flat`, they need not visit it in any order.
    fn job(&mut self, loops: &[IndexId], body: Guarded, job: Job, may_be_flat: bool) -> Bounded<Step> {
        let assign = Assign { destination: job.destination, body };
        let is_outermost = self.frames.len() == 1 && !self.setting.is_in_one_pass && !loops.is_empty();
        let flat = if may_be_flat && is_outermost { traversal::flat_operand(self.kernel, loops, body) } else { None };
        let parallelism = match is_outermost && self.setting.strategy.steps_in_turn {
            true => parallelism::outermost(self.kernel, self.context(), loops, assign, flat.is_some())?,
            false => parallelism::inner(self.setting.strategy, assign),
        };
        let step = match flat {
            Some(operand) => self.for_entries(operand, loops, assign, parallelism)?,
            None => self.loops(loops, assign, parallelism)?,
        };
        Ok(match job.sorted {
            Some(scatter) => Step::SortedScatter { scatter, producer: step.into() },
            None => step,
        })
    }

    fn for_entries(
        &mut self,
        operand: AccessId,
        indices: &[IndexId],
        assign: Assign,
        parallelism: Parallelism,
    ) -> Bounded<Step> {
        self.require_tensor(operand)?;
        let inside = Context { bound: IndexSet::of(indices), ..self.context().clone() };
        let body = self.in_frame(inside, &parallelism, |scheduler| scheduler.assign(assign))?;
        Ok(Step::ForEntries(Box::new(ForEntries { operand, indices: indices.to_vec(), parallelism, body })))
    }

    /// `parallelism` is that of the first loop.
    fn loops(&mut self, loops: &[IndexId], assign: Assign, parallelism: Parallelism) -> Bounded<Step> {
        let Some((&index, inner)) = loops.split_first() else { return self.assign(assign) };
        let outside = self.context().clone();
        let is_chunked = matches!(parallelism, Parallelism::Chunks(_));
        let Some(merge) = Merge::new(self.kernel, &outside, index, assign.body, is_chunked)? else {
            return Ok(Step::Sequence(Vec::new()));
        };
        self.require_before(&merge)?;
        let segment = outputs::segment(self.kernel, &merge, index, outside.bound, assign.destination);
        let site = traversal::Site { index, is_innermost: inner.is_empty(), segment, on_entry: &self.on_entry };
        let shape = traversal::choose(self.kernel, &merge, assign.body, &site, self.setting.strategy);

        let inside = merge.inside(self.kernel, &outside, index);
        let mut body_for = |body: Guarded| {
            let assign = Assign { body, ..assign };
            let next = parallelism::inner(self.setting.strategy, assign);
            self.in_frame(inside.clone(), &parallelism, |scheduler| scheduler.loops(inner, assign, next))
        };
        let body = body_for(assign.body)?;
        let traversal = match shape {
            Shape::Whole(traversal) => traversal,
            Shape::BetweenEntries { gap } => Traversal::BetweenEntries { gap: body_for(gap)? },
            Shape::Points { points, simd } => {
                let case = |point: traversal::Specialised| {
                    Ok(Case { body: body_for(point.body)?, iterators: point.iterators })
                };
                Traversal::Points { cases: points.into_iter().map(case).collect::<Bounded<_>>()?, simd }
            }
        };
        let prefetches = match traversal {
            _ if !self.setting.strategy.steps_in_turn => Vec::new(),
            Traversal::Count => {
                prefetch::next_rows(self.kernel, index, inner, &self.kernel.exprs.accesses_under(&assign.body.roots()))
            }
            // Looking ahead runs on past the segment, into the next ones.
            Traversal::Scan | Traversal::Points { .. }
                if merge
                    .iterators
                    .iter()
                    .any(|it| it.is_safe_to_over_read(self.kernel) && !it.is_regular(self.kernel)) =>
            {
                let mut accesses = merge.operands.clone();
                if let Destination::Scatter(target) = assign.destination {
                    accesses.push(target.access);
                }
                prefetch::far_rows(self.kernel, index, &accesses)
            }
            _ => Vec::new(),
        };
        Ok(Step::Forall(Box::new(Forall { index, merge, traversal, parallelism, segment, prefetches, body })))
    }

    fn assign(&mut self, assign: Assign) -> Bounded<Step> {
        self.require(&assign.body.roots()).map(|()| Step::Assign(assign))
    }

    fn context(&self) -> &Context<'a> {
        &self.frames.last().expect("the outermost frame stays open").context
    }

    /// The step, with the temporaries that turned out to belong just outside it.
    fn in_frame(
        &mut self,
        context: Context<'a>,
        parallelism: &Parallelism,
        schedule: impl FnOnce(&mut Self) -> Bounded<Step>,
    ) -> Bounded<Step> {
        let is_in_chunks = matches!(parallelism, Parallelism::Chunks(_));
        self.frames.push(Frame { context, is_in_chunks, temporaries: Vec::new() });
        let step = schedule(self)?;
        let Frame { temporaries, .. } = self.frames.pop().expect("it was just pushed");
        Ok(if temporaries.is_empty() { step } else { Step::Where { temporaries, consumer: step.into() } })
    }

    /// Declares the temporaries that a loop reads before its first step.
    fn require_before(&mut self, merge: &Merge) -> Bounded<()> {
        for test in [&merge.precondition].into_iter().chain(&merge.conditions).flat_map(|condition| condition.leaves())
        {
            match *test {
                Test::Holds(e) => self.require(&[e])?,
                Test::Reaches { access, .. } | Test::HasEntries { access, .. } => self.require_tensor(access)?,
            }
        }
        merge.operands.iter().try_for_each(|&access| self.require_tensor(access))
    }

    /// Declares the temporaries that these expressions read.
    fn require(&mut self, roots: &[ExprId]) -> Bounded<()> {
        self.kernel.exprs.budget.check()?;
        for e in self.kernel.exprs.nodes_outside_reductions(roots) {
            match *self.kernel.exprs.node(e) {
                Node::Reduce(id) | Node::NonEmpty(id) => self.require_scalar(e, id)?,
                Node::Read(access) | Node::Has(access) => self.require_tensor(access)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn require_scalar(&mut self, e: ExprId, id: ReductionId) -> Bounded<()> {
        let facts = self.kernel.exprs.facts(e);
        let home = self.home(facts.free);
        // One that may fail or call has to wait for its first use. No thread can wait for another to get there, and
        // where steps run at once, no step can.
        let depth = match (facts.effects, self.setting.strategy.steps_in_turn) {
            (false, _) => home,
            (true, true) => home.max(self.frames.iter().position(|frame| frame.is_in_chunks).unwrap_or(0)),
            (true, false) => self.frames.len() - 1,
        };
        if self.frames[depth].temporaries.iter().any(|temporary| temporary.storage.reduction() == Some(id)) {
            return Ok(());
        }
        self.declare(depth, |scheduler| {
            let reduction = scheduler.kernel.exprs.reduction(id).clone();
            let (storage, job) = storage::scalar(scheduler.kernel, &scheduler.nests, id, scheduler.setting.strategy);
            let may_be_flat = job.destination == Destination::Scalar(id);
            Ok(Temporary { storage, producer: scheduler.job(&reduction.indices, reduction.body(), job, may_be_flat)? })
        })
    }

    /// Does nothing for a tensor that is not a temporary.
    fn require_tensor(&mut self, access: AccessId) -> Bounded<()> {
        let arena = &self.kernel.exprs;
        if self.kernel.tensor_of(access).role != Role::Temporary
            || self.setting.lasting.contains(&arena.access(access).tensor)
        {
            return Ok(());
        }
        let depth = self.home(arena.access(access).context);
        let is_same = |other: AccessId| arena.access(other).tensor == arena.access(access).tensor;
        if self.frames[depth].temporaries.iter().any(|temporary| temporary.storage.access().is_some_and(is_same)) {
            return Ok(());
        }
        let nest = self.context().producer(self.kernel, access);
        self.declare(depth, |scheduler| {
            let storage = storage::tensor(scheduler.kernel, &scheduler.roots, nest, scheduler.setting.strategy);
            Ok(Temporary { storage, producer: scheduler.nest(nest)? })
        })
    }

    /// The outermost frame in which these indices have their present values.
    fn home(&self, indices: IndexSet) -> usize {
        let binds = |depth: &usize| {
            self.frames[*depth].context.bound.without(self.frames[depth - 1].context.bound).meets(indices)
        };
        (1..self.frames.len()).rfind(binds).unwrap_or(0)
    }

    /// Schedules a temporary as if the loops inside its frame were not open.
    fn declare(&mut self, depth: usize, schedule: impl FnOnce(&mut Self) -> Bounded<Temporary>) -> Bounded<()> {
        let inner = self.frames.split_off(depth + 1);
        let temporary = schedule(self)?;
        self.frames[depth].temporaries.push(temporary);
        self.frames.extend(inner);
        Ok(())
    }
}
