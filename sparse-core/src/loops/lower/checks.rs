//! Every check that a kernel makes when it runs: when it fails, and what the error then says.
//!
//! Each becomes an [`Effect::Check`] and a row of the program's [`Failure`]s, so no back end knows one from another.

use super::Lowerer;
use super::ranges::whole;
use crate::expr::{Op, Type};
use crate::ids::{IndexId, IndexSet, TensorId};
use crate::kernel::Bound;
use crate::loops::{Effect, Failure, Query, Value};

/// Inside loops subscripts are computed in `i64`, which is safe while they and their dimensions stay below this.
const LARGEST_SUBSCRIPT: i128 = 1 << 61;

type Dimension = (TensorId, usize);

/// A sentence with numbers in it that are known only when the kernel runs.
#[derive(Clone)]
struct Message {
    pieces: Vec<String>,
    numbers: Vec<Value>,
}

impl Message {
    fn new(text: String) -> Self {
        Self { pieces: vec![text], numbers: Vec::new() }
    }

    fn text(mut self, text: &str) -> Self {
        self.pieces.last_mut().expect("it starts with a piece").push_str(text);
        self
    }

    fn number(mut self, number: Value) -> Self {
        self.numbers.push(number);
        self.pieces.push(String::new());
        self
    }
}

fn size((tensor, dimension): Dimension) -> Value {
    Value::ask(Query::Size(tensor, dimension))
}

