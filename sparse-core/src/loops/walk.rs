//! Visits the statements and the values of a block, so that a pass need not know every kind.

use super::{Block, Instruction, Stmt, Value};

impl Stmt {
    /// The values directly inside. What a `Set` assigns to is among them.
    pub fn values_mut(&mut self) -> Vec<&mut Value> {
        match self {
            Self::Let(_, value)
            | Self::Lanes(_, _, value)
            | Self::While(value, _)
            | Self::If(value, ..)
            | Self::Append { room: value, .. } => vec![value],
            Self::Set(place, value) => vec![place, value],
            Self::For { range, .. } => vec![&mut range.start, &mut range.end],
            Self::Escape(..) | Self::Leave(_) | Self::Simd(_) => Vec::new(),
            Self::Do(effect) => effect.operands_mut(),
            Self::Update { at, .. } => at.iter_mut().collect(),
            Self::Grid(grid) => vec![&mut grid.range.start, &mut grid.range.end],
            Self::Region(region) => {
                let mut values = vec![&mut region.extent];
                values.extend(region.work.iter_mut().flat_map(|work| [&mut work.per_coordinate, &mut work.scale]));
                values.extend(region.combining.sums.iter_mut().map(|sums| &mut sums.slots));
                values
            }
            Self::Vector(instruction) => instruction.values_mut(),
        }
    }

    /// The blocks directly inside.
    pub fn blocks_mut(&mut self) -> Vec<&mut Block> {
        match self {
            Self::Let(..) | Self::Lanes(..) | Self::Set(..) | Self::Leave(_) | Self::Do(_) => Vec::new(),
            Self::For { body, .. }
            | Self::While(_, body)
            | Self::Escape(_, body)
            | Self::Append { body, .. }
            | Self::Update { body, .. }
            | Self::Simd(body) => vec![body],
            Self::If(_, then, otherwise) => vec![then, otherwise],
            Self::Grid(grid) => vec![&mut grid.body, &mut grid.merge],
            Self::Region(region) => vec![&mut region.setup, &mut region.body, &mut region.combining.merge],
            Self::Vector(instruction) => match &mut **instruction {
                Instruction::Map(map) => vec![&mut map.body],
                _ => Vec::new(),
            },
        }
    }
}

/// Calls `visit` on every statement, each before those inside it.
pub fn each_stmt(block: &mut [Stmt], visit: &mut dyn FnMut(&mut Stmt)) {
    for stmt in block {
        visit(stmt);
        for inner in stmt.blocks_mut() {
            each_stmt(inner, visit);
        }
    }
}

/// Calls `visit` on every value, each after its operands.
pub fn each_value(block: &mut [Stmt], visit: &mut dyn FnMut(&mut Value)) {
    each_stmt(block, &mut |stmt| stmt.values_mut().into_iter().for_each(|value| value.each(visit)));
}
