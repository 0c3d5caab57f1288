//! Outputs and temporaries whose steps list their entries, since they can neither append nor update a shared slot.
//!
//! The list is sorted afterwards. Terms that meet in a slot then lie side by side, in the order that they were listed
//! in, and are reduced like a row.

use super::steps::{independent, reducing};
use crate::expr::{Monoid, MonoidKind, Op, Type};
use crate::ids::TensorId;
use crate::loops::sums::carry;
use crate::loops::{Allocation, Array, Effect, Part, Query, Stmt, Value};
use crate::lower::expressions::{Expressions, Reduced};
use crate::lower::writers::{Accumulator, store_slot};
use crate::plan::{SortedScatter, Terms};
use std::ops::Range;

pub struct Lists<'a> {
    pub values: Expressions<'a>,
}

fn boundary(tensor: TensorId, level: usize, at: Value) -> Value {
    Value::index(Array { tensor, part: Part::Positions(level) }, at)
}

impl Lists<'_> {
    /// Has `produce` list the entries of a tensor, and sorts them.
    fn list(&self, tensor: TensorId, shape: Vec<Value>, allocation: Allocation, produce: impl FnOnce()) {
        self.values.code.effect(Effect::Allocate { tensor, shape, allocation });
        produce();
        self.values.code.effect(Effect::Drain(tensor));
    }

    /// The same for a temporary, whose slots then get the reduction of their terms if it has those.
    pub fn temporary(
        &self,
        tensor: TensorId,
        shape: Vec<Value>,
        unsorted: usize,
        terms: Option<Terms>,
        produce: impl FnOnce(),
    ) {
        let Expressions { kernel, code, cursors, .. } = self.values;
        let rank = shape.len();
        let fill = Value::zero(kernel.tensors[tensor].element);
        self.list(tensor, shape, Allocation::List { fill, unsorted, terms: terms.map(|terms| terms.tensor) }, produce);
        let mut slots = 0.into()..Value::entries(tensor);
        // Inside a loop, the one list holds the temporaries of all its steps.
        if !code.varying(0..code.depth()).is_empty() {
            let root = code.variable("root", Value::ask(Query::Item));
            cursors.set_root(tensor, root.clone());
            let first_slot =
                |parent: Value| (0..rank).fold(parent, |position, level| boundary(tensor, level, position));
            slots = first_slot(root.clone())..first_slot(root + 1);
        }
        let Some(terms) = terms else { return };
        let identity = self.values.value(terms.monoid.identity);
        independent(self.values, "slot", slots, |slot| {
            let reduced = self.reduce_run(terms, &slot, identity);
            code.effect(Effect::store(Array::values(tensor), slot, reduced));
        });
    }

    /// A reduction whose terms have to be taken in order, through a temporary with no dimensions.
    pub fn scalar(&self, tensor: TensorId, terms: Terms, produce: impl FnOnce()) -> Reduced {
        let Expressions { kernel, code, cursors, .. } = self.values;
        self.temporary(tensor, Vec::new(), 0, Some(terms), produce);
        let root = cursors.root(tensor);
        let non_empty = boundary(terms.tensor, 0, root.clone()).below(&boundary(terms.tensor, 0, root.clone() + 1));
        let value = Value::load(Array::values(tensor), kernel.tensors[tensor].element, root, true.into());
        Reduced { value: code.name("reduced", value), non_empty: code.name("found", non_empty) }
    }

    pub fn scatter(&self, scatter: SortedScatter, produce: impl FnOnce()) {
        let SortedScatter { target, reached, terms } = scatter;
        let dense = self.values.kernel.exprs.access(target.access);
        let allocation = Allocation::List { fill: Value::zero(dense.ty), unsorted: 1, terms: Some(terms) };
        self.list(reached, vec![Value::entries(dense.tensor)], allocation, produce);
        independent(self.values, "number", 0.into()..Value::entries(reached), |number| {
            let slots = Array { tensor: reached, part: Part::Coordinates(0) };
            let slot = self.values.code.name("slot", Value::index(slots, number.clone()));
            let start = Value::load(Array::values(dense.tensor), dense.ty, slot.clone(), true.into());
            let reduced = self.reduce_run(Terms { tensor: terms, monoid: target.monoid }, &number, start);
            store_slot(self.values, target, slot, reduced);
        });
    }

    /// Reduces the terms that met in one slot of a list.
    fn reduce_run(&self, Terms { tensor, monoid }: Terms, slot: &Value, start: Value) -> Value {
        let values = self.values;
        let code = values.code;
        let run = code.name("terms", boundary(tensor, 0, slot.clone()))
            ..code.name("terms", boundary(tensor, 0, slot.clone() + 1));
        let ty = start.ty;
        let term = |at: &Value| Value::load(Array::values(tensor), ty, at.clone(), true.into());
        if monoid.kind == MonoidKind::FirstGap {
            let is_ahead = |at: &Value| term(at).compare(Op::Ne, &(at.clone() - run.start.clone()));
            return code.first_where("gap", run.clone(), is_ahead) - run.start;
        }
        let total = Accumulator::new(values, monoid, start, ["running", "found"]);
        if monoid.is_ordered() {
            self.in_order(&total, monoid, run, &term);
        } else {
            reducing(values, &total, "at", run, |at, part| part.add(values, term(&at), true.into()));
        }
        total.running
    }

    fn in_order(&self, total: &Accumulator, monoid: Monoid, run: Range<Value>, term: &dyn Fn(&Value) -> Value) {
        let code = self.values.code;
        let rest = monoid.adds_sequentially().then(|| code.variable("rest", Value::zero(total.running.ty)));
        let (var, at) = code.new_var("at", Type::Usize);
        let body = match rest {
            Some(rest) => code.with_vars(|vars| carry(&total.running, term(&at) + rest.clone(), &rest, vars)),
            None => code.block(|| total.add(self.values, term(&at), true.into())),
        };
        code.emit(Stmt::counted(var, run, body));
    }
}
