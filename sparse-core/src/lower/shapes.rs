//! Sizes every index on entry, and checks the shapes. Every unchecked access relies on this.

use super::builder::Builder;
use super::checks::{Checks, Dimension, Span};
use super::ranges::Ranges;
use crate::expr::{Op, Type};
use crate::ids::IndexId;
use crate::kernel::{Bound, Kernel};
use crate::loops::{Value, ValueKind};

struct Sizer<'a> {
    kernel: &'a Kernel,
    code: &'a Builder<'a>,
    checks: &'a Checks<'a>,
    ranges: &'a Ranges<'a>,
}

pub fn check<'a>(kernel: &'a Kernel, code: &'a Builder<'a>, checks: &'a Checks<'a>, ranges: &'a Ranges<'a>) {
    let sizer = Sizer { kernel, code, checks, ranges };
    for (id, index) in kernel.indices.iter() {
        sizer.size(id);
        let dimensions = Vec::from_iter(index.dimensions.iter().map(|&(tensor, number)| Dimension { tensor, number }));
        for (place, &dimension) in dimensions.iter().enumerate() {
            match index.extent {
                Some(_) => checks.extent(id, &ranges.extent(id), dimension),
                None if place > 0 => checks.agreement(id, dimensions[0], dimension),
                None => {}
            }
        }
    }
    for bound in &kernel.bounds {
        code.when(sizer.is_reached(bound), || checks.reach(bound, sizer.span(bound)));
    }
}

impl Sizer<'_> {
    fn size(&self, id: IndexId) {
        if self.ranges.is_sized(id) {
            return;
        }
        let index = &self.kernel.indices[id];
        let extent = match (index.extent, index.dimensions.first()) {
            (Some(scalar), _) => Value::new(ValueKind::Scalar(scalar), Type::Usize, Vec::new()),
            (None, Some(&(tensor, number))) => Dimension { tensor, number }.size(),
            (None, None) => {
                let each = index.fits.iter().map(|(coefficient, rest)| self.fit(id, *coefficient, rest));
                each.reduce(Value::min).expect("every index is sized").cast(Type::Usize)
            }
        };
        self.ranges.set_extent(id, extent);
    }

    /// How many multiples of `coefficient`, from zero, can be added to `rest` within its dimension.
    fn fit(&self, index: IndexId, coefficient: i128, rest: &Bound) -> Value {
        rest.subscript.terms.iter().for_each(|&(other, _)| self.size(other));
        let span = self.span(rest);
        let dimension = Dimension::of(rest);
        let subscript = rest.subscript.plus(coefficient, &index.into()).expect("it was written so");
        self.checks.start(&subscript, coefficient < 0, dimension, span.clone(), self.is_reached(rest));
        let zero = Value::zero(Type::I128);
        let one = Value::int(1, Type::I128);
        let room_above = self.code.name("room", dimension.size().cast(Type::I128) - one.clone() - span.high);
        let is_inside = zero.compare(Op::Le, &span.low) & zero.compare(Op::Le, &room_above);
        let room = if coefficient > 0 { room_above } else { span.low };
        is_inside.select(room / Value::int(coefficient.abs(), Type::I128) + one, zero)
    }

    fn span(&self, bound: &Bound) -> Span {
        let Span { low, high } = self.ranges.span(&bound.subscript, Type::I128);
        Span { low: self.code.name("end", low), high: self.code.name("end", high) }
    }

    /// Whether every index of the subscript has a value.
    fn is_reached(&self, bound: &Bound) -> Value {
        Value::all(bound.subscript.terms.iter().map(|&(index, _)| Value::from(0).below(&self.ranges.extent(index))))
    }
}
