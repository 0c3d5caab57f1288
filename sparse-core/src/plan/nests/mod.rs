//! Splits a statement into nests of loops: some for the output, and one for each temporary tensor.
//!
//! In what comes out, every sparse operand is read in the order of its levels, and every reduction that is left in an
//! expression can be computed where it stands. No kernel is refused, and no choice costs rows times columns.

mod outputs;
mod placement;
mod reductions;
mod scatters;
mod temporaries;

use super::TermBound;
use crate::budget::Bounded;
use crate::expr::{Guarded, Monoid};
use crate::ids::{AccessId, ExprId, IndexId, TensorId};
use crate::kernel::Kernel;
use crate::sparsity::Outcome;
use crate::strategy::Strategy;
use reductions::Placer;
pub use scatters::MOST_SINGLE_TERMS;
use std::collections::BTreeMap;

pub struct Nests {
    pub densifies: Option<ExprId>,
    pub fill: Option<ExprId>,
    pub result: Product,
    pub producers: Producers,
}

/// The nest that fills each temporary.
pub type Producers = BTreeMap<TensorId, Nest>;

pub enum Product {
    Scalar(ExprId),
    Tensor(OutputNests),
}

pub struct OutputNests {
    /// The output, at the closure's indices.
    pub access: AccessId,
    /// They run in order.
    pub nests: Vec<Nest>,
    pub shortcut: Option<Shortcut>,
}

/// Loops that scatter in single precision, to run in place of the others if no slot can get too many terms.
pub struct Shortcut {
    pub nests: Vec<Nest>,
    pub terms: TermBound,
}

/// Sends the body to `sink`, for each value of `loops`.
#[derive(Clone)]
pub struct Nest {
    pub loops: Vec<IndexId>,
    pub body: Guarded,
    pub sink: Sink,
}

#[derive(Clone, Copy)]
pub enum Sink {
    /// A slot of a dense output.
    Store(AccessId),
    /// The next entry of a sparse output.
    Append(AccessId),
    /// The output has the pattern of `model` if `condition` holds, and otherwise no entries.
    Pattern { output: TensorId, model: AccessId, condition: ExprId },
    /// Combines it into a slot of a dense tensor.
    Scatter { access: AccessId, monoid: Monoid },
    /// Combines it into a workspace or, with no monoid, adds a new entry to that.
    Collect { access: AccessId, monoid: Option<Monoid> },
}

impl Nests {
    pub fn all(&self) -> impl Iterator<Item = &Nest> {
        let output = if let Product::Tensor(output) = &self.result { Some(output) } else { None };
        let shortcut = output.into_iter().flat_map(|output| &output.shortcut).flat_map(|shortcut| &shortcut.nests);
        output.into_iter().flat_map(|output| &output.nests).chain(shortcut).chain(self.producers.values())
    }
}

pub fn place(kernel: &mut Kernel, outcome: Outcome, strategy: Strategy, notes: &mut Vec<String>) -> Bounded<Nests> {
    let body = outcome.body.map(|e| kernel.exprs.expanded(e));
    let mut placer = Placer::new(kernel, strategy, notes);
    let mut on_entry = |e: Option<ExprId>| {
        let Some(e) = e.map(|e| placer.kernel.exprs.expanded(e)) else { return Ok(None) };
        Ok(Some(placer.fit(&[], Guarded { guard: e, value: e })?.value))
    };
    let densifies = on_entry(outcome.densifies)?;
    let fill = on_entry(outcome.fill)?;
    let result = match placer.kernel.output {
        None => Product::Scalar(placer.fit(&[], body)?.value),
        Some(output) => Product::Tensor(outputs::nests(&mut placer, output, body)?),
    };
    Ok(Nests { densifies, fill, result, producers: placer.temporaries.producers })
}
