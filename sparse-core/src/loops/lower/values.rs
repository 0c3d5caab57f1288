//! An expression goes in, and a value of the loop IR comes out: hoisted where it can be, and behind a branch where it
//! must be lazy.

use super::{Body, Lowerer};
use crate::expr::{Combine, Meaning, Node, Op, Type};
use crate::ids::{ExprId, IndexSet};
use crate::loops::{Query, Stmt, Value, ValueKind};

/// A value larger than this gets a name, so that sharing cannot blow the code up.
const LARGEST_UNNAMED: usize = 7;

impl Lowerer<'_> {
    pub(super) fn value(&mut self, e: ExprId) -> Value {
        if let Some(known) = self.find(|scope| scope.values.get(&e)) {
            return known;
        }
        if let Node::Call(call, _) = *self.kernel.exprs.node(e)
            && self.kernel.calls[call].fresh_along.is_some()
        {
            return self.fresh_call(e, call);
        }
        let facts = self.kernel.exprs.facts(e);
        let home = self.home(facts.free);
        if home < self.scopes.len() && !facts.effects {
            return self.at_depth(home, |lowerer| {
                let value = lowerer.value(e);
                let value = lowerer.name("t", value);
                lowerer.remember(e, value)
            });
        }
        let home = home.max(self.private_depth());
        // On a grid, no step can keep a value for the next.
        if !self.is_grid() && self.scopes[home..].iter().any(|scope| !scope.varying.is_empty()) {
            return self.on_first_use(e, home);
        }
        let value = self.compute(e);
        let value = if value.size() > LARGEST_UNNAMED { self.name("t", value) } else { value };
        self.remember(e, value)
    }

    pub(super) fn remember(&mut self, e: ExprId, value: Value) -> Value {
        self.scope().values.insert(e, value.clone());
        value
    }

    /// Hoists what may fail or call: it is kept at `home`, but computed only once it is wanted.
    pub(super) fn on_first_use(&mut self, e: ExprId, home: usize) -> Value {
        let zero = Value::zero(self.kernel.exprs.ty(e));
        let (is_done, value, compute) = self.at_depth(home, |lowerer| {
            let private = &lowerer.scopes[lowerer.private_depth() - 1..];
            let [is_done, value] =
                private.iter().find_map(|scope| scope.waiting.get(&e)).cloned().unwrap_or_else(|| {
                    let pair = [lowerer.variable("done", false.into()), lowerer.variable("kept", zero)];
                    lowerer.scope().waiting.insert(e, pair.clone());
                    pair
                });
            let compute = lowerer.block(|lowerer| {
                let computed = lowerer.compute(e);
                lowerer.set(&value, computed);
                lowerer.set(&is_done, true.into());
            });
            (is_done, value, compute)
        });
        self.emit(Stmt::If(!is_done, compute, Vec::new()));
        self.remember(e, value)
    }

    fn compute(&mut self, e: ExprId) -> Value {
        let ty = self.kernel.exprs.ty(e);
        match self.kernel.exprs.node(e).clone() {
            Node::Const(value) => Value::constant(value, ty),
            Node::Scalar(scalar) => Value::new(ValueKind::Scalar(scalar), ty, Vec::new()),
            Node::Fill(tensor) => Value::new(ValueKind::Ask(Query::Fill(tensor)), ty, Vec::new()),
            Node::Index(index) => self.index(index),
            Node::Extent(index) => self.extent(index),
            Node::Size(tensor, dimension) => Value::ask(Query::Size(tensor, dimension)),
            Node::Gather(tensor, subscripts) => self.gather(tensor, &subscripts),
            Node::Argument(_) => unreachable!("`step` binds the arguments"),
            Node::Read(access) => self.read(access),
            Node::Has(access) => self.has(access),
            Node::Apply(op @ (Op::And | Op::Or), sides) if ty == Type::Bool => self.connective(op, sides[0], sides[1]),
            Node::Apply(op, operands) => {
                let values = Vec::from_iter(operands.iter().map(|&operand| self.value(operand)));
                if self.kernel.exprs.may_divide_by_zero(op, &operands) {
                    self.check_divisor(&values[1]);
                }
                match op.law().meaning {
                    Meaning::Primitive(_) => Value::apply(op, ty, values),
                    Meaning::Defined(define) => {
                        let defined = define(&mut self.kernel.exprs, &operands);
                        self.value(defined)
                    }
                }
            }
            Node::Call(call, arguments) => {
                let arguments = arguments.into_iter().map(|argument| self.value(argument)).collect();
                self.variable("called", Value::new(ValueKind::Call(call), ty, arguments))
            }
            Node::If([condition, then, otherwise]) => self.choice(condition, then, otherwise),
            Node::Fold(fold) => self.fold(fold)[0].clone(),
            Node::Found(fold) => self.fold(fold)[1].clone(),
            Node::Repeat { combine, term, count } => self.repeat(combine, term, count),
        }
    }

    /// Whether evaluating it here could fail, call or loop, so that it must not be done in vain.
    pub(super) fn is_costly(&self, e: ExprId) -> bool {
        let arena = &self.kernel.exprs;
        let is_pending = |e: ExprId| {
            let facts = arena.facts(e);
            let is_hoisted = !facts.effects && self.home(facts.free) < self.scopes.len();
            (facts.loops || facts.effects) && !is_hoisted && self.find(|scope| scope.values.get(&e)).is_none()
        };
        arena.nodes_under(&[e], &is_pending).into_iter().filter(|&e| is_pending(e)).any(|e| match arena.node(e) {
            Node::Apply(op, operands) => arena.may_divide_by_zero(*op, operands),
            node => !matches!(node, Node::If(_)),
        })
    }

    fn connective(&mut self, op: Op, left: ExprId, right: ExprId) -> Value {
        let first = self.value(left);
        if first.truth() == Some(op == Op::Or) {
            return first;
        }
        if first.truth().is_some() || !self.is_costly(right) {
            return Value::apply(op, Type::Bool, vec![first, self.value(right)]);
        }
        let result = self.variable("holds", first);
        self.when(if op == Op::And { result.clone() } else { !result.clone() }, |lowerer| {
            if op == Op::And {
                lowerer.assume(left, true);
            }
            let second = lowerer.value(right);
            lowerer.set(&result, second);
        });
        result
    }

    fn choice(&mut self, condition: ExprId, then: ExprId, otherwise: ExprId) -> Value {
        if self.is_costly(condition) && !self.is_costly(otherwise) {
            let start = self.value(otherwise);
            let result = self.variable("chosen", start);
            self.guarded(&self.kernel.exprs.parts(Op::And, condition), &mut |lowerer| {
                let value = lowerer.value(then);
                lowerer.set(&result, value);
            });
            return result;
        }
        let holds = self.value(condition);
        if let Some(known) = holds.truth() {
            return self.value(if known { then } else { otherwise });
        }
        if !self.is_costly(then) && !self.is_costly(otherwise) {
            return holds.select(self.value(then), self.value(otherwise));
        }
        let result = self.variable("chosen", Value::zero(self.kernel.exprs.ty(then)));
        let [then, otherwise] = [(then, true), (otherwise, false)].map(|(branch, is_taken)| {
            self.block(|lowerer| {
                if is_taken {
                    lowerer.assume(condition, true);
                }
                let value = lowerer.value(branch);
                lowerer.set(&result, value);
            })
        });
        self.emit(Stmt::If(holds, then, otherwise));
        result
    }

    /// Runs `then` where `guard` holds. A part of the guard that is costly gets a branch of its own,
    /// so that what it computes is still known inside.
    pub(super) fn guarded(&mut self, guard: &[ExprId], then: &mut dyn FnMut(&mut Self)) {
        let Some((_, rest)) = guard.split_first() else { return then(self) };
        let together = 1 + rest.iter().take_while(|&&part| !self.is_costly(part)).count();
        let holds = guard[..together].iter().fold(Value::from(true), |all, &part| all & self.value(part));
        self.when(holds, |lowerer| {
            lowerer.inline(IndexSet::EMPTY, |lowerer| {
                guard[..together].iter().for_each(|&part| lowerer.assume(part, true));
                lowerer.guarded(&guard[together..], then);
            });
        });
    }

    /// Computes a guard and a value with no branch. The value is right wherever the guard holds.
    /// The parts of the guard that are `settled` are left to the caller.
    pub(super) fn speculate(&mut self, [guard, value]: Body, settled: &dyn Fn(&Self, ExprId) -> bool) -> [Value; 2] {
        self.inline(IndexSet::EMPTY, |lowerer| {
            let mut keep = Value::from(true);
            for part in lowerer.kernel.exprs.parts(Op::And, guard) {
                if !settled(lowerer, part) {
                    keep = keep & lowerer.value(part);
                }
                lowerer.assume(part, false);
            }
            [keep, lowerer.value(value)]
        })
    }

    /// Takes `guard` as true from here on. Unless it `is_tested` by a branch, loads must stay safe
    /// where it is false.
    fn assume(&mut self, guard: ExprId, is_tested: bool) {
        for part in self.kernel.exprs.parts(Op::And, guard) {
            self.remember(part, true.into());
        }
        self.assume_present(guard, is_tested);
    }

    /// One step of a fold.
    pub(super) fn step(&mut self, combine: Combine, running: Value, term: Value) -> Value {
        if combine.adds_freely() {
            return running.accumulate(term);
        }
        let term = if combine.is_operator() { term } else { self.name("term", term) };
        self.inline(IndexSet::ARGUMENTS, |lowerer| {
            let arguments = lowerer.kernel.exprs.arguments(running.ty);
            lowerer.scope().values.extend(arguments.into_iter().zip([running, term]));
            lowerer.value(combine.step)
        })
    }

    /// Folds equal terms by doubling.
    fn repeat(&mut self, combine: Combine, term: ExprId, count: ExprId) -> Value {
        let [total, power, left] = [("total", combine.identity), ("power", term), ("left", count)].map(|(name, e)| {
            let start = self.value(e);
            self.variable(name, start)
        });
        let is_left = Value::from(0).below(&left);
        let body = self.block(|lowerer| {
            let combine_into = |lowerer: &mut Self, running: &Value| {
                let next = lowerer.step(combine, running.clone(), power.clone());
                lowerer.set(running, next);
            };
            lowerer.when(Value::from(0).below(&(left.clone() & 1)), |lowerer| combine_into(lowerer, &total));
            lowerer.set(&left, left.clone() / 2);
            lowerer.when(is_left.clone(), |lowerer| combine_into(lowerer, &power));
        });
        self.emit(Stmt::While(is_left, body));
        total
    }
}
