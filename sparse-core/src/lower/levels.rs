//! One level of one tensor as the table of levels reads it, in values of the loop IR.

use crate::expr::Type;
use crate::format::LevelKind;
use crate::ids::TensorId;
use crate::loops::{Array, Part, Query, Value, ValueKind};
use sparse_levels::Arrays;
use std::ops::Range;

#[derive(Clone)]
pub struct StoredLevel {
    pub kind: LevelKind,
    pub tensor: TensorId,
    pub level: usize,
    /// How many coordinates it can have. With blocks, that is how many of those.
    pub size: Value,
    /// What its positions count from.
    pub base: Value,
    /// Whether a segment may list a coordinate twice.
    pub repeats: bool,
    /// Unless this holds, nothing is loaded, and an item reads as zero.
    pub is_readable: Value,
}

impl StoredLevel {
    pub fn coordinates(&self) -> Array {
        Array { tensor: self.tensor, part: Part::Coordinates(self.level) }
    }

    /// The level, where what is asked of it exists only if `condition` holds.
    pub fn when(&self, condition: Value) -> Self {
        Self { is_readable: condition, ..self.clone() }
    }
}

impl Arrays for StoredLevel {
    type Index = Value;

    fn size(&self) -> Value {
        self.size.clone()
    }

    fn boundary(&self, at: Value) -> Value {
        let positions = Array { tensor: self.tensor, part: Part::Positions(self.level) };
        let base = self.is_readable.clone().select(self.base.clone(), 0.into());
        Value::load(positions, Type::Usize, at, self.is_readable.clone()) - base
    }

    fn coordinate(&self, at: Value) -> Value {
        Value::load(self.coordinates(), Type::Usize, at, self.is_readable.clone())
    }

    fn coordinate_count(&self) -> Value {
        Value::ask(Query::Count(self.coordinates()))
    }

    fn search(&self, within: Range<Value>, target: Value) -> Value {
        let seek = ValueKind::Seek { array: self.coordinates(), repeats: self.repeats };
        Value::new(seek, Type::Usize, vec![within.start, within.end, target])
    }
}
