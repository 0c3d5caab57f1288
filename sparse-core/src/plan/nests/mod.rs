//! Splits a statement into nests of loops: some for the output, and one for each temporary tensor.
//!
//! In what comes out, every sparse operand is read in the order of its levels, and every reduction that is left in an
//! expression can be computed where it stands. No kernel is refused, and no choice costs rows times columns.

mod ahead;
mod dense;
mod density;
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
use crate::sparsity::{Outcome, Reason, Rival};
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
    /// One of two ways to the same result, by a condition on the operands.
    Either {
        when: ExprId,
        reason: Reason,
        then: Box<Product>,
        otherwise: Box<Product>,
    },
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
    /// A slot of a dense tensor.
    Store(AccessId),
    /// The next entry of a sparse tensor.
    Append(AccessId),
    /// All of a sparse tensor at once, from the matrix `source`. Such a nest has no loops.
    Transpose { access: AccessId, source: TensorId },
    /// The output has the pattern of `model` if `condition` holds, and otherwise no entries.
    Pattern { output: TensorId, model: AccessId, condition: ExprId },
    /// Combines it into a slot of a dense tensor.
    Scatter { access: AccessId, monoid: Monoid },
    /// Combines it into a workspace or, with no monoid, adds a new entry to that.
    Collect { access: AccessId, monoid: Option<Monoid> },
}

impl Sink {
    /// Where it writes, unless that is told by another tensor's positions.
    pub fn access(self) -> Option<AccessId> {
        match self {
            Self::Store(access) | Self::Append(access) | Self::Transpose { access, .. } => Some(access),
            Self::Scatter { access, .. } | Self::Collect { access, .. } => Some(access),
            Self::Pattern { .. } => None,
        }
    }
}

impl Product {
    /// Itself, and all the ways that it has.
    fn ways(&self) -> Vec<&Self> {
        match self {
            Self::Either { then, otherwise, .. } => [vec![self], then.ways(), otherwise.ways()].concat(),
            _ => vec![self],
        }
    }
}

impl Nests {
    pub fn all(&self) -> impl Iterator<Item = &Nest> {
        let ways = self.result.ways().into_iter();
        let outputs = ways.filter_map(|way| if let Product::Tensor(output) = way { Some(output) } else { None });
        let shortcuts = outputs.clone().flat_map(|output| &output.shortcut).flat_map(|shortcut| &shortcut.nests);
        outputs.flat_map(|output| &output.nests).chain(shortcuts).chain(self.producers.values())
    }

    /// Every expression that the kernel evaluates lies under one of these.
    pub fn roots(&self) -> Vec<ExprId> {
        let scalars = self.result.ways().into_iter().filter_map(|way| match *way {
            Product::Scalar(e) | Product::Either { when: e, .. } => Some(e),
            Product::Tensor(_) => None,
        });
        self.all().flat_map(|nest| nest.body.roots()).chain(scalars).chain(self.densifies).chain(self.fill).collect()
    }
}

pub fn place(kernel: &mut Kernel, outcome: Outcome, strategy: Strategy, notes: &mut Vec<String>) -> Bounded<Nests> {
    let mut placer = Placer::new(kernel, strategy, notes);
    let densifies = outcome.densifies.map(|e| on_entry(&mut placer, e)).transpose()?;
    let fill = outcome.fill.map(|e| on_entry(&mut placer, e)).transpose()?;
    let result = product(&mut placer, &outcome.rivals, outcome.body)?;
    Ok(Nests { densifies, fill, result, producers: placer.temporaries.producers })
}

/// By the first of the rivals whose condition holds, or else by the usual body.
fn product(placer: &mut Placer<'_>, rivals: &[Rival], usual: Guarded) -> Bounded<Product> {
    if let [rival, later @ ..] = rivals {
        return Ok(Product::Either {
            when: on_entry(placer, rival.when)?,
            reason: rival.reason,
            then: product(placer, &[], rival.body)?.into(),
            otherwise: product(placer, later, usual)?.into(),
        });
    }
    let body = usual.map(|e| placer.kernel.exprs.expanded(e));
    placer.with_fallback(|placer| match placer.kernel.output {
        None => Ok(Product::Scalar(placer.fit(&[], body)?.value)),
        Some(output) => Ok(Product::Tensor(outputs::nests(placer, output, body)?)),
    })
}

/// Fits an expression that stands outside every loop.
fn on_entry(placer: &mut Placer<'_>, e: ExprId) -> Bounded<ExprId> {
    let value = placer.kernel.exprs.expanded(e);
    let guard = placer.kernel.exprs.truth(true);
    Ok(placer.fit(&[], Guarded { guard, value })?.value)
}
