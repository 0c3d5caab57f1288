//! Splits each statement into nests of loops: some for its output, and one for each temporary tensor.
//!
//! In what comes out, every sparse operand is read in the order of its levels, and every reduction that is left in an
//! expression can be computed where it stands. No kernel is refused, and no choice costs rows times columns.

mod ahead;
mod dense;
mod density;
mod gathers;
mod leaders;
mod outputs;
mod placement;
mod recurrences;
mod reductions;
mod remembered;
mod scatters;
mod temporaries;
mod updates;

use super::{Leader, TermBound};
use crate::budget::Bounded;
use crate::expr::{Guarded, Monoid};
use crate::ids::{AccessId, ExprId, IndexId, ScalarId, TensorId};
use crate::kernel::{Assignee, Counter, Head, Kernel, Statement};
use crate::sparsity::{Outcome, Reason, Rival};
use crate::strategy::Strategy;
use reductions::Placer;
pub use scatters::MOST_SINGLE_TERMS;
use std::collections::BTreeMap;

/// A statement, once its loops are ordered.
pub enum Ordered {
    Action(Box<Nests>),
    If {
        condition: ScalarId,
        then: Vec<Self>,
        otherwise: Vec<Self>,
    },
    For(Box<Recurrence>),
    /// The same loop in two ways. The first has copies that are dense in their first level.
    Either {
        when: ExprId,
        then: Box<Self>,
        otherwise: Box<Self>,
    },
}

pub struct Recurrence {
    pub counter: Counter,
    pub is_one_pass: bool,
    pub leader: Option<Leader>,
    /// The reordered copies that are made before it, for all its steps.
    pub copies: Producers,
    /// The matrices whose diagonals are found before it.
    pub diagonals: Vec<TensorId>,
    pub body: Vec<Ordered>,
}

/// Those of one action.
pub struct Nests {
    pub head: Head,
    pub check: Option<ExprId>,
    pub fill: Option<ExprId>,
    pub result: Product,
    pub producers: Producers,
}

/// The nest that fills each temporary.
pub type Producers = BTreeMap<TensorId, Nest>;

pub enum Product {
    Nothing,
    Scalar(ScalarId, ExprId),
    Tensor(OutputNests),
    /// The temporary is filled first, since its producer also updates the target.
    After(AccessId, Box<Product>),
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
    /// For a target that remembers its pattern, what that follows from.
    pub key: Option<Vec<ExprId>>,
    /// Whether its entries go into a target, beside those that are there.
    pub is_patch: bool,
}

impl OutputNests {
    fn of(access: AccessId, nests: Vec<Nest>) -> Self {
        Self { access, nests, shortcut: None, key: None, is_patch: false }
    }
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
    /// Combines it into a dense row, of which only the slots where `pattern` has entries are cleared, and then read.
    Row { access: AccessId, monoid: Monoid, pattern: AccessId },
    /// Combines it into the entry of a sparse target. If there is none, it goes to the workspace `misses`, or nowhere.
    Update { access: AccessId, monoid: Monoid, misses: Option<AccessId> },
    /// Offers it to a sparse vector that keeps only so many, the largest.
    Best { access: AccessId, count: ExprId },
}

impl Sink {
    /// Where it writes, unless that is told by another tensor's positions.
    pub fn access(self) -> Option<AccessId> {
        match self {
            Self::Store(access) | Self::Append(access) | Self::Transpose { access, .. } => Some(access),
            Self::Scatter { access, .. } | Self::Collect { access, .. } => Some(access),
            Self::Row { access, .. } | Self::Best { access, .. } => Some(access),
            Self::Update { access, misses, .. } => misses.or(Some(access)),
            Self::Pattern { .. } => None,
        }
    }
}

