//! LLVM values as expressions: `x + 1` builds an `add`, for a scalar or a vector alike.
//!
//! No instruction here has a flag that could make poison. A builder fails only if it has no place
//! to write or the types disagree, which would be a mistake of ours, so these panic.

use inkwell::builder::{Builder, BuilderError};
use inkwell::context::ContextRef;
use inkwell::types::{BasicType, BasicTypeEnum, VectorType};
use inkwell::values::{BasicValue, BasicValueEnum, InstructionOpcode as Opcode, InstructionValue};
use inkwell::{FloatPredicate, IntPredicate};
use std::{cmp::Ordering, ops};

pub type Ty<'c> = BasicTypeEnum<'c>;

#[derive(Clone, Copy)]
pub struct V<'c> {
    pub builder: &'c Builder<'c>,
    pub raw: BasicValueEnum<'c>,
}

/// A value, or a number that takes the type of the value beside it.
pub trait Beside<'c> {
    fn beside(self, other: V<'c>) -> V<'c>;
}

impl<'c> Beside<'c> for V<'c> {
    fn beside(self, _: Self) -> Self {
        self
    }
}

impl<'c> Beside<'c> for usize {
    fn beside(self, other: V<'c>) -> V<'c> {
        other.whole(self as i128)
    }
}

pub fn built<X>(result: Result<X, BuilderError>) -> X {
    result.expect("the builder has a block, and the types agree")
}

pub fn vector_of(lane: Ty<'_>, count: usize) -> Ty<'_> {
    match lane {
        Ty::FloatType(float) => float.vec_type(count as u32).into(),
        _ => lane.into_int_type().vec_type(count as u32).into(),
    }
}

fn lane_of(ty: Ty<'_>) -> Ty<'_> {
    if let Ty::VectorType(vector) = ty { vector.get_element_type() } else { ty }
}

fn lane_bits(ty: Ty<'_>) -> u32 {
    match lane_of(ty) {
        Ty::IntType(int) => int.get_bit_width(),
        Ty::FloatType(float) => float.get_bit_width(),
        _ => usize::BITS,
    }
}

/// Runs an instruction that inkwell types separately for scalars and for vectors.
macro_rules! either {
    ($value:expr, $scalar:ident, |$convert:ident| $build:expr) => {
        if $value.raw.is_vector_value() {
            let $convert = |x: V<'c>| x.raw.into_vector_value();
            $value.with(built($build))
        } else {
            let $convert = |x: V<'c>| x.raw.$scalar();
            $value.with(built($build))
        }
    };
}

impl<'c> V<'c> {
    pub fn with(self, raw: impl BasicValue<'c>) -> Self {
        Self { raw: raw.as_basic_value_enum(), ..self }
    }

    fn context(self) -> ContextRef<'c> {
        self.builder.get_insert_block().expect("the builder has a block").get_context()
    }

    pub fn ty(self) -> Ty<'c> {
        self.raw.get_type()
    }

    pub fn lanes(self) -> Option<usize> {
        self.raw.is_vector_value().then(|| self.ty().into_vector_type().get_size() as usize)
    }

    pub fn lane_bits(self) -> u32 {
        lane_bits(self.ty())
    }

    /// `lane`, or a vector of as many of them as this has.
    pub fn shaped(self, lane: impl BasicType<'c>) -> Ty<'c> {
        let lane = lane.as_basic_type_enum();
        self.lanes().map_or(lane, |count| vector_of(lane, count))
    }

    /// An integer constant of this one's type.
    pub fn whole(self, number: i128) -> Self {
        let words = [number as u64, (number >> 64) as u64];
        self.in_each_lane(lane_of(self.ty()).into_int_type().const_int_arbitrary_precision(&words))
    }

    /// A float constant of this one's type.
    pub fn float(self, number: f64) -> Self {
        self.in_each_lane(lane_of(self.ty()).into_float_type().const_float(number))
    }

    fn in_each_lane(self, constant: impl BasicValue<'c> + Copy) -> Self {
        self.lanes().map_or(self.with(constant), |count| self.with(VectorType::const_vector(&vec![constant; count])))
    }

    /// A constant vector of this one's integer type.
    pub fn numbers(self, numbers: impl IntoIterator<Item = usize>) -> Self {
        let lane = lane_of(self.ty()).into_int_type();
        self.with(VectorType::const_vector(&Vec::from_iter(
            numbers.into_iter().map(|x| lane.const_int(x as u64, false)),
        )))
    }

    pub fn known(self) -> Option<u64> {
        self.raw.is_int_value().then(|| self.raw.into_int_value().get_zero_extended_constant())?
    }

    pub fn op(self, opcode: Opcode, other: impl Beside<'c>) -> Self {
        self.with(built(self.builder.build_binop(opcode, self.raw, other.beside(self).raw, "")))
    }

    pub fn negated(self) -> Self {
        either!(self, into_float_value, |raw| self.builder.build_float_neg(raw(self), ""))
    }

    pub fn compare(self, predicate: IntPredicate, other: impl Beside<'c>) -> Self {
        let other = other.beside(self);
        either!(self, into_int_value, |raw| self.builder.build_int_compare(predicate, raw(self), raw(other), ""))
    }

    pub fn compare_floats(self, predicate: FloatPredicate, other: Self) -> Self {
        either!(self, into_float_value, |raw| self.builder.build_float_compare(predicate, raw(self), raw(other), ""))
    }

    pub fn below(self, other: impl Beside<'c>) -> Self {
        self.compare(IntPredicate::ULT, other)
    }

    pub fn equals(self, other: impl Beside<'c>) -> Self {
        self.compare(IntPredicate::EQ, other)
    }

    /// Marked as unpredictable, so that it is not turned back into a branch.
    pub fn select(self, then: Self, otherwise: impl Beside<'c>) -> Self {
        let otherwise = otherwise.beside(then);
        let chosen =
            either!(self, into_int_value, |raw| self.builder.build_select(raw(self), then.raw, otherwise.raw, ""));
        if let Some(instruction) =
            chosen.raw.as_instruction_value().filter(|built| built.get_opcode() == Opcode::Select)
        {
            let context = self.context();
            let marked = instruction.set_metadata(context.metadata_node(&[]), context.get_kind_id("unpredictable"));
            marked.expect("the metadata is a node");
        }
        chosen
    }

    /// The smaller, as unsigned integers.
    pub fn min(self, other: impl Beside<'c>) -> Self {
        let other = other.beside(self);
        self.below(other).select(self, other)
    }

    pub fn cast(self, opcode: Opcode, to: Ty<'c>) -> Self {
        self.with(built(self.builder.build_cast(opcode, self.raw, to, "")))
    }

    /// The same bits, as another type.
    pub fn reread(self, to: impl BasicType<'c>) -> Self {
        self.cast(Opcode::BitCast, to.as_basic_type_enum())
    }

    /// Cuts or extends each lane to another integer type.
    pub fn resize(self, lane: impl BasicType<'c>, is_signed: bool) -> Self {
        let to = self.shaped(lane);
        match self.lane_bits().cmp(&lane_bits(to)) {
            Ordering::Equal => self,
            Ordering::Greater => self.cast(Opcode::Trunc, to),
            Ordering::Less => self.cast(if is_signed { Opcode::SExt } else { Opcode::ZExt }, to),
        }
    }

    /// Zero-extends to a word.
    pub fn word(self) -> Self {
        self.resize(self.context().i64_type(), false)
    }

    fn number(self, number: usize) -> Self {
        self.with(self.context().i32_type().const_int(number as u64, false))
    }

    pub fn lane(self, lane: usize) -> Self {
        self.lane_at(self.number(lane))
    }

    /// `lane` is below the number of lanes.
    pub fn lane_at(self, lane: Self) -> Self {
        self.with(built(self.builder.build_extract_element(
            self.raw.into_vector_value(),
            lane.raw.into_int_value(),
            "",
        )))
    }

    pub fn vector(lanes: &[Self]) -> Self {
        let empty = vector_of(lanes[0].ty(), lanes.len()).into_vector_type().get_poison();
        lanes[0].with(lanes.iter().enumerate().fold(empty, |vector, (at, lane)| {
            built(lane.builder.build_insert_element(vector, lane.raw, lane.number(at).raw.into_int_value(), ""))
        }))
    }

    pub fn splat(self, count: usize) -> Self {
        Self::vector(&[self]).pick(vec![0; count])
    }

    /// The lanes with these numbers, where those of `other` follow this one's.
    pub fn shuffle(self, other: Self, lanes: impl IntoIterator<Item = usize>) -> Self {
        let [x, y, lanes] = [self, other, self.number(0).numbers(lanes)].map(|x| x.raw.into_vector_value());
        self.with(built(self.builder.build_shuffle_vector(x, y, lanes, "")))
    }

    pub fn pick(self, lanes: impl IntoIterator<Item = usize>) -> Self {
        self.shuffle(self, lanes)
    }

    /// The address of item `at`, in an array of `item` that starts here.
    pub fn item(self, item: impl BasicType<'c>, at: Self) -> Self {
        // SAFETY: inkwell asks for one index for each level of the type, and an array has one level.
        let address =
            unsafe { self.builder.build_gep(item, self.raw.into_pointer_value(), &[at.raw.into_int_value()], "") };
        self.with(built(address))
    }

    pub fn offset(self, bytes: usize) -> Self {
        self.item(self.context().i8_type(), self.number(bytes))
    }

    pub fn is_null(self) -> Self {
        self.with(built(self.builder.build_is_null(self.raw.into_pointer_value(), "")))
    }

    pub fn load(self, ty: impl BasicType<'c>) -> Self {
        let loaded = self.with(built(self.builder.build_load(ty, self.raw.into_pointer_value(), "")));
        align(loaded.raw.as_instruction_value().expect("a load is an instruction"), loaded.ty());
        loaded
    }

    pub fn store(self, value: Self) {
        align(built(self.builder.build_store(self.raw.into_pointer_value(), value.raw)), value.ty());
    }
}

/// Any array or word promises only the alignment of one lane.
fn align(access: InstructionValue<'_>, ty: Ty<'_>) {
    access.set_alignment(lane_bits(ty).div_ceil(8).min(8)).expect("it is a load or a store");
}

macro_rules! operators {
    ($($name:ident $method:ident $opcode:ident,)*) => {$(
        impl<'c, Other: Beside<'c>> ops::$name<Other> for V<'c> {
            type Output = Self;
            fn $method(self, other: Other) -> Self {
                self.op(Opcode::$opcode, other)
            }
        }
    )*};
}

operators!(Add add Add, Sub sub Sub, Mul mul Mul, BitAnd bitand And, BitOr bitor Or, Shl shl Shl, Shr shr LShr,);

impl ops::Not for V<'_> {
    type Output = Self;
    fn not(self) -> Self {
        self.op(Opcode::Xor, self.whole(-1))
    }
}
