//! Turns expressions into values of the loop IR.
//!
//! A value is computed on demand, once, in the outermost block that has its indices. What may fail, call or loop is
//! kept behind the branch that wants it, and anything else is computed with no branch at all.

use super::builder::{Builder, ScopeKind, Scoped};
use super::checks::{Checks, Dimension};
use super::cursors::Cursors;
use super::fresh::FreshCalls;
use super::ranges::Ranges;
use crate::expr::{Guarded, Monoid, Node, Op, Presence, Type};
use crate::ids::{AccessId, ExprId, IndexSet, ReductionId, TensorId};
use crate::kernel::Kernel;
use crate::loops::{Array, Part, Query, Stmt, Value, ValueKind};
use crate::plan::{Condition, Support, Test};
use crate::strategy::Strategy;

/// A value larger than this gets a name, so that sharing cannot blow the code up.
const LARGEST_UNNAMED: usize = 7;

/// Writes the loops of a temporary, when an expression turns out to need it.
pub trait Producer {
    /// Does nothing for a tensor that is not a temporary, or that is filled already.
    fn fill(&self, access: AccessId);
    /// True for a tensor that is not a temporary.
    fn is_filled(&self, access: AccessId) -> bool;
    fn reduce(&self, reduction: ReductionId) -> Reduced;
}

#[derive(Clone)]
pub struct Reduced {
    pub value: Value,
    pub non_empty: Value,
}

/// A guard and a value that have both been computed. The value is right wherever `keep` holds.
pub struct Speculated {
    pub keep: Value,
    pub value: Value,
}

/// Subscripts that have been checked. Where a failure does not stop the step, they may be used only if it `is_safe`.
pub struct Checked {
    pub at: Vec<Value>,
    pub is_safe: Value,
}

/// What has been computed so far.
pub struct Memo<'a> {
    values: Scoped<'a, ExprId, Value>,
    reductions: Scoped<'a, ReductionId, Reduced>,
    /// The running value and the term, inside a monoid's step.
    arguments: Scoped<'a, usize, Value>,
    waiting: Scoped<'a, ExprId, Waiting>,
    pub fresh: FreshCalls,
}

/// The variables of a hoisted value that waits for its first use.
#[derive(Clone)]
struct Waiting {
    is_done: Value,
    value: Value,
}

