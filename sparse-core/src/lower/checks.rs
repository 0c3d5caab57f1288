//! Every check that a kernel makes when it runs: when it fails, and what the error then says.
//!
//! Each becomes an [`Effect::Check`] and a row of the program's [`Failure`]s, so no back end knows one from another.

use super::builder::Builder;
use super::ranges::{Ranges, Span};
use crate::expr::{Op, Stride, Subscript, Type};
use crate::ids::{FailureId, IndexId, Table, TensorId};
use crate::kernel::{Bound, Kernel};
use crate::loops::{Effect, Failure, FailureKind, Value};
use std::cell::RefCell;

/// Inside loops subscripts are computed in `i64`, which is safe while they and their dimensions stay below this.
const LARGEST_SUBSCRIPT: i128 = 1 << 61;

#[derive(Clone, Copy)]
pub struct Dimension {
    pub tensor: TensorId,
    pub number: usize,
}

impl Dimension {
    pub fn of(bound: &Bound) -> Self {
        Self { tensor: bound.tensor, number: bound.dimension }
    }
}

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

pub struct Checks<'a> {
    kernel: &'a Kernel,
    code: &'a Builder<'a>,
    ranges: &'a Ranges<'a>,
    failures: RefCell<Table<FailureId, Failure>>,
}

impl<'a> Checks<'a> {
    pub fn new(kernel: &'a Kernel, code: &'a Builder<'a>, ranges: &'a Ranges<'a>) -> Self {
        Self { kernel, code, ranges, failures: RefCell::default() }
    }

    pub fn into_failures(self) -> Table<FailureId, Failure> {
        self.failures.into_inner()
    }

    pub fn size(&self, dimension: Dimension) -> Value {
        self.ranges.size(dimension.tensor, dimension.number)
    }

    /// Two dimensions with one index must have one size.
    pub fn agreement(&self, index: IndexId, first: Dimension, second: Dimension) {
        let message = self.naming(self.about(&format!("`{}` runs over ", self.kernel.names(&[index]))), first);
        let message = self.naming(message.text(" and "), second);
        self.fail_if(self.size(first).compare(Op::Ne, &self.size(second)), FailureKind::Shape, message);
    }

    /// A range set by `extent` must stay inside a dimension, and cover all of a target's.
    pub fn extent(&self, index: IndexId, extent: &Value, dimension: Dimension) {
        let message = self.about(&format!("`{}` has extent ", self.kernel.names(&[index]))).number(extent.clone());
        let message = self.naming(message.text(" but runs over "), dimension);
        let misfit = if self.kernel.indices[index].writes == Some((dimension.tensor, dimension.number)) {
            Op::Ne
        } else {
            Op::Gt
        };
        self.fail_if(extent.compare(misfit, &self.size(dimension)), FailureKind::Shape, message);
    }

    /// A subscript with this span must stay inside its dimension, unless it is padded.
    pub fn reach(&self, bound: &Bound, span: Span) {
        let Span { low, high } = span;
        let message = self.about(&format!("`{}` runs from ", self.kernel.show_subscript(&bound.subscript)));
        let message = message.number(low.clone()).text(" to ").number(high.clone()).text(" over ");
        let message = self.naming(message, Dimension::of(bound));
        let size = self.size(Dimension::of(bound)).cast(Type::I128);
        if !bound.is_padded {
            let leaves = low.below(&Value::zero(Type::I128)) | high.compare(Op::Ge, &size);
            let kind =
                if self.kernel.has_variable(&bound.subscript) { FailureKind::OutOfBounds } else { FailureKind::Shape };
            self.fail_if(leaves, kind, message.clone().text("; to pad instead, read it with `get`"));
        }
        let is_huge = size.max(high - low).compare(Op::Ge, &Value::int(LARGEST_SUBSCRIPT, Type::I128));
        self.fail_if(is_huge, FailureKind::TooLarge, message.text(", but such a subscript needs sizes below 2^61"));
    }

