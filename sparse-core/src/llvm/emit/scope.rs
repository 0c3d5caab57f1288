//! What the code has at hand for each tensor. A block's bindings hide those around it, and end with it.

use super::ir::V;
use super::operands::Operand;
use super::workspaces::Workspace;
use crate::ids::TensorId;

#[derive(Default)]
pub struct Scope<'c> {
    bindings: Vec<(TensorId, Bound<'c>)>,
}

pub enum Bound<'c> {
    Operand(Operand<'c>),
    /// The number of the request that allocated it.
    Site(usize),
    /// The address of the runtime's builder of it, or of a chunk's part of it.
    Builder(V<'c>),
    Workspace(Workspace<'c>),
    /// For one that keeps only its best entries, the address of a value that none below can be among them.
    Floor(V<'c>),
}

macro_rules! lookups {
    ($($name:ident: $variant:ident($ty:ty),)*) => {$(
        pub fn $name(&self, tensor: TensorId) -> Option<&$ty> {
            self.bindings.iter().rev().find_map(|binding| match binding {
                (bound, Bound::$variant(found)) if *bound == tensor => Some(found),
                _ => None,
            })
        }
    )*};
}

impl<'c> Scope<'c> {
    pub fn bind(&mut self, tensor: TensorId, bound: Bound<'c>) {
        self.bindings.push((tensor, bound));
    }

    /// What to [`leave`](Self::leave) with.
    pub fn enter(&self) -> usize {
        self.bindings.len()
    }

    pub fn leave(&mut self, outside: usize) {
        self.bindings.truncate(outside);
    }

    lookups! {
        operand: Operand(Operand<'c>),
        site: Site(usize),
        builder: Builder(V<'c>),
        workspace: Workspace(Workspace<'c>),
        floor: Floor(V<'c>),
    }
}
