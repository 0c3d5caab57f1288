//! From indices and subscripts to their ranges, and to the values that they have in a loop.
//!
//! On entry subscripts are reckoned in `i128`, where nothing overflows. The check there keeps them
//! small enough that `i64` does inside the loops.

use super::Lowerer;
use crate::expr::{Constant, Op, Shift, Subscript, Type};
use crate::ids::{IndexId, IndexSet};
use crate::kernel::Bound;
use crate::loops::{Query, Value, ValueKind};

/// A shift beyond this is out of range of any dimension that passes the check, and so is this.
const FARTHEST_SHIFT: i128 = 1 << 62;

pub fn whole(number: i128, ty: Type) -> Value {
    Value::constant(Constant::Int(number), ty)
}

impl Lowerer<'_> {
    pub(super) fn extent(&self, index: IndexId) -> Value {
        self.extents[&index].clone()
    }

    pub(super) fn size_index(&mut self, id: IndexId) -> Value {
        if let Some(known) = self.extents.get(&id) {
            return known.clone();
        }
        let index = self.kernel.indices[id].clone();
        let extent = match (index.extent, index.dimensions.first()) {
            (Some(scalar), _) => Value::new(ValueKind::Scalar(scalar), Type::Usize, Vec::new()),
            (None, Some(&(tensor, dimension))) => Value::ask(Query::Size(tensor, dimension)),
            (None, None) => {
                let each = index.fits.iter().map(|(coefficient, rest)| self.fit(id, *coefficient, rest));
                each.reduce(Value::min).expect("every index is sized").cast(Type::Usize)
            }
        };
        let extent = self.name(&format!("{}_extent", index.name), extent);
        self.extents.entry(id).or_insert(extent).clone()
    }

    /// How many multiples of `coefficient`, from zero, can be added to `rest` within its dimension.
    fn fit(&mut self, index: IndexId, coefficient: i128, rest: &Bound) -> Value {
        rest.subscript.terms.iter().for_each(|term| drop(self.size_index(term.0)));
        let [low, high] = self.span(&rest.subscript, IndexSet::EMPTY, Type::I128).map(|end| self.name("end", end));
        self.check_start(index, coefficient, rest, [low.clone(), high.clone()]);
        let [zero, one] = [0, 1].map(|number| whole(number, Type::I128));
        let above = self
            .name("room", Value::ask(Query::Size(rest.tensor, rest.dimension)).cast(Type::I128) - one.clone() - high);
        let is_inside = zero.compare(Op::Le, &low) & zero.compare(Op::Le, &above);
        is_inside.select((if coefficient > 0 { above } else { low }) / whole(coefficient.abs(), Type::I128) + one, zero)
    }

    /// The least and the greatest value of a subscript, with the `bound` indices at their present values.
    pub(super) fn span(&mut self, subscript: &Subscript, bound: IndexSet, ty: Type) -> [Value; 2] {
        let mut ends = [(); 2].map(|()| self.shift(&subscript.shift, ty));
        for &(index, coefficient) in &subscript.terms {
            let (value, moved) = match (bound.has(index), coefficient > 0) {
                (true, _) => (self.index(index), 0..2),
                (false, is_rising) => {
                    (self.extent(index).max(1.into()) - 1, usize::from(is_rising)..usize::from(is_rising) + 1)
                }
            };
            for end in &mut ends[moved] {
                *end = end.clone() + value.cast(ty) * whole(coefficient, ty);
            }
        }
        ends
    }

    fn shift(&mut self, shift: &Shift, ty: Type) -> Value {
        let exact = shift.scalars.iter().fold(whole(shift.constant, Type::I128), |sum, &(scalar, factor)| {
            sum + Value::new(ValueKind::Scalar(scalar), Type::I128, Vec::new()) * whole(factor, Type::I128)
        });
        if ty == Type::I128 {
            return exact;
        }
        if !self.shifts.contains_key(shift) {
            let clamped = exact.max(whole(-FARTHEST_SHIFT, Type::I128)).min(whole(FARTHEST_SHIFT, Type::I128));
            let named = self.at_depth(1, |lowerer| lowerer.name("shift", clamped.cast(ty)));
            self.shifts.insert(shift.clone(), named);
        }
        self.shifts[shift].clone()
    }

    /// The coordinate that a subscript has now, and whether that is below `size`, if one is given.
    pub(super) fn coordinate(&mut self, subscript: &Subscript, size: Option<Value>) -> [Value; 2] {
        if let Some(index) = subscript.whole() {
            return [self.index(index), size.map_or(true.into(), |size| self.index(index).below(&size))];
        }
        let [value, _] = self.span(subscript, subscript.indices(), Type::I64);
        let value = self.name("at", value);
        let is_inside =
            size.map(|size| Value::zero(Type::I64).compare(Op::Le, &value) & value.below(&size.cast(Type::I64)));
        [value.cast(Type::Usize), is_inside.unwrap_or(true.into())]
    }
}
