//! The variables that a reduction runs in.

use crate::expr::{Grouping, Guarded, Kinds, Monoid, MonoidKind, Op};
use crate::ids::LabelId;
use crate::loops::sums::add_exactly;
use crate::loops::{Array, Shape, Stmt, Value};
use crate::lower::expressions::{Expressions, Reduced};

#[derive(Clone)]
pub struct Accumulator {
    pub monoid: Monoid,
    pub running: Value,
    /// Whether it has had a term.
    pub non_empty: Value,
    /// Whether it keeps what its additions round away, once it [takes terms](Self::take_terms).
    pub is_compensated: bool,
    /// What they have rounded away.
    lost: Option<Value>,
    /// The block that its first term leaves.
    exit: Option<LabelId>,
}

impl Accumulator {
    /// Declares its variables, with these names.
    pub fn new(values: Expressions<'_>, monoid: Monoid, start: Value, [running, non_empty]: [&str; 2]) -> Self {
        let running = values.code.variable(running, start);
        let non_empty = values.code.variable(non_empty, false.into());
        Self { monoid, running, non_empty, is_compensated: false, lost: None, exit: None }
    }

    pub fn at_identity(values: Expressions<'_>, monoid: Monoid) -> Self {
        Self::new(values, monoid, values.value(monoid.identity), ["running", "found"])
    }

    pub fn compensated(self, is_compensated: bool) -> Self {
        Self { is_compensated, ..self }
    }

    pub fn result(self) -> Reduced {
        Reduced { value: self.running, non_empty: self.non_empty }
    }

    /// Writes loops that give it terms in turn. `write` is given it as those should see it.
    pub fn take_terms(&self, values: Expressions<'_>, write: impl FnOnce(Self)) {
        let code = values.code;
        let exit = (self.monoid.kind == MonoidKind::Any).then(|| code.new_label());
        let lost = self.is_compensated.then(|| code.variable("lost", Value::zero(self.running.ty)));
        let loops = code.block(|| write(Self { lost: lost.clone(), exit, ..self.clone() }));
        code.extend(match exit {
            Some(label) => vec![Stmt::Escape(label, loops)],
            None => loops,
        });
        if let Some(lost) = lost {
            code.set(&self.running, self.running.clone() + lost);
        }
    }

    /// Whether [`add`](Self::add) can be told not to keep its term.
    pub fn takes_rejects(&self, values: Expressions<'_>) -> bool {
        self.exit.is_none() && !values.kernel.exprs.facts(self.monoid.step).effects
    }

    pub fn add(&self, values: Expressions<'_>, term: Value, keep: Value) {
        let code = values.code;
        let Self { monoid, running, non_empty, .. } = self;
        if let Some(exit) = self.exit {
            code.set(non_empty, true.into());
            return code.emit(Stmt::Leave(exit));
        }
        let keep = code.name("keep", keep);
        let or_zero = |term: Value| keep.clone().select(term, Value::zero(running.ty));
        match (&self.lost, monoid.kind) {
            (Some(lost), _) => {
                let addition = code.with_vars(|vars| add_exactly(running, or_zero(term), vars));
                code.extend(addition.block);
                code.set(lost, lost.clone() + addition.lost);
            }
            (None, _) if monoid.adds_freely() => {
                // No back end fuses a product that has a name.
                let term =
                    if monoid.grouping == Grouping::Fixed { code.name("term", or_zero(term)) } else { or_zero(term) };
                code.set(running, running.clone().accumulate(term));
            }
            // An extreme starts at an infinity and never takes a NaN, so one comparison is enough.
            (None, MonoidKind::Op(op @ (Op::Min | Op::Max))) if running.ty.is(Kinds::FLOAT) => {
                let term = code.name("term", keep.clone().select(term, running.clone()));
                let is_better = term.compare(if op == Op::Min { Op::Lt } else { Op::Gt }, running);
                code.set(running, is_better.select(term, running.clone()));
            }
            (None, _) => {
                code.set(running, keep.clone().select(values.step(*monoid, running.clone(), term), running.clone()))
            }
        }
        code.set(non_empty, non_empty.clone() | keep);
    }

    /// Takes in what another has reduced.
    pub fn absorb(&self, values: Expressions<'_>, part: &Self) {
        values.code.set(&self.running, values.step(self.monoid, self.running.clone(), part.running.clone()));
        values.code.set(&self.non_empty, self.non_empty.clone() | part.non_empty.clone());
    }

    /// The same, where the other has had all the terms.
    pub fn take_over(&self, values: Expressions<'_>, whole: &Self) {
        values.code.set(&self.running, whole.running.clone());
        values.code.set(&self.non_empty, self.non_empty.clone() | whole.non_empty.clone());
    }

    /// The shape of an innermost counted loop with this body, if it gains from several accumulators.
    pub fn loop_shape(&self, values: Expressions<'_>, body: Guarded, streams: Vec<Array>) -> Option<Shape> {
        let running = self.running.variable()?;
        // The optimiser regroups dense reductions of integers by itself.
        let gains = values.kernel.exprs.known(body.value).is_none()
            && (self.running.ty.may_be(Kinds::INEXACT) || !streams.is_empty())
            && values.is_speculatable(body);
        match self.monoid.kind {
            _ if !gains => None,
            _ if self.monoid.adds_freely() => {
                Some(Shape::Sum { running, streams, is_fixed: self.monoid.grouping == Grouping::Fixed })
            }
            MonoidKind::Op(op @ (Op::Min | Op::Max))
                if self.monoid.grouping == Grouping::Free && !self.running.ty.may_be_own() =>
            {
                Some(Shape::Extreme { running, op, is_dense: streams.is_empty() })
            }
            _ => None,
        }
    }
}
