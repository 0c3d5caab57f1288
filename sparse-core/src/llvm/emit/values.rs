//! Translates the values of the loop IR, either for one step of a loop or for several steps in the lanes of a vector.

use super::ir::{V, vector_of};
use super::lanes::Lanes;
use super::operators::has_vector_form;
use super::{Binding, Emitter};
use crate::expr::{Constant, Kinds, Op, Type};
use crate::ids::VarId;
use crate::llvm::abi::Field;
use crate::loops::{Part, Query, Value, ValueKind};

impl<'c> Emitter<'c> {
    pub(super) fn value(&mut self, value: &Value) -> V<'c> {
        match self.lanes(value) {
            Lanes::Same(same) => same,
            _ => unreachable!("only one step is being written"),
        }
    }

    pub(super) fn values(&mut self, values: &[Value]) -> Vec<V<'c>> {
        values.iter().map(|value| self.value(value)).collect()
    }

    pub(super) fn lanes(&mut self, value: &Value) -> Lanes<'c> {
        if let Some(Binding::Fixed(lanes)) = value.variable().map(|var| &self.local.vars[&var]) {
            return lanes.clone();
        }
        let parts = match value.kind {
            ValueKind::Accumulate if value.operands[1].kind == ValueKind::Apply(Op::Mul) => {
                Vec::from_iter(value.operands[..1].iter().chain(&value.operands[1].operands))
            }
            _ => Vec::from_iter(&value.operands),
        };
        let operands = Vec::from_iter(parts.into_iter().map(|operand| self.lanes(operand)));
        if let Some(same) = Option::<Vec<_>>::from_iter(operands.iter().map(Lanes::same)) {
            return Lanes::Same(self.compute(value, &same));
        }
        if let Some(run) = self.consecutive(value, &operands) {
            return run;
        }
        let width = self.local.width;
        if self.suits_vectors(value, &operands) {
            let vectors = Vec::from_iter(operands.iter().map(|operand| operand.vector(width)));
            return Lanes::Vector(self.compute(value, &vectors));
        }
        let lane = |lane: usize| Vec::from_iter(operands.iter().map(|operand| operand.lane(lane)));
        Lanes::Each((0..width).map(|number| self.compute(value, &lane(number))).collect())
    }

    /// Offsets that stay consecutive, and what they load in one piece.
    fn consecutive(&mut self, value: &Value, operands: &[Lanes<'c>]) -> Option<Lanes<'c>> {
        use Lanes::{Ramp, Same};
        let ty = value.ty;
        let run = |start: V<'c>| {
            let vector = (!ty.is(Kinds::COMPLEX)).then(|| vector_of(self.stored(ty), self.local.width))?;
            Some(Lanes::Vector(self.for_register(start.load(vector), ty)))
        };
        match (value.kind, operands) {
            (ValueKind::Apply(Op::Add), &[Ramp(x), Same(y)] | &[Same(y), Ramp(x)]) => Some(Ramp(x + y)),
            (ValueKind::Apply(Op::Sub), &[Ramp(x), Same(y)]) => Some(Ramp(x - y)),
            (ValueKind::Apply(Op::Mul), &[Ramp(x), Same(y)] | &[Same(y), Ramp(x)]) if y.known() == Some(1) => {
                Some(Ramp(x))
            }
            (ValueKind::Apply(Op::Cast), &[Ramp(x)]) if is_offset(ty) => Some(Ramp(x)),
            (ValueKind::Lane(var), &[Ramp(at)]) => run(self.lane_address(var, at)),
            (ValueKind::Load(array), &[Ramp(at)]) if array.part == Part::Values => run(self.address(array, at)),
            _ => None,
        }
    }

    fn suits_vectors(&self, value: &Value, operands: &[Lanes<'c>]) -> bool {
        let ty = value.ty;
        // An offset is wanted in a scalar register, for the load that it leads to.
        let stays_scalar = is_offset(ty) && !operands.iter().any(|operand| matches!(operand, Lanes::Vector(_)));
        let has_form = match value.kind {
            ValueKind::Apply(op) => has_vector_form(op, value.operands[0].ty) && !self.kernel.uses_routine(op, ty),
            ValueKind::Select | ValueKind::Accumulate | ValueKind::Skipping => true,
            _ => false,
        };
        // No processor has lanes of 128 bits.
        let is_too_wide = ty == Type::I128 || value.operands.iter().any(|operand| operand.ty == Type::I128);
        has_form && !stays_scalar && !is_too_wide && !ty.is(Kinds::COMPLEX)
    }

    pub(super) fn memory(&self, var: VarId) -> V<'c> {
        match self.local.vars[&var] {
            Binding::Memory(address) => address,
            Binding::Fixed(_) => unreachable!("only variables are assigned to"),
        }
    }

    pub(super) fn var_type(&self, var: VarId) -> Type {
        self.program.vars[var].ty
    }

    pub(super) fn lane_address(&self, var: VarId, lane: V<'c>) -> V<'c> {
        self.memory(var).item(self.stored(self.var_type(var)), lane)
    }

    /// The operands are all scalars, or all vectors.
    fn compute(&mut self, value: &Value, x: &[V<'c>]) -> V<'c> {
        let ty = value.ty;
        match value.kind {
            ValueKind::Const(constant) => self.constant(constant, ty),
            ValueKind::Var(var) => self.read(self.memory(var), ty),
            ValueKind::Lane(var) => self.read(self.lane_address(var, x[0]), ty),
            ValueKind::Scalar(scalar) => self.local.scalars[&scalar],
            ValueKind::Ask(query) => self.ask(query),
            ValueKind::Load(array) => self.load(array, x[0], x.get(1).copied()),
            ValueKind::Seek { array, repeats } => self.seek(array, repeats, x[0]..x[1], x[2]),
            ValueKind::Apply(op) if self.kernel.uses_routine(op, ty) => self.routine(op, ty, x),
            ValueKind::Apply(op) => self.apply(op, value.operands[0].ty, ty, x),
            ValueKind::Select => x[0].select(x[1], x[2]),
            ValueKind::Accumulate => match *x {
                [running, x, y] => self.add_product(ty, running, x, y),
                _ => self.apply(Op::Add, ty, ty, x),
            },
            ValueKind::Skipping => x[1].below(x[2]).select(x[0].with(x[0].ty().const_zero()), x[0]),
            ValueKind::Seldom => self.seldom(x[0]),
            ValueKind::Recalls(tensor) => {
                self.about_pattern("recalls", tensor, &[self.array(x), self.count(x.len())]).equals(1)
            }
            ValueKind::Call(_) => unreachable!("the parser refuses calls"),
        }
    }

    fn ask(&self, query: Query) -> V<'c> {
        match query {
            Query::Size(tensor, dimension) => self.field(tensor, Field::Size(dimension)),
            Query::Stride(tensor, dimension) => self.field(tensor, Field::Stride(dimension)),
            Query::Fill(tensor) => self.field(tensor, Field::Fill),
            Query::Base(tensor) => self.field(tensor, Field::Base),
            Query::Count(array) => self.field(array.tensor, Field::Count(array.part)),
            Query::Crowding(tensor) => self.field(tensor, Field::Count(Part::Values)),
            Query::IsStencil(tensor) => self.about_pattern("is_stencil", tensor, &[]).equals(1),
            Query::IsWide(_) => unreachable!("every type is known here"),
            Query::Identity(tensor) => self.about_pattern("identity", tensor, &[]),
            Query::Appended(tensor, level) => self.buffer(tensor, Part::Coordinates(level)).len(),
            Query::Stored(tensor) => self.buffer(tensor, Part::Values).len(),
            Query::Origin(tensor) => self.origin(tensor),
            Query::Lanes => self.count(self.assumptions.lanes),
            Query::Item => self.count(0),
            Query::Tuned => self.constant(Constant::Bool(self.assumptions.tuned), Type::Bool),
        }
    }
}

fn is_offset(ty: Type) -> bool {
    matches!(ty, Type::Usize | Type::Isize | Type::I64)
}
