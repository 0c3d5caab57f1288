//! The extent and the present value of each index, and the values of subscripts.
//!
//! On entry subscripts are reckoned in `i128`, where nothing overflows. The check there keeps them
//! small enough that `i64` does inside the loops.

use super::builder::{Builder, Scoped};
use super::checks::Span;
use crate::expr::{Op, Shift, Subscript, Type};
use crate::ids::{AccessId, IndexId, IndexSet};
use crate::kernel::Kernel;
use crate::loops::{Value, ValueKind};

/// A shift beyond this is out of range of any dimension that passes the check, and so is this.
const FARTHEST_SHIFT: i128 = 1 << 62;

pub struct Ranges<'a> {
    kernel: &'a Kernel,
    code: &'a Builder<'a>,
    extents: Scoped<'a, IndexId, Value>,
    values: Scoped<'a, IndexId, Value>,
    shifts: Scoped<'a, Shift, Value>,
}

/// The value of a subscript.
pub struct Coordinate {
    pub value: Value,
    /// Whether it is within its dimension.
    pub is_inside: Value,
}

impl<'a> Ranges<'a> {
    pub fn new(kernel: &'a Kernel, code: &'a Builder<'a>) -> Self {
        Self { kernel, code, extents: Scoped::new(code), values: Scoped::new(code), shifts: Scoped::new(code) }
    }

    pub fn is_sized(&self, index: IndexId) -> bool {
        self.extents.depth_of(&index).is_some()
    }

    /// Only on entry.
    pub fn set_extent(&self, index: IndexId, extent: Value) {
        self.extents.insert(index, self.code.name(&format!("{}_extent", self.kernel.indices[index].name), extent));
    }

    pub fn extent(&self, index: IndexId) -> Value {
        self.extents.get(&index).expect("every index is sized on entry")
    }

    /// That of an output or a temporary.
    pub fn shape(&self, access: AccessId) -> Vec<Value> {
        self.kernel.exprs.access(access).whole().into_iter().map(|index| self.extent(index)).collect()
    }

    /// Gives the index a value in the present scope.
    pub fn bind(&self, index: IndexId, value: Value) {
        self.values.insert(index, value);
    }

    pub fn index(&self, index: IndexId) -> Value {
        self.values.get(&index).expect("an index is used only inside its loop")
    }

    /// The depth of the scope that gives the index its value, if one does.
    pub fn depth_of(&self, index: IndexId) -> Option<usize> {
        self.values.depth_of(&index)
    }

    /// Those of `indices` that have a value.
    pub fn bound_among(&self, indices: IndexSet) -> IndexSet {
        IndexSet::of(&Vec::from_iter(indices.iter().filter(|&index| self.depth_of(index).is_some())))
    }

    /// With each index that has a value at that value, and each other anywhere in its range.
    pub fn span(&self, subscript: &Subscript, ty: Type) -> Span {
        let shift = self.shift(&subscript.shift, ty);
        let mut low = shift.clone();
        let mut high = shift;
        for &(index, coefficient) in &subscript.terms {
            let times = |value: Value| value.cast(ty) * Value::int(coefficient, ty);
            match self.values.get(&index) {
                Some(value) => {
                    low = low + times(value.clone());
                    high = high + times(value);
                }
                None if coefficient > 0 => high = high + times(self.last(index)),
                None => low = low + times(self.last(index)),
            }
        }
        Span { low, high }
    }

    fn last(&self, index: IndexId) -> Value {
        self.extent(index).max(1.into()) - 1
    }

    fn shift(&self, shift: &Shift, ty: Type) -> Value {
        let wide = |number: i128| Value::int(number, Type::I128);
        let exact = shift.scalars.iter().fold(wide(shift.constant), |sum, &(scalar, factor)| {
            sum + Value::new(ValueKind::Scalar(scalar), Type::I128, Vec::new()) * wide(factor)
        });
        if ty == Type::I128 {
            return exact;
        }
        self.shifts.get(shift).unwrap_or_else(|| {
            self.code.at_depth(1, || {
                let named =
                    self.code.name("shift", exact.max(wide(-FARTHEST_SHIFT)).min(wide(FARTHEST_SHIFT)).cast(ty));
                self.shifts.insert(shift.clone(), named.clone());
                named
            })
        })
    }

    /// All its indices have values. It is held against `size`, if it may be outside that.
    pub fn coordinate(&self, subscript: &Subscript, size: Option<Value>) -> Coordinate {
        if let Some(index) = subscript.whole() {
            let value = self.index(index);
            return Coordinate { is_inside: size.map_or(true.into(), |size| value.below(&size)), value };
        }
        let signed = self.code.name("at", self.span(subscript, Type::I64).low);
        let is_inside =
            size.map(|size| Value::zero(Type::I64).compare(Op::Le, &signed) & signed.below(&size.cast(Type::I64)));
        Coordinate { value: signed.cast(Type::Usize), is_inside: is_inside.unwrap_or(true.into()) }
    }
}
