//! What a region takes from the code around it, for a back end to capture.

use super::{Effect, Query, Region, Shape, Stmt, ValueKind, each_stmt, each_value};
use crate::ids::{ScalarId, TensorId, VarId};
use crate::tuning::TILE_WIDTHS;
use std::collections::BTreeSet;

#[derive(Default)]
pub struct Uses {
    pub vars: BTreeSet<VarId>,
    pub scalars: BTreeSet<ScalarId>,
    pub tensors: BTreeSet<TensorId>,
    /// Those of `tensors` whose strides it asks for.
    pub strided: BTreeSet<TensorId>,
    /// Whether it has steps of so many neighbouring lanes that the widest vectors pay.
    pub wide_vectors: bool,
}

impl Region {
    pub fn uses(&self) -> Uses {
        let mut block = [&self.setup[..], &self.body[..]].concat();
        let mut uses = Uses::default();
        each_value(&mut block, &mut |value| match value.kind {
            ValueKind::Var(var) => uses.vars.extend([var]),
            ValueKind::Scalar(scalar) => uses.scalars.extend([scalar]),
            ValueKind::Ask(Query::Stride(tensor, _)) => uses.strided.extend([tensor]),
            ValueKind::Ask(Query::Size(tensor, _) | Query::Fill(tensor) | Query::Base(tensor)) => {
                uses.tensors.extend([tensor])
            }
            ValueKind::Ask(Query::Count(array)) | ValueKind::Load(array) | ValueKind::Seek { array, .. } => {
                uses.tensors.extend([array.tensor]);
            }
            _ => {}
        });
        uses.tensors.extend(&uses.strided);
        let mut local_vars = vec![self.range.start, self.range.end];
        let mut local_tensors = Vec::new();
        each_stmt(&mut block, &mut |stmt| match stmt {
            Stmt::For { var, range, shape, .. } => {
                local_vars.push(*var);
                uses.wide_vectors |= matches!(shape, Shape::Vector(_)) && range.end == TILE_WIDTHS[0].into();
            }
            Stmt::Let(var, _) | Stmt::Lanes(var, ..) | Stmt::Update { slot: var, .. } => local_vars.push(*var),
            Stmt::Do(Effect::Store { array, .. } | Effect::Prefetch { array, .. }) => {
                uses.tensors.extend([array.tensor]);
            }
            Stmt::Do(Effect::Drain(tensor) | Effect::Allocate { tensor, .. }) => local_tensors.push(*tensor),
            Stmt::Vector(instruction) => {
                local_vars.extend(instruction.declared());
                uses.tensors.extend(instruction.loaded().map(|array| array.tensor));
                uses.wide_vectors = true;
            }
            _ => {}
        });
        uses.vars.retain(|var| !local_vars.contains(var));
        uses.tensors.retain(|tensor| !local_tensors.contains(tensor));
        uses
    }
}
