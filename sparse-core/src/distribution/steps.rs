//! What every rank does in one call of a kernel, step by step.

use crate::Compiled;
use crate::expr::Op;
use crate::ids::{ScalarId, TensorId};
use crate::kernel::Kernel;

pub struct Distribution {
    /// It has the tensors and the scalars that the steps name.
    pub kernel: Kernel,
    /// The sizes that the checks on entry give, in their order.
    pub measures: Vec<ScalarId>,
    /// For each distributed result, its number of rows.
    pub rows: Vec<Option<ScalarId>>,
    pub steps: Vec<Step>,
}

/// Each `rows` is the number of rows of a distributed tensor, which says how that is split.
pub enum Step {
    Piece(Box<Piece>),
    AllGather {
        source: TensorId,
        into: TensorId,
        rows: ScalarId,
    },
    Transpose {
        source: TensorId,
        into: TensorId,
        rows: ScalarId,
    },
    /// Each is a vector with this rank's partial results for a scalar, and gets those of the others.
    AllReduce(Vec<TensorId>),
    /// Stops if any rank has failed.
    Confirm,
    If {
        condition: ScalarId,
        then: Vec<Self>,
        otherwise: Vec<Self>,
    },
}

/// Loops that send nothing, with what is fetched for them and what is done with their partial results.
pub struct Piece {
    pub compiled: Compiled,
    /// Empty if every rank does the same.
    pub shares: Vec<Share>,
    pub halos: Vec<Halo>,
    /// Whether it runs once for the interior of its one halo, while rows travel, and then for each side of that.
    pub overlaps: bool,
    /// The targets that are made for it.
    pub prepared: Vec<Prepared>,
    pub inputs: Vec<Input>,
    /// One for each of its results.
    pub outputs: Vec<Output>,
    pub combined: Vec<Combined>,
}

/// A rank's share of so many rows.
#[derive(Clone, Copy, PartialEq)]
pub struct Share {
    pub rows: ScalarId,
    pub first: ScalarId,
    pub count: ScalarId,
}

/// The columns in which a rank's rows of some matrices have entries.
#[derive(Clone, PartialEq)]
pub struct Halo {
    pub leaders: Vec<TensorId>,
    /// How many columns those have in all.
    pub columns: ScalarId,
    /// Whether it also has the first gap of each row.
    pub has_gaps: bool,
}

/// A parameter of a piece. Halos are named by their places in that.
pub struct Input {
    pub parameter: TensorId,
    pub form: Form,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// This rank's block, or all of a plain tensor.
    Held(TensorId),
    /// The block of one of a halo's leaders, with its columns numbered anew.
    Renumbered(TensorId, usize),
    /// A row for each column of a halo.
    Rows(TensorId, usize),
    /// The true number of each column of a halo.
    Columns(usize),
}

#[derive(Clone, Copy)]
pub enum Output {
    Tensor(TensorId),
    /// A matrix whose columns are those of a halo.
    Renumbered(TensorId, usize),
    Variable(ScalarId),
    /// It joins this vector of partial results.
    Partial(TensorId),
}

pub struct Prepared {
    pub tensor: TensorId,
    pub shape: Vec<Size>,
    /// A dense one starts with the identity of this operator, and a sparse one empty.
    pub op: Op,
}

#[derive(Clone, Copy)]
pub enum Size {
    Whole(ScalarId),
    /// This rank's share of it.
    Share(ScalarId),
    Halo(usize),
}

/// Sends the rows of a partial result to their owners.
pub struct Combined {
    pub partial: TensorId,
    pub into: TensorId,
    pub rows: ScalarId,
    /// If it has a row only for each column of that.
    pub halo: Option<usize>,
    /// What combines dense ones. Sparse ones are stacked instead, along a last dimension for the rank that sent each.
    pub op: Option<Op>,
}
