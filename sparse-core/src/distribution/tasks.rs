//! Statements that know which ranks run them.

use super::steps::Halo;
use crate::expr::Op;
use crate::ids::{IndexId, ScalarId, TensorId};
use crate::kernel::Head;
use crate::syntax::Assigned;

#[derive(Clone)]
pub struct Task {
    pub head: Head,
    pub assigned: Assigned,
    /// One of its own indices, or one that its outermost reduction runs over.
    pub owner: Option<IndexId>,
    pub gives: Gives,
    /// The indices that run only over the columns of a halo.
    pub halos: Vec<(IndexId, Halo)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Gives {
    /// What it assigns is final.
    All,
    /// A partial result for a scalar, which joins this vector.
    Scalar(TensorId),
    /// A partial result for this tensor. Dense ones meet by the operator, and sparse ones are stacked.
    Tensor { into: TensorId, op: Option<Op> },
}

pub enum Item {
    Task(Task),
    /// A distributed tensor, whole or transposed.
    Copy {
        source: TensorId,
        into: TensorId,
    },
    If {
        condition: ScalarId,
        then: Vec<Self>,
        otherwise: Vec<Self>,
    },
}

impl Task {
    pub fn new(head: Head, assigned: Assigned, owner: Option<IndexId>, gives: Gives) -> Self {
        Self { head, assigned, owner, gives, halos: Vec::new() }
    }

    pub fn halo_of(&self, index: IndexId) -> Option<&Halo> {
        self.halos.iter().find(|(other, _)| *other == index).map(|(_, halo)| halo)
    }
}