impl<'a> Memo<'a> {
    pub fn new(code: &'a Builder<'a>) -> Self {
        Self {
            values: Scoped::new(code),
            reductions: Scoped::new(code),
            arguments: Scoped::new(code),
            waiting: Scoped::new(code),
            fresh: FreshCalls::default(),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Expressions<'a> {
    pub kernel: &'a Kernel,
    pub strategy: Strategy,
    pub code: &'a Builder<'a>,
    pub checks: &'a Checks<'a>,
    pub ranges: &'a Ranges<'a>,
    pub cursors: &'a Cursors<'a>,
    pub memo: &'a Memo<'a>,
    pub producer: &'a dyn Producer,
}

impl Expressions<'_> {
    pub fn value(self, e: ExprId) -> Value {
        let Self { kernel, code, .. } = self;
        let facts = kernel.exprs.facts(e);
        // The program will be thrown away, so any value of the right type does.
        if kernel.exprs.budget.is_exhausted() {
            return Value::zero(facts.ty);
        }
        if let Some(known) = self.known(e) {
            return known;
        }
        if let Node::Call(call, _) = *kernel.exprs.node(e)
            && kernel.calls[call].fresh_along.is_some()
        {
            let innermost = facts.free.iter().filter_map(|index| self.ranges.depth_of(index)).max();
            let home = innermost.unwrap_or(0).max(code.private_depth()).max(code.statement_depth());
            self.memo.fresh.note(code, call, facts.free, home);
            return self.on_first_use(e, home);
        }
        let home = code.home(facts.free);
        if home < code.depth() && !facts.effects {
            return code.at_depth(home, || self.remember(e, code.name("t", self.value(e))));
        }
        let home = home.max(code.private_depth());
        if self.strategy.steps_in_turn && !code.varying(home..code.depth()).is_empty() {
            return self.on_first_use(e, home);
        }
        let value = self.compute(e);
        self.remember(e, if value.size() > LARGEST_UNNAMED { code.name("t", value) } else { value })
    }

    fn known(self, e: ExprId) -> Option<Value> {
        self.memo.values.get(&e).or_else(|| match self.kernel.exprs.node(e) {
            Node::Reduce(id) => Some(self.memo.reductions.get(id)?.value),
            Node::NonEmpty(id) => Some(self.memo.reductions.get(id)?.non_empty),
            Node::Argument(number) => self.memo.arguments.get(number),
            _ => None,
        })
    }

    fn remember(self, e: ExprId, value: Value) -> Value {
        self.memo.values.insert(e, value.clone());
        value
    }

    /// Hoists what may fail or call: it is kept at `home`, but computed only once it is wanted.
    fn on_first_use(self, e: ExprId, home: usize) -> Value {
        let Self { code, memo, .. } = self;
        let (Waiting { is_done, value }, compute) = code.at_depth(home, || {
            let is_private = memo.waiting.depth_of(&e).is_some_and(|depth| depth >= code.private_depth());
            let waiting = memo.waiting.get(&e).filter(|_| is_private).unwrap_or_else(|| {
                let is_done = code.variable("done", false.into());
                let waiting = Waiting { is_done, value: code.variable("kept", Value::zero(self.kernel.exprs.ty(e))) };
                memo.waiting.insert(e, waiting.clone());
                waiting
            });
            let compute = code.block(|| {
                code.set(&waiting.value, self.compute(e));
                code.set(&waiting.is_done, true.into());
            });
            (waiting, compute)
        });
        code.emit(Stmt::If(!is_done, compute, Vec::new()));
        self.remember(e, value)
    }

    fn compute(self, e: ExprId) -> Value {
        let arena = &self.kernel.exprs;
        let ty = arena.ty(e);
        let each = |operands: &[ExprId]| Vec::from_iter(operands.iter().map(|&operand| self.value(operand)));
        match *arena.node(e) {
            Node::Const(value) => Value::constant(value, ty),
            Node::Scalar(scalar) => self.ranges.scalar(scalar),
            Node::Fill(tensor) => Value::new(ValueKind::Ask(Query::Fill(tensor)), ty, Vec::new()),
            Node::Index(index) => self.ranges.index(index),
            Node::Extent(index) => self.ranges.extent(index),
            Node::Size(tensor, dimension) => self.ranges.size(tensor, dimension),
            Node::Identity(tensor) => Value::new(ValueKind::Ask(Query::Identity(tensor)), ty, Vec::new()),
            Node::Recalls(tensor, ref key) => Value::new(ValueKind::Recalls(tensor), ty, each(key)),
            Node::Within(tensor, ref subscripts) => self.checked(tensor, subscripts).is_safe,
            Node::Placed(..) => unreachable!("a writer takes it apart"),
            Node::Entries(tensor) => Value::entries(tensor),
            Node::FillsUp(ref place) => {
                self.checks.sparsity(true.into(), each(place));
                true.into()
            }
            Node::Argument(_) => unreachable!("`step` binds the arguments"),
            Node::Gather(tensor, ref subscripts) => self.gather(tensor, subscripts),
            Node::Read(access) => self.read(access),
            Node::Has(access) => self.has(access),
            Node::Apply(op @ (Op::And | Op::Or), ref sides) if ty == Type::Bool => {
                self.connective(op, sides[0], sides[1])
            }
            Node::Apply(op, ref operands) => {
                let values = each(operands);
                if arena.may_divide_by_zero(op, operands) {
                    self.checks.divisor(&values[1]);
                }
                Value::apply(op, ty, values)
            }
            Node::Call(call, ref arguments) => {
                self.code.variable("called", Value::new(ValueKind::Call(call), ty, each(arguments)))
            }
            Node::If([condition, then, otherwise]) => self.choice(condition, then, otherwise),
            Node::Reduce(id) => self.reduce(id).value,
            Node::NonEmpty(id) => self.reduce(id).non_empty,
            Node::Repeat { monoid, term, count } => self.repeat(monoid, term, count),
        }
    }

    fn reduce(self, id: ReductionId) -> Reduced {
        let reduced = self.producer.reduce(id);
        self.memo.reductions.insert(id, reduced.clone());
        reduced
    }

    /// Does what has to come before the cursors of an access are used.
    pub fn prepare(self, id: AccessId) {
        self.producer.fill(id);
        for computed in self.kernel.exprs.access(id).subscripts.iter().filter_map(|subscript| subscript.computed) {
            if self.ranges.bound_among(computed.free) == computed.free {
                self.ranges.set_computed(computed.value, self.code.name("at", self.value(computed.value)));
            }
        }
    }

    fn read(self, id: AccessId) -> Value {
        self.prepare(id);
        let access = self.kernel.exprs.access(id);
        let cursor = self.cursors.leaf(id);
        let loaded = Value::load(Array::values(access.tensor), access.ty, cursor.position, cursor.present);
        self.code.name(&format!("{}_value", self.kernel.tensor_of(id).name), cursor.value.unwrap_or(loaded))
    }

    fn has(self, id: AccessId) -> Value {
        self.prepare(id);
        let access = self.kernel.exprs.access(id);
        match access.presence {
            _ if let Some(condition) = access.condition => self.value(condition.holds),
            Presence::Always => true.into(),
            Presence::Iterated | Presence::Inside => self.cursors.leaf(id).present,
            Presence::Flagged => {
                let flags = Array { tensor: access.tensor, part: Part::Flags };
                Value::load(flags, Type::Bool, self.cursors.leaf(id).position, true.into())
            }
        }
    }

    /// Reads a dense operand at computed subscripts, after checking each.
    fn gather(self, tensor: TensorId, subscripts: &[ExprId]) -> Value {
        let Checked { at, is_safe } = self.checked(tensor, subscripts);
        let operand = &self.kernel.tensors[tensor];
        let loaded = Value::load(Array::values(tensor), operand.element, self.cursors.offset(tensor, &at), is_safe);
        self.code.name(&format!("{}_value", operand.name), loaded)
    }

    fn checked(self, tensor: TensorId, subscripts: &[ExprId]) -> Checked {
        self.within((0..subscripts.len()).map(|number| Dimension { tensor, number }).zip(subscripts.iter().copied()))
    }

    /// Computes subscripts, and checks that each is inside its dimension.
    pub fn within(self, subscripts: impl Iterator<Item = (Dimension, ExprId)>) -> Checked {
        let kernel = self.kernel;
        let mut checked = Checked { at: Vec::new(), is_safe: true.into() };
        for (dimension, subscript) in subscripts {
            let coordinate = self.code.name("at", self.value(subscript));
            let is_checked_on_entry = matches!(*kernel.exprs.node(subscript), Node::Index(index) if kernel.indices[index].dimensions.contains(&(dimension.tensor, dimension.number)));
            if !is_checked_on_entry {
                self.checks.gather(&coordinate, dimension);
                checked.is_safe =
                    checked.is_safe & (coordinate.below(&self.checks.size(dimension)) | self.strategy.stops_at_failure);
            }
            checked.at.push(coordinate);
        }
        checked
    }

    pub fn condition(self, condition: &Condition) -> Value {
        let test = |test: Option<&Test>| match test {
            None => true.into(),
            Some(&Test::Holds(e)) => self.value(e),
            Some(&Test::Reaches { access, depth }) => {
                self.prepare(access);
                self.cursors.beneath(access, depth).present
            }
            Some(&Test::HasEntries { access, level }) => {
                self.prepare(access);
                let segment = self.cursors.segment(access, level);
                segment.start.below(&segment.end)
            }
        };
        if *condition == Support::Never { false.into() } else { condition.evaluate(&test, |x, y| x & y, |x, y| x | y) }
    }

    /// Whether evaluating it here could fail, call or loop, so that it must not be done in vain.
    fn is_costly(self, e: ExprId) -> bool {
        let arena = &self.kernel.exprs;
        let is_pending = |e: ExprId| {
            let facts = arena.facts(e);
            let is_hoisted = || !facts.effects && self.code.home(facts.free) < self.code.depth();
            (facts.loops || facts.effects) && !is_hoisted() && self.known(e).is_none()
        };
        arena.nodes_under(&[e], &is_pending).into_iter().any(|e| is_pending(e) && arena.is_costly_node(e))
    }

    pub fn is_speculatable(self, body: Guarded) -> bool {
        !body.roots().into_iter().any(|e| self.is_costly(e))
    }

    fn connective(self, op: Op, left: ExprId, right: ExprId) -> Value {
        let first = self.value(left);
        if first.truth() == Some(op == Op::Or) {
            return first;
        }
        if first.truth().is_some() || !self.is_costly(right) {
            return Value::apply(op, Type::Bool, vec![first, self.value(right)]);
        }
        let result = self.code.variable("holds", first);
        self.code.when(if op == Op::And { result.clone() } else { !result.clone() }, || {
            if op == Op::And {
                self.assume(left);
            }
            self.code.set(&result, self.value(right));
        });
        result
    }

    fn choice(self, condition: ExprId, then: ExprId, otherwise: ExprId) -> Value {
        let code = self.code;
        // A reduction's value is known once its loops have said whether it is empty, so that takes no branch.
        let is_one_reduction = matches!(self.kernel.exprs.node(condition), Node::NonEmpty(_));
        if self.is_costly(condition) && !self.is_costly(otherwise) && !is_one_reduction {
            let result = code.variable("chosen", self.value(otherwise));
            self.guarded(condition, &|| code.set(&result, self.value(then)));
            return result;
        }
        let holds = self.value(condition);
        if let Some(known) = holds.truth() {
            return self.value(if known { then } else { otherwise });
        }
        if !self.is_costly(then) && !self.is_costly(otherwise) {
            return holds.select(self.value(then), self.value(otherwise));
        }
        let result = code.variable("chosen", Value::zero(self.kernel.exprs.ty(then)));
        let taken = code.block(|| {
            self.assume(condition);
            code.set(&result, self.value(then));
        });
        code.emit(Stmt::If(holds, taken, code.block(|| code.set(&result, self.value(otherwise)))));
        result
    }

    /// Runs `then` where `guard` holds. A part of the guard that is costly gets a branch of its own,
    /// so that what it computes is still known inside.
    pub fn guarded(self, guard: ExprId, then: &dyn Fn()) {
        let mut parts = self.kernel.exprs.parts(Op::And, guard);
        // A test that takes no loop may spare those that do. It cannot pass one that may fail or call.
        let pure = parts.iter().take_while(|&&part| !self.kernel.exprs.facts(part).effects).count();
        parts[..pure].sort_by_cached_key(|&part| self.is_costly(part));
        self.guarded_by_parts(&parts, then);
    }

    fn guarded_by_parts(self, parts: &[ExprId], then: &dyn Fn()) {
        let Some((_, later)) = parts.split_first() else { return then() };
        let (together, rest) = parts.split_at(1 + later.iter().take_while(|&&part| !self.is_costly(part)).count());
        self.code.when(Value::all(together.iter().map(|&part| self.value(part))), || {
            self.code.inline(ScopeKind::default(), || {
                together.iter().for_each(|&part| self.assume(part));
                self.guarded_by_parts(rest, then);
            });
        });
    }

    /// Computes a guard and a value with no branch. The parts of the guard that are `implied` are left to the caller.
    pub fn speculate(self, body: Guarded, implied: &[ExprId]) -> Speculated {
        let arena = &self.kernel.exprs;
        self.code.inline(ScopeKind::default(), || {
            let mut keep = Value::from(true);
            for part in arena.parts(Op::And, body.guard) {
                if !implied.contains(&part) {
                    keep = keep & self.value(part);
                }
                // What follows matters only if this holds, but its loads have to be safe if it does not.
                self.remember(part, true.into());
                if let Node::Has(access) = *arena.node(part) {
                    self.cursors.assume_present(access, false);
                }
            }
            Speculated { keep, value: self.value(body.value) }
        })
    }

    /// Takes `guard` as true from here on, inside a branch that has tested it.
    fn assume(self, guard: ExprId) {
        for part in self.kernel.exprs.parts(Op::And, guard) {
            self.remember(part, true.into());
        }
        self.assume_operands(guard);
    }

    /// The same for a loop's precondition. A term that asked again would be a select, which keeps its product from fusing.
    pub fn assume_condition(self, condition: &Condition) {
        for part in condition.clone().conjuncts() {
            if let Support::Leaf(Test::Holds(holds)) = part {
                self.remember(holds, true.into());
            }
        }
    }

    /// Notes that the operands without which `guard` is false are present, as far down as they are bound.
    pub fn assume_operands(self, guard: ExprId) {
        self.kernel
            .exprs
            .required_accesses(guard)
            .into_iter()
            .for_each(|access| self.cursors.assume_present(access, true));
    }

    /// One step of a reduction.
    pub fn step(self, monoid: Monoid, running: Value, term: Value) -> Value {
        if monoid.adds_freely() {
            return running.accumulate(term);
        }
        let term = if monoid.is_operator() { term } else { self.code.name("term", term) };
        self.code.inline(ScopeKind::varying(IndexSet::ARGUMENTS), || {
            self.memo.arguments.insert(0, running);
            self.memo.arguments.insert(1, term);
            self.value(monoid.step)
        })
    }

    /// Reduces equal terms by doubling.
    fn repeat(self, monoid: Monoid, term: ExprId, count: ExprId) -> Value {
        let code = self.code;
        let total = code.variable("total", self.value(monoid.identity));
        let power = code.variable("power", self.value(term));
        let left = code.variable("left", self.value(count));
        let is_left = Value::from(0).below(&left);
        let combine_into = |running: &Value| code.set(running, self.step(monoid, running.clone(), power.clone()));
        let body = code.block(|| {
            code.when(Value::from(0).below(&(left.clone() & 1)), || combine_into(&total));
            code.set(&left, left.clone() / 2);
            code.when(is_left.clone(), || combine_into(&power));
        });
        code.emit(Stmt::While(is_left, body));
        total
    }
}
