//! Takes out what pays only once an optimiser has been over it.

use crate::loops::{Block, Effect, Shape, Stmt};

pub fn strip(block: &mut Block) {
    block.retain(|stmt| !matches!(stmt, Stmt::Simd(_) | Stmt::Do(Effect::Prefetch { .. })));
    for stmt in block {
        if let Stmt::For { shape, .. } = stmt {
            *shape = Shape::Plain;
        }
        stmt.blocks_mut().into_iter().for_each(strip);
    }
}