impl Product {
    /// Itself, and all the ways that it has.
    fn ways(&self) -> Vec<&Self> {
        match self {
            Self::Either { then, otherwise, .. } => [vec![self], then.ways(), otherwise.ways()].concat(),
            Self::After(_, then) => then.ways(),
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

    /// Every expression that the action evaluates lies under one of these.
    pub fn roots(&self) -> Vec<ExprId> {
        let scalars = self.result.ways().into_iter().filter_map(|way| match *way {
            Product::Scalar(_, e) | Product::Either { when: e, .. } => Some(e),
            Product::Nothing | Product::Tensor(_) | Product::After(..) => None,
        });
        self.all().flat_map(|nest| nest.body.roots()).chain(scalars).chain(self.check).chain(self.fill).collect()
    }
}

pub fn place(
    kernel: &mut Kernel,
    statements: &[Statement<Outcome>],
    strategy: Strategy,
    notes: &mut Vec<String>,
) -> Bounded<Vec<Ordered>> {
    each(&mut Placer::new(kernel, strategy, notes), statements)
}

fn each(placer: &mut Placer<'_>, statements: &[Statement<Outcome>]) -> Bounded<Vec<Ordered>> {
    let ordered = statements.iter().map(|statement| match statement {
        Statement::Action(head, outcome) => Ok(Ordered::Action(action(placer, head, outcome)?.into())),
        &Statement::If { condition, ref then, ref otherwise } => {
            Ok(Ordered::If { condition, then: each(placer, then)?, otherwise: each(placer, otherwise)? })
        }
        Statement::For(counter, body) => recurrences::place(placer, *counter, body),
    });
    ordered.collect()
}

fn action(placer: &mut Placer<'_>, head: &Head, outcome: &Outcome) -> Bounded<Nests> {
    placer.begin(head, head.is_in_loop && !recurrences::takes_a_pass(placer.kernel, head, outcome));
    let check = outcome.check.map(|e| on_entry(placer, e)).transpose()?;
    let fill = outcome.fill.map(|e| on_entry(placer, e)).transpose()?;
    let top = outcome.top.map(|e| on_entry(placer, e)).transpose()?;
    let result = product(placer, head, outcome, &outcome.rivals, outcome.body, top)?;
    Ok(Nests { head: head.clone(), check, fill, result, producers: placer.temporaries.take(head.is_in_loop) })
}

/// By the first of the rivals whose condition holds, or else by the usual body.
fn product(
    placer: &mut Placer<'_>,
    head: &Head,
    outcome: &Outcome,
    rivals: &[Rival],
    usual: Guarded,
    top: Option<ExprId>,
) -> Bounded<Product> {
    if let [rival, later @ ..] = rivals {
        return Ok(Product::Either {
            when: on_entry(placer, rival.when)?,
            reason: rival.reason,
            then: product(placer, head, outcome, &[], rival.body, top)?.into(),
            otherwise: product(placer, head, outcome, later, usual, top)?.into(),
        });
    }
    let body = usual.map(|e| placer.kernel.exprs.expanded(e));
    placer.with_fallback(|placer| match (&head.assignee, top) {
        (&Assignee::Variable(variable), _) => Ok(Product::Scalar(variable, placer.fit(&[], body)?.value)),
        (Assignee::Place(place), Some(count)) => outputs::largest(placer, place, body, count),
        (Assignee::Place(place), None) if outcome.is_patch => {
            let target = placer.kernel.access(place);
            outputs::patch(placer, target, body)
        }
        (Assignee::Place(place), None) => outputs::nests(placer, head, place, body),
        (Assignee::Scatter(place, op), _) => updates::scatter(placer, head, place, *op, body),
    })
}

/// Fits an expression that stands outside every loop.
fn on_entry(placer: &mut Placer<'_>, e: ExprId) -> Bounded<ExprId> {
    let value = placer.kernel.exprs.expanded(e);
    let guard = placer.kernel.exprs.truth(true);
    Ok(placer.fit(&[], Guarded { guard, value })?.value)
}
