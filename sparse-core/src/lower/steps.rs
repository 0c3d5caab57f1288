//! Walks the plan, and produces each temporary when an expression first needs it.

use super::builder::{Builder, ScopeKind, Scoped, variable_name};
use super::checks::Checks;
use super::cursors::Cursors;
use super::expressions::{Expressions, Memo, Producer, Reduced};
use super::grid::{self, Lists};
use super::loops::Loop;
use super::ranges::Ranges;
use super::writers::{Accumulator, Writers};
use super::{allocations, recurrences, shapes, threads};
use crate::ids::{AccessId, ExprId, ReductionId, TensorId};
use crate::kernel::{Kernel, Returned, Role, Scalar, Use};
use crate::loops::{Allocation, Effect, Stmt, Value};
use crate::plan::{ForEntries, Forall, Parallelism, Step, Storage, Temporary, Terms};
use crate::strategy::Strategy;
use std::cell::RefCell;
use std::ops::Range;

pub struct Parts<'a> {
    pub kernel: &'a Kernel,
    pub strategy: Strategy,
    pub code: &'a Builder<'a>,
    pub checks: &'a Checks<'a>,
    pub ranges: &'a Ranges<'a>,
    pub cursors: &'a Cursors<'a>,
    pub memo: &'a Memo<'a>,
}

struct Walker<'a> {
    parts: Parts<'a>,
    writers: Writers<'a>,
    /// The temporaries of the `Where`s around the present step, outermost first.
    declared: RefCell<Vec<&'a Temporary>>,
    allocated: Scoped<'a, TensorId, ()>,
    filled: Scoped<'a, TensorId, ()>,
}

pub fn write<'a>(root: &'a Step, parts: Parts<'a>) {
    let code = parts.code;
    let declared = RefCell::default();
    let walker = Walker {
        parts,
        writers: Writers::new(code),
        declared,
        allocated: Scoped::new(code),
        filled: Scoped::new(code),
    };
    shapes::check(walker.values());
    walker.step(root);
}

