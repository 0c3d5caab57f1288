//! Visits the statements and the values of a block, so that a pass need not know every kind.

use super::{Block, Gather, Stmt, Value};

impl Stmt {
    /// The values and the blocks directly inside. What a `Set` assigns to is among the values.
    pub fn parts_mut(&mut self) -> (Vec<&mut Value>, Vec<&mut Block>) {
        match self {
            Self::Let(_, value) | Self::Lanes(_, _, value) => (vec![value], Vec::new()),
            Self::Set(place, value) => (vec![place, value], Vec::new()),
            Self::For { range, body, .. } => (range.iter_mut().collect(), vec![body]),
            Self::While(value, body) | Self::Append { room: value, body, .. } => (vec![value], vec![body]),
            Self::If(condition, then, otherwise) => (vec![condition], vec![then, otherwise]),
            Self::Escape(_, body) => (Vec::new(), vec![body]),
            Self::Leave(_) => (Vec::new(), Vec::new()),
            Self::Do(_, operands) => (operands.iter_mut().collect(), Vec::new()),
            Self::Update { at, body, .. } => (at.iter_mut().collect(), vec![body]),
            Self::Spread(spread) => (spread.range.iter_mut().collect(), vec![&mut spread.body, &mut spread.merge]),
            Self::Region(region) => {
                let (mut values, mut blocks) = (vec![&mut region.extent], vec![&mut region.setup, &mut region.body]);
                values.extend(region.work.iter_mut().flat_map(|work| [&mut work.per_coordinate, &mut work.scale]));
                match &mut region.gather {
                    Gather::Sums(_, slots) => values.push(slots),
                    Gather::Partials { merge, .. } => blocks.push(merge),
                    Gather::Nothing | Gather::Append => {}
                }
                (values, blocks)
            }
            Self::Window(window) => {
                let (mut values, mut blocks) =
                    (vec![&mut window.extent, &mut window.pays, &mut window.proceed], Vec::new());
                values.extend(window.segments.iter_mut().map(|segment| &mut segment.end));
                for side in &mut window.sides {
                    values.extend([&mut side.keep, &mut side.value]);
                    blocks.push(&mut side.body);
                }
                (values, blocks)
            }
        }
    }
}

/// Calls `visit` on every statement, each before those inside it.
pub fn each_stmt(block: &mut [Stmt], visit: &mut dyn FnMut(&mut Stmt)) {
    for stmt in block {
        visit(stmt);
        for inner in stmt.parts_mut().1 {
            each_stmt(inner, visit);
        }
    }
}

/// Calls `visit` on every value, each after its operands.
pub fn each_value(block: &mut [Stmt], visit: &mut dyn FnMut(&mut Value)) {
    each_stmt(block, &mut |stmt| stmt.parts_mut().0.into_iter().for_each(|value| value.each(visit)));
}
