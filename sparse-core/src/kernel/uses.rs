//! What an expression reads of the things that statements change.

use super::Kernel;
use crate::expr::Node;
use crate::ids::{AccessId, ExprId, ReductionId, ScalarId, TensorId};

#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    Variable(ScalarId),
    Reduction(ReductionId),
    /// At the subscripts of this access.
    Place(AccessId),
    /// At any place.
    Tensor(TensorId),
}

impl Kernel {
    pub fn uses(&self, roots: &[ExprId]) -> Vec<Use> {
        let mut uses = Vec::new();
        for e in self.exprs.all_nodes(roots) {
            match *self.exprs.node(e) {
                Node::Scalar(scalar) => uses.push(Use::Variable(scalar)),
                Node::Reduce(id) | Node::NonEmpty(id) => uses.push(Use::Reduction(id)),
                Node::Gather(tensor, _) | Node::Entries(tensor) | Node::Identity(tensor) => {
                    uses.push(Use::Tensor(tensor))
                }
                Node::Read(id) | Node::Has(id) => {
                    let access = self.exprs.access(id);
                    let shifts = access.subscripts.iter().flat_map(|subscript| &subscript.shift.scalars);
                    uses.extend(shifts.map(|&(scalar, _)| Use::Variable(scalar)));
                    uses.extend(access.pattern.into_iter().chain([id]).map(Use::Place));
                }
                _ => {}
            }
        }
        uses.retain(|&used| !matches!(used, Use::Variable(scalar) if !self.scalars[scalar].is_variable));
        uses
    }

    pub fn tensor_used(&self, used: Use) -> Option<TensorId> {
        match used {
            Use::Place(access) => Some(self.exprs.access(access).tensor),
            Use::Tensor(tensor) => Some(tensor),
            Use::Variable(_) | Use::Reduction(_) => None,
        }
    }
}