impl Lowerer<'_> {
    /// On entry. Every unchecked access relies on these.
    pub(super) fn check_shapes(&mut self) {
        for id in self.kernel.indices.ids() {
            let (index, extent) = (self.kernel.indices[id].clone(), self.size_index(id));
            for (number, &dimension) in index.dimensions.iter().enumerate() {
                match index.extent {
                    Some(_) => self.check_extent(id, &extent, dimension),
                    None if number > 0 => self.check_agreement(id, [index.dimensions[0], dimension]),
                    None => {}
                }
            }
        }
        for bound in self.kernel.bounds.clone() {
            let is_reached = self.is_reached(&bound);
            let ends = self.span(&bound.subscript, IndexSet::EMPTY, Type::I128);
            self.when(is_reached, |lowerer| lowerer.check_reach(&bound, ends));
        }
    }

    /// Two dimensions with one index must have one size.
    fn check_agreement(&mut self, index: IndexId, [first, second]: [Dimension; 2]) {
        let message = self.naming(self.about(&format!("`{}` runs over ", self.kernel.names(&[index]))), first);
        let message = self.naming(message.text(" and "), second);
        self.fail_if(size(first).compare(Op::Ne, &size(second)), "Shape", message);
    }

    /// A range set by `extent` must stay inside a dimension, and cover all of a target's.
    fn check_extent(&mut self, index: IndexId, extent: &Value, of: Dimension) {
        let message = self.about(&format!("`{}` has extent ", self.kernel.names(&[index]))).number(extent.clone());
        let message = self.naming(message.text(" but runs over "), of);
        let misfit = if self.kernel.output == Some(of.0) { Op::Ne } else { Op::Gt };
        self.fail_if(extent.compare(misfit, &size(of)), "Shape", message);
    }

    /// A subscript that runs between these ends must stay inside its dimension, unless it is padded.
    fn check_reach(&mut self, bound: &Bound, ends: [Value; 2]) {
        let ([low, high], of) = (ends.map(|end| self.name("end", end)), (bound.tensor, bound.dimension));
        let message = self.about(&format!("`{}` runs from ", self.kernel.show_subscript(&bound.subscript)));
        let message = self.naming(message.number(low.clone()).text(" to ").number(high.clone()).text(" over "), of);
        let size = size(of).cast(Type::I128);
        if !bound.is_padded {
            let leaves = low.below(&Value::zero(Type::I128)) | high.compare(Op::Ge, &size);
            self.fail_if(leaves, "Shape", message.clone().text("; to pad instead, read it with `get`"));
        }
        let is_huge = size.max(high - low).compare(Op::Ge, &whole(LARGEST_SUBSCRIPT, Type::I128));
        self.fail_if(is_huge, "TooLarge", message.text(", but such a subscript needs sizes below 2^61"));
    }

    /// A subscript that gives `index` its range must not start below zero, nor count down from past the end, or the
    /// range would be empty by accident.
    ///
    /// The `rest` of it runs between these ends. If that is too long for the dimension, as a filter that is longer than
    /// its input is, no start would help, and the range is rightly empty.
    pub(super) fn check_start(&mut self, index: IndexId, coefficient: i128, rest: &Bound, [low, high]: [Value; 2]) {
        let of = (rest.tensor, rest.dimension);
        let subscript = rest.subscript.plus(coefficient, &index.into()).expect("it was written so");
        let size = size(of).cast(Type::I128);
        let is_low = low.below(&Value::zero(Type::I128));
        let is_high = Value::from(coefficient < 0) & high.compare(Op::Ge, &size);
        let could_fit = self.is_reached(rest) & (high.clone() - low.clone()).below(&size);
        let message = self.about(&format!("`{}` starts at ", self.kernel.show_subscript(&subscript)));
        let message = self.naming(message.number(is_low.clone().select(low, high)).text(" over "), of);
        let message = message.text("; to pad instead, read it with `get` and give an `extent`");
        self.fail_if(could_fit & (is_low | is_high), "Shape", message);
    }

    /// Whether every index of the subscript has a value.
    fn is_reached(&self, bound: &Bound) -> Value {
        let extents = bound.subscript.terms.iter().map(|term| self.extent(term.0));
        extents.fold(Value::from(true), |all, extent| all & Value::from(0).below(&extent))
    }

    /// A computed subscript must be inside its dimension. One that is too large for `i64` was negative.
    pub(super) fn check_gather(&mut self, at: &Value, of: Dimension) {
        let message = self.naming(self.about("the subscript ").number(at.cast(Type::I64)).text(" lies outside "), of);
        self.fail_if(at.compare(Op::Ge, &size(of)), "OutOfBounds", message);
    }

    pub(super) fn check_divisor(&mut self, divisor: &Value) {
        let is_zero = match divisor.ty.is_hidden() {
            true => Value::apply(Op::IsZeroDivisor, Type::Bool, vec![divisor.clone()]),
            false => divisor.compare(Op::Eq, &Value::zero(divisor.ty)),
        };
        self.fail_if(is_zero, "DivisionByZero", Message::new(self.kernel.name.clone()));
    }

    pub(super) fn check_sparsity(&mut self, fills_up: Value) {
        self.fail_if(fills_up, "Densifies", Message::new(self.kernel.name.clone()));
    }

    fn about(&self, text: &str) -> Message {
        Message::new(format!("in `{}`, {text}", self.kernel.name))
    }

    /// Goes on with the size of a dimension, and whose it is.
    fn naming(&self, message: Message, (tensor, dimension): Dimension) -> Message {
        let own = &self.kernel.tensors[tensor];
        let opening = format!(" (dimension {dimension} of `{}`, whose shape is [", own.name);
        let first = message.number(size((tensor, dimension))).text(&opening).number(size((tensor, 0)));
        (1..own.format.rank()).fold(first, |message, later| message.text(", ").number(size((tensor, later)))).text("])")
    }

    fn fail_if(&mut self, fails: Value, variant: &'static str, Message { pieces, numbers }: Message) {
        if fails.truth() != Some(false) {
            let failure = Failure { variant, pieces };
            let known = self.failures.iter().find(|(_, other)| **other == failure).map(|(id, _)| id);
            let id = known.unwrap_or_else(|| self.failures.add(failure));
            self.effect(Effect::Check(id), [vec![fails], numbers].concat());
        }
    }
}
