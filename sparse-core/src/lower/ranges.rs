//! The extent and the present value of each index, and the values of variables and subscripts.
//!
//! On entry subscripts are reckoned in `i128`, where nothing overflows. The check there keeps them
//! small enough that `i64` does inside the loops.

use super::builder::{Builder, Scoped};
use crate::expr::{Op, Shift, Stride, Subscript, Type};
use crate::ids::{AccessId, ExprId, IndexId, IndexSet, ScalarId, TensorId};
use crate::kernel::{Kernel, Role};
use crate::loops::{Query, Value, ValueKind};

/// A shift beyond this is out of range of any dimension that passes the check, and so is this.
const FARTHEST_SHIFT: i128 = 1 << 62;
/// With a stride beyond this, an index that takes two values fails the check, and so it does with this.
const LONGEST_STRIDE: i128 = 1 << 61;

pub struct Ranges<'a> {
    kernel: &'a Kernel,
    code: &'a Builder<'a>,
    extents: Scoped<'a, IndexId, Value>,
    values: Scoped<'a, IndexId, Value>,
    shifts: Scoped<'a, Shift, Value>,
    variables: Scoped<'a, ScalarId, Value>,
    computed: Scoped<'a, ExprId, Value>,
}

/// The least and the greatest value of a subscript.
#[derive(Clone)]
pub struct Span {
    pub low: Value,
    pub high: Value,
}

/// The value of a subscript.
pub struct Coordinate {
    pub value: Value,
    /// Whether it is within its dimension.
    pub is_inside: Value,
}

impl<'a> Ranges<'a> {
    pub fn new(kernel: &'a Kernel, code: &'a Builder<'a>) -> Self {
        Self {
            kernel,
            code,
            extents: Scoped::new(code),
            values: Scoped::new(code),
            shifts: Scoped::new(code),
            variables: Scoped::new(code),
            computed: Scoped::new(code),
        }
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

    /// That of a tensor that the kernel makes is known before the tensor is.
    pub fn size(&self, tensor: TensorId, dimension: usize) -> Value {
        match &self.kernel.tensors[tensor] {
            made if made.role == Role::Result => self.extent(made.indices[dimension]),
            _ => Value::ask(Query::Size(tensor, dimension)),
        }
    }

    pub fn define(&self, variable: ScalarId, value: Value) {
        self.variables.insert(variable, value);
    }

    pub fn scalar(&self, scalar: ScalarId) -> Value {
        let given = || Value::new(ValueKind::Scalar(scalar), self.kernel.scalars[scalar].ty, Vec::new());
        self.variables.get(&scalar).unwrap_or_else(given)
    }

    /// The least depth at which the scalar has its value.
    pub fn depth_of_scalar(&self, scalar: ScalarId) -> usize {
        self.variables.depth_of(&scalar).unwrap_or(1)
    }

    /// The variable that a subscript is, if that is a `usize`, and so a coordinate as it stands.
    pub fn plain_variable(&self, subscript: &Subscript) -> Option<Value> {
        self.variables.get(&subscript.scalar()?).filter(|value| value.ty == Type::Usize)
    }

    /// Notes the present value of a computed subscript.
    pub fn set_computed(&self, subscript: ExprId, value: Value) {
        self.computed.insert(subscript, value);
    }

    pub fn stride(&self, stride: Stride, ty: Type) -> Value {
        let exact = match stride {
            Stride::Scalar(scalar) => self.scalar(scalar),
            Stride::Extent(index) => self.extent(index).cast(Type::I128),
        };
        exact.min(Value::int(LONGEST_STRIDE, Type::I128)).cast(ty)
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
            let stride = subscript.stride(index).map_or(Value::int(1, ty), |stride| self.stride(stride, ty));
            let times = |value: Value| value.cast(ty) * stride.clone() * Value::int(coefficient, ty);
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
            sum + self.scalar(scalar).cast(Type::I128) * wide(factor)
        });
        if ty == Type::I128 {
            return exact;
        }
        let has_variable = shift.scalars.iter().any(|&(scalar, _)| self.kernel.scalars[scalar].is_variable);
        self.shifts.get(shift).unwrap_or_else(|| {
            self.code.at_depth(if has_variable { self.code.statement_depth() } else { 1 }, || {
                let named =
                    self.code.name("shift", exact.max(wide(-FARTHEST_SHIFT)).min(wide(FARTHEST_SHIFT)).cast(ty));
                self.shifts.insert(shift.clone(), named.clone());
                named
            })
        })
    }

    /// All its indices have values. It is held against `size`, if it may be outside that.
    pub fn coordinate(&self, subscript: &Subscript, size: Option<Value>) -> Coordinate {
        let computed = || subscript.computed.map(|it| self.computed.get(&it.value).expect("it has been computed"));
        let direct = subscript
            .whole()
            .map(|index| self.index(index))
            .or_else(computed)
            .or_else(|| self.plain_variable(subscript));
        if let Some(value) = direct {
            return Coordinate { is_inside: size.map_or(true.into(), |size| value.below(&size)), value };
        }
        // It has been checked, so arithmetic that wraps gives it exactly.
        if size.is_none() && subscript.is_shift() && self.kernel.has_variable(subscript) {
            let value = self.code.name("at", self.shift(&subscript.shift, Type::I128).cast(Type::Usize));
            return Coordinate { value, is_inside: true.into() };
        }
        let signed = self.code.name("at", self.span(subscript, Type::I64).low);
        let is_inside =
            size.map(|size| Value::zero(Type::I64).compare(Op::Le, &signed) & signed.below(&size.cast(Type::I64)));
        Coordinate { value: signed.cast(Type::Usize), is_inside: is_inside.unwrap_or(true.into()) }
    }
}
