//! A region goes in, and what it takes from the code around it comes out, for a back end to capture.

use super::{Effect, Query, Region, Stmt, ValueKind, each_stmt, each_value};
use crate::ids::{ScalarId, TensorId, VarId};
use std::collections::BTreeSet;

/// The lanes of a full register tile.
const WIDE: usize = 32;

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
        let (mut block, mut uses) = ([&self.setup[..], &self.body[..]].concat(), Uses::default());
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
        let (mut own_vars, mut own_tensors) = (Vec::from(self.range), Vec::new());
        each_stmt(&mut block, &mut |stmt| {
            uses.wide_vectors |= matches!(stmt, Stmt::Window(_) | Stmt::Lanes(_, WIDE.., _));
        });
        each_stmt(&mut block, &mut |stmt| match stmt {
            Stmt::Let(var, _) | Stmt::Lanes(var, ..) | Stmt::For { var, .. } | Stmt::Update { slot: var, .. } => {
                own_vars.push(*var)
            }
            Stmt::Do(Effect::Store(array) | Effect::Prefetch(array), _) => uses.tensors.extend([array.tensor]),
            Stmt::Do(Effect::Drain(tensor) | Effect::Allocate(tensor, _), _) => own_tensors.push(*tensor),
            Stmt::Window(window) => {
                own_vars.extend(window.segments.iter().flat_map(|segment| [segment.value, segment.has]));
                own_vars.extend(window.sides.iter().map(|side| side.coordinate));
            }
            _ => {}
        });
        uses.vars.retain(|var| !own_vars.contains(var));
        uses.tensors.retain(|tensor| !own_tensors.contains(tensor));
        uses
    }
}
