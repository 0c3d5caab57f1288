//! Chooses where temporaries live, and how a nest writes to its sink.
//!
//! Steps that run at once can neither append nor update a shared slot. They list their entries instead, and the list
//! is sorted afterwards. Terms that meet in a slot then lie side by side, and are reduced like a row.

use crate::expr::{Monoid, Node, Presence, Type};
use crate::format::LevelKind;
use crate::ids::{AccessId, ExprId, IndexId, ReductionId, TensorId};
use crate::kernel::Kernel;
use crate::plan::nests::{Nest, Sink};
use crate::plan::{DenseTarget, Destination, Key, SortedScatter, Storage, Terms};
use crate::strategy::Strategy;

/// What the innermost step of a nest does with its value.
pub struct Job {
    pub destination: Destination,
    /// What is then done with the list, if that stands in for a scatter.
    pub sorted: Option<SortedScatter>,
}

impl From<Destination> for Job {
    fn from(destination: Destination) -> Self {
        Self { destination, sorted: None }
    }
}

pub fn job(kernel: &mut Kernel, roots: &[ExprId], nest: &Nest, strategy: Strategy) -> Job {
    let tensor_of = |access: AccessId| kernel.exprs.access(access).tensor;
    match (nest.sink, strategy.steps_in_turn) {
        (Sink::Store(at), _) => Destination::Store { tensor: tensor_of(at), at }.into(),
        (Sink::Pattern { output, model, .. }, _) => Destination::Store { tensor: output, at: model }.into(),
        (Sink::Transpose { .. }, _) => unreachable!("it has no loops"),
        (Sink::Append(access), true) => Destination::Append(access).into(),
        (Sink::Collect { access, monoid: Some(monoid) }, true) => Destination::Accumulate { access, monoid }.into(),
        (Sink::Update { access, monoid, misses }, _) => Destination::Update { access, monoid, misses }.into(),
        (Sink::Append(access) | Sink::Collect { access, .. } | Sink::Best { access, .. }, _) => {
            Destination::Insert { tensor: tensor_of(access), key: Key::Coordinates(access) }.into()
        }
        (Sink::Scatter { access, monoid }, true) | (Sink::Row { access, monoid, .. }, _) => {
            Destination::Scatter(dense_target(kernel, roots, access, monoid)).into()
        }
        (Sink::Scatter { access, monoid }, false) => {
            let ty = kernel.exprs.access(access).ty;
            let target = dense_target(kernel, roots, access, monoid);
            let reached = list(kernel, "reached", 1, ty);
            let sorted = SortedScatter { target, reached, terms: list(kernel, "terms", 1, ty) };
            Job { destination: Destination::Insert { tensor: reached, key: Key::Offset(access) }, sorted: Some(sorted) }
        }
    }
}

/// For the temporary that a nest fills.
pub fn tensor(kernel: &mut Kernel, roots: &[ExprId], nest: &Nest, strategy: Strategy) -> Storage {
    match nest.sink {
        Sink::Scatter { access, monoid } => Storage::Dense(dense_target(kernel, roots, access, monoid)),
        Sink::Collect { access, monoid } if strategy.steps_in_turn => {
            Storage::Workspace { access, monoid, is_sorted: true }
        }
        Sink::Collect { access, monoid } => {
            let ty = kernel.exprs.access(access).ty;
            let terms = monoid.map(|monoid| Terms { tensor: list(kernel, "terms", 1, ty), monoid });
            Storage::List { access, unsorted: unsorted_levels(kernel, access, &nest.loops), terms }
        }
        Sink::Update { monoid, misses: Some(access), .. } => {
            Storage::Workspace { access, monoid: Some(monoid), is_sorted: true }
        }
        Sink::Best { access, count } => Storage::Best { access, count },
        Sink::Store(access) | Sink::Row { access, .. } => Storage::Table(access),
        Sink::Append(access) | Sink::Transpose { access, .. } => Storage::Built(access),
        Sink::Pattern { .. } | Sink::Update { misses: None, .. } => unreachable!("only an output is written so"),
    }
}

/// For an inner reduction.
pub fn scalar(kernel: &mut Kernel, nests: &[&Nest], reduction: ReductionId, strategy: Strategy) -> (Storage, Job) {
    let monoid = kernel.exprs.reduction(reduction).monoid;
    if monoid.is_ordered() && !strategy.steps_in_turn {
        let ty = kernel.exprs.ty(monoid.identity);
        let tensor = list(kernel, "ordered", 0, ty);
        let storage = Storage::ListedScalar { reduction, tensor, terms: list(kernel, "terms", 1, ty) };
        return (storage, Destination::Insert { tensor, key: Key::None }.into());
    }
    // A slot of a scatter cannot keep what it rounds away, and every copy of a sum has to round alike.
    let scatters_a_copy = |nest: &&Nest| match nest.sink {
        Sink::Scatter { monoid: other, .. } | Sink::Collect { monoid: Some(other), .. } => {
            other.grouping == monoid.grouping
        }
        _ => false,
    };
    let is_compensated = monoid.adds_sequentially() && !nests.iter().any(scatters_a_copy);
    (Storage::Scalar { reduction, is_compensated }, Destination::Scalar(reduction).into())
}

/// How many of its first levels a list has to be sorted by, if these loops wrote it. Loops over `k, i, j` leave `[i, j]`
/// needing both. Loops over `i, j` leave `[j, i]` needing only `j`, as a stable sort keeps the order of `i`.
pub fn unsorted_levels(kernel: &Kernel, access: AccessId, loops: &[IndexId]) -> usize {
    let keys = kernel.format_of(access).in_level_order(&kernel.exprs.access(access).whole());
    let is_enough = |&count: &usize| {
        let rest = loops.iter().filter(|index| !keys[..count].contains(index));
        rest.take(keys.len() - count).eq(&keys[count..])
    };
    (0..keys.len()).find(is_enough).unwrap_or(keys.len())
}

/// A dense temporary has flags only if something asks which of its slots had a term.
fn dense_target(kernel: &Kernel, roots: &[ExprId], access: AccessId, monoid: Monoid) -> DenseTarget {
    let arena = &kernel.exprs;
    let is_flagged = arena.access(access).presence == Presence::Flagged
        && arena.nodes_under(roots, &|_| true).into_iter().any(|e| *arena.node(e) == Node::Has(access));
    DenseTarget { access, monoid, is_flagged }
}

fn list(kernel: &mut Kernel, name: &str, rank: usize, element: Type) -> TensorId {
    kernel.add_temporary(format!("{name}{}", kernel.tensors.count()), LevelKind::Compressed, rank, element)
}
