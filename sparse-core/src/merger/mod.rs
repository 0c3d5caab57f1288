//! Works out where a kernel has anything to compute.
//!
//! Terms go in. Out comes one [`Statement`]: a value, and a guard that says where it is stored. The
//! rules about absent entries are all applied here, so later stages see ordinary, total
//! expressions. For each loop that they go on to choose, the guard gives a [`Support`] and a
//! [`Lattice`].

mod absent;
mod gaps;
mod lattice;
mod presence;
mod repeats;
mod result;
mod support;

use crate::diagnostic::Result;
use crate::ids::ExprId;
use crate::kernel::Kernel;
use crate::syntax::Terms;
pub use lattice::{Lattice, Point};
pub use support::{Atom, Support};

pub struct Statement {
    /// Where the output is written. It is evaluated before the value.
    pub guard: ExprId,
    pub value: ExprId,
    /// The fill of a `Filled` result.
    pub fill: Option<ExprId>,
    /// Evaluated on entry: whether a sparse result would fill up.
    pub densifies: Option<ExprId>,
    /// What was decided and why, for `explain`.
    pub notes: Vec<String>,
}

pub fn merge(kernel: &mut Kernel, terms: &Terms) -> Result<Statement> {
    let mut merger = presence::Merger::new(kernel, terms);
    let mut statement = merger.statement()?;
    statement.notes.append(&mut merger.notes);
    Ok(statement)
}