impl<'a> Walker<'a> {
    fn values(&self) -> Expressions<'_> {
        let Parts { kernel, strategy, code, checks, ranges, cursors, memo } = self.parts;
        Expressions { kernel, strategy, code, checks, ranges, cursors, memo, producer: self }
    }

    fn step(&self, step: &'a Step) {
        let values = self.values();
        let Expressions { kernel, code, ranges, .. } = values;
        // The program will be thrown away.
        if kernel.exprs.budget.is_exhausted() {
            return;
        }
        match step {
            Step::Sequence(steps) => steps.iter().for_each(|step| self.step(step)),
            Step::Action { bounds, defines, body } => {
                if let Some(variable) = *defines {
                    let Scalar { source, ty, .. } = &kernel.scalars[variable];
                    ranges.define(variable, code.variable(&variable_name(source), Value::zero(*ty)));
                }
                code.inline(ScopeKind::way(), || {
                    bounds.iter().for_each(|bound| shapes::check_bound(values, bound));
                    self.step(body);
                });
            }
            Step::If { condition, then, otherwise } => {
                let [then, otherwise] = [then, otherwise].map(|steps| code.block(|| self.step(steps)));
                code.emit(Stmt::If(ranges.scalar(*condition), then, otherwise));
            }
            Step::For(plan) => recurrences::write(values, plan, || self.step(&plan.body)),
            Step::Forall(forall) => self.forall(forall),
            Step::ForEntries(entries) => self.for_entries(entries),
            Step::Where { temporaries, consumer } => {
                let outside = self.declared.borrow().len();
                self.declared.borrow_mut().extend(temporaries);
                self.step(consumer);
                self.declared.borrow_mut().truncate(outside);
            }
            Step::Choose { terms, few, many } => {
                let are_few = allocations::has_few_terms(values, terms);
                let few = code.block(|| self.step(few));
                code.emit(Stmt::If(are_few, few, code.block(|| self.step(many))));
            }
            Step::Branch { when, then, otherwise, .. } => {
                let way = |step| code.scope(ScopeKind::way(), || self.step(step)).0;
                code.emit(Stmt::If(values.value(*when), way(then), way(otherwise)));
            }
            &Step::Transpose { access, source } => {
                code.effect(Effect::Transpose { tensor: kernel.exprs.access(access).tensor, source, has_values: true });
            }
            Step::Assign(assign) => self.writers.assign(values, *assign),
            Step::SortedScatter { scatter, producer } => Lists { values }.scatter(*scatter, || self.step(producer)),
            &Step::CheckSparsity { fills_up, indices } => {
                values.checks.sparsity(values.value(fills_up), Vec::new());
                values.memo.fresh.discard(indices);
            }
            &Step::Fill(access) => self.fill(access),
            &Step::FindDiagonal { table, source } => {
                code.effect(Effect::FindDiagonal { table, source });
                values.cursors.set_diagonal(source, table);
            }
            &Step::Reopen(tensor) => code.effect(Effect::Reopen(tensor)),
            Step::Remember { tensor, key } => {
                code.effect(Effect::Remember {
                    tensor: *tensor,
                    key: key.iter().map(|&part| values.value(part)).collect(),
                });
            }
            Step::Output { output, producer } => allocations::output(values, output, || self.step(producer)),
            &Step::Set(variable, value) => code.set(&ranges.scalar(variable), values.value(value)),
            Step::Return => {
                let scalars = kernel.results.iter().filter_map(|result| match *result {
                    Returned::Variable(variable) => Some(ranges.scalar(variable)),
                    Returned::Tensor(_) => None,
                });
                code.effect(Effect::Return(scalars.collect()));
            }
        }
    }

    fn forall(&self, plan: &'a Forall) {
        let values = self.values();
        match &plan.parallelism {
            Parallelism::Chunks(chunks) => {
                let extent = values.ranges.extent(plan.index);
                threads::in_chunks(values, &self.writers, chunks, plan.index, extent, |chunk| {
                    self.chunk(plan, Some(&chunk))
                });
            }
            _ => self.chunk(plan, None),
        }
    }

    /// All of a loop, or one chunk of it.
    fn chunk(&self, plan: &'a Forall, chunk: Option<&Range<Value>>) {
        let values = self.values();
        let code = values.code;
        code.when(values.condition(&plan.merge.precondition), || {
            code.inline(ScopeKind::default(), || {
                let active = Loop::start(plan, values, &self.writers, chunk);
                code.inline(ScopeKind { is_loop: true, ..ScopeKind::varying(plan.index.into()) }, || {
                    self.traverse(plan, active)
                });
            });
        });
    }

    fn traverse(&self, plan: &'a Forall, active: Loop<'_>) {
        let Parts { kernel, ranges, .. } = self.parts;
        let appender = &self.writers.appender;
        match (&plan.parallelism, plan.segment) {
            (&Parallelism::AllAtOnce { reduces }, _) => grid::write(&active, reduces, &|| self.step(&plan.body)),
            (_, None) => threads::write(active, plan, &|body| self.step(body)),
            (_, Some(segment)) => {
                let body = |body: &'a Step| {
                    let coordinate = ranges.index(plan.index);
                    appender.around_step(kernel, segment, coordinate, ranges.extent(plan.index), || self.step(body));
                };
                appender.around_loop(kernel, segment, active.most_steps(), || threads::write(active, plan, &body));
            }
        }
    }

    fn for_entries(&self, plan: &'a ForEntries) {
        let values = self.values();
        let writers = &self.writers;
        self.fill(plan.operand);
        let count = Value::entries(values.kernel.exprs.access(plan.operand).tensor);
        let in_turn = |range| threads::over_entries(values, writers, plan, range, || self.step(&plan.body));
        match plan.parallelism {
            Parallelism::Sequential => in_turn(0.into()..count),
            Parallelism::Chunks(ref chunks) => {
                threads::in_chunks(values, writers, chunks, plan.indices[0], count, in_turn)
            }
            Parallelism::AllAtOnce { reduces } => {
                grid::over_entries(values, writers, plan, reduces, || self.step(&plan.body))
            }
        }
    }

    /// Runs `produce` with the innermost temporary that `is_wanted`, where only those before it are declared.
    fn producing<R>(&self, is_wanted: impl Fn(Storage) -> bool, produce: impl FnOnce(&'a Temporary) -> R) -> R {
        let place = self.declared.borrow().iter().rposition(|temporary| is_wanted(temporary.storage));
        let later = self.declared.borrow_mut().split_off(place.expect("a verified plan declares what it reads"));
        let result = produce(later[0]);
        self.declared.borrow_mut().extend(later);
        result
    }

    /// Allocates a temporary once for each thread, which fills it again and again, or else as soon as what it `needs` is known.
    fn for_each_thread(&self, tensor: TensorId, needs: Option<ExprId>, allocate: impl FnOnce()) {
        let Parts { kernel, code, ranges, .. } = self.parts;
        let depths = kernel.uses(needs.as_slice()).into_iter().map(|used| match used {
            Use::Variable(variable) if ranges.depth_of_scalar(variable) <= code.private_depth() => 0,
            _ => code.statement_depth(),
        });
        code.at_depth(depths.fold(code.private_depth(), usize::max), || {
            if self.allocated.depth_of(&tensor) != Some(code.depth()) {
                allocate();
                self.allocated.insert(tensor, ());
            }
        });
    }

    fn produce_tensor(&self, tensor: TensorId, temporary: &'a Temporary) {
        let values = self.values();
        let Expressions { code, ranges, .. } = values;
        let produce = || self.step(&temporary.producer);
        match temporary.storage {
            Storage::Dense(target) => {
                allocations::accumulators(values, target);
                produce();
            }
            Storage::Table(access) if !values.kernel.exprs.access(access).context.is_empty() => {
                let identity = Value::zero(values.kernel.exprs.access(access).ty);
                let allocation = Allocation::Accumulators { identity, is_flagged: false };
                self.for_each_thread(tensor, None, || {
                    code.effect(Effect::Allocate { tensor, shape: ranges.shape(access), allocation })
                });
                produce();
            }
            Storage::Table(access) => {
                code.effect(Effect::Allocate { tensor, shape: ranges.shape(access), allocation: Allocation::Dense });
                produce();
            }
            Storage::Built(access) => {
                let fill = Value::zero(values.kernel.exprs.access(access).ty);
                let allocation = Allocation::Builder { fill, entries: 0.into() };
                code.effect(Effect::Allocate { tensor, shape: ranges.shape(access), allocation });
                produce();
                code.effect(Effect::Seal(tensor));
            }
            Storage::Workspace { access, monoid, is_sorted } => {
                self.for_each_thread(tensor, monoid.map(|it| it.identity), || {
                    allocations::workspace(values, access, monoid, is_sorted)
                });
                produce();
                code.effect(Effect::Drain(tensor));
            }
            Storage::Best { access, count } => {
                self.for_each_thread(tensor, Some(count), || {
                    let allocation = Allocation::Best(values.value(count));
                    code.effect(Effect::Allocate { tensor, shape: ranges.shape(access), allocation });
                });
                produce();
                code.effect(Effect::Drain(tensor));
            }
            Storage::List { access, unsorted, terms } => {
                Lists { values }.temporary(tensor, ranges.shape(access), unsorted, terms, produce)
            }
            Storage::Scalar { .. } | Storage::ListedScalar { .. } => unreachable!("a scalar has no access"),
        }
    }
}