    /// A subscript that gives an index its range must not start below zero, nor count down from past the end, or the
    /// range would be empty by accident.
    ///
    /// With that index at zero, it has the span `rest`, if it `is_reached` at all. If that is too long for the
    /// dimension, as a filter that is longer than its input is, no start would help, and the range is rightly empty.
    pub fn start(&self, subscript: &Subscript, counts_down: bool, dimension: Dimension, rest: Span, is_reached: Value) {
        let Span { low, high } = rest;
        let size = self.size(dimension).cast(Type::I128);
        let is_low = low.below(&Value::zero(Type::I128));
        let is_high = Value::from(counts_down) & high.compare(Op::Ge, &size);
        let could_fit = is_reached & (high.clone() - low.clone()).below(&size);
        let message = self.about(&format!("`{}` starts at ", self.kernel.show_subscript(subscript)));
        let message = self.naming(message.number(is_low.clone().select(low, high)).text(" over "), dimension);
        let message = message.text("; to pad instead, read it with `get` and give an `extent`");
        self.fail_if(could_fit & (is_low | is_high), FailureKind::Shape, message);
    }

    /// A computed subscript must be inside its dimension. One that is too large for `i64` was negative.
    pub fn gather(&self, at: &Value, dimension: Dimension) {
        let message = self.about("the subscript ").number(at.cast(Type::I64)).text(" lies outside ");
        self.fail_if(
            at.compare(Op::Ge, &self.size(dimension)),
            FailureKind::OutOfBounds,
            self.naming(message, dimension),
        );
    }

    /// The same for one that variables alone decide, and that is exact.
    pub fn place(&self, at: &Value, dimension: Dimension) {
        let message = self.about("the subscript ").number(at.clone()).text(" lies outside ");
        let leaves = at.below(&Value::zero(at.ty)) | at.compare(Op::Ge, &self.size(dimension).cast(at.ty));
        self.fail_if(leaves, FailureKind::OutOfBounds, self.naming(message, dimension));
    }

    /// A stride must not be negative. One that gives an index its range must not be zero either.
    pub fn stride(&self, stride: Stride, value: &Value, least: i128) {
        let message =
            self.about(&format!("the stride `{}` is ", self.kernel.show_stride(stride))).number(value.clone());
        let message = message.text(&format!(", but has to be at least {least}"));
        self.fail_if(value.below(&Value::int(least, value.ty)), FailureKind::Shape, message);
    }

    pub fn divisor(&self, divisor: &Value) {
        let is_zero = match divisor.ty.is_hidden() {
            true => Value::apply(Op::IsZeroDivisor, Type::Bool, vec![divisor.clone()]),
            false => divisor.compare(Op::Eq, &Value::zero(divisor.ty)),
        };
        self.fail_if(is_zero, FailureKind::DivisionByZero, Message::new(self.kernel.name.clone()));
    }

    /// `place` is where it does, or empty.
    pub fn sparsity(&self, fills_up: Value, place: Vec<Value>) {
        let message = place.into_iter().fold(Message::new(self.kernel.name.clone()), Message::number);
        self.fail_if(fills_up, FailureKind::Densifies, message);
    }

    fn about(&self, text: &str) -> Message {
        Message::new(format!("in `{}`, {text}", self.kernel.name))
    }

    /// Goes on with the size of a dimension, and whose it is.
    fn naming(&self, message: Message, dimension: Dimension) -> Message {
        let tensor = &self.kernel.tensors[dimension.tensor];
        let size = |number: usize| self.size(Dimension { number, ..dimension });
        let opening = format!(" (dimension {} of `{}`, whose shape is [", dimension.number, tensor.name);
        let first = message.number(self.size(dimension)).text(&opening).number(size(0));
        (1..tensor.format.rank()).fold(first, |message, later| message.text(", ").number(size(later))).text("])")
    }

    fn fail_if(&self, fails: Value, kind: FailureKind, Message { pieces, numbers }: Message) {
        if fails.truth() == Some(false) {
            return;
        }
        let row = Failure { kind, pieces };
        let mut failures = self.failures.borrow_mut();
        let known = failures.iter().find(|(_, other)| **other == row).map(|(id, _)| id);
        let failure = known.unwrap_or_else(|| failures.add(row));
        self.code.effect(Effect::Check { failure, fails, numbers });
    }
}