impl Producer for Walker<'_> {
    fn is_filled(&self, access: AccessId) -> bool {
        let kernel = self.parts.kernel;
        kernel.tensor_of(access).role != Role::Temporary
            || self.filled.get(&kernel.exprs.access(access).tensor).is_some()
    }

    fn fill(&self, id: AccessId) {
        if self.is_filled(id) {
            return;
        }
        let Parts { kernel, code, .. } = self.parts;
        let access = kernel.exprs.access(id);
        let holds_it = |storage: Storage| {
            storage.access().is_some_and(|written| kernel.exprs.access(written).tensor == access.tensor)
        };
        code.at_depth(code.home(access.context), || {
            self.producing(holds_it, |temporary| self.produce_tensor(access.tensor, temporary));
            self.filled.insert(access.tensor, ());
        });
    }

    fn reduce(&self, reduction: ReductionId) -> Reduced {
        let values = self.values();
        let monoid = values.kernel.exprs.reduction(reduction).monoid;
        self.producing(
            |storage| storage.reduction() == Some(reduction),
            |Temporary { storage, producer }| {
                if let Storage::ListedScalar { tensor, terms, .. } = *storage {
                    return Lists { values }.scalar(tensor, Terms { tensor: terms, monoid }, || self.step(producer));
                }
                let is_compensated = matches!(storage, Storage::Scalar { is_compensated: true, .. });
                let total = Accumulator::at_identity(values, monoid).compensated(is_compensated);
                let produce = |accumulator: Accumulator| {
                    self.writers.accumulators.insert(reduction, accumulator);
                    self.step(producer);
                };
                // Otherwise each chunk, or each step, has an accumulator of its own.
                match producer.is_sequential() {
                    true => total.take_terms(values, produce),
                    false => produce(total.clone()),
                }
                total.result()
            },
        )
    }
}
