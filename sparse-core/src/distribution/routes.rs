//! Chooses who computes a reduction.
//!
//! | In a statement that `i` owns | Is computed | So that |
//! | --- | --- | --- |
//! | `sum(\|j\| a[[i, j]] * x[j])` | where it stands | only rows of `x` travel |
//! | `sum(\|k\| x[k])` | in parts, by the owners of `k` | only scalars travel |
//! | `sum(\|k\| a[[k, i]] * x[k])` | in parts, by the owners of `k` | only partial sums travel |
//! | `sum(\|k\| a[[j, k]] * x[k])` | ahead, by the owners of `j` | it is read as any vector is |
//! | `argmax(\|k\| a[[k, i]])` | where it stands | its terms keep their order, in a transposed copy of `a` |

use super::demands;
use super::draft::Draft;
use super::sites::{Reads, Site};
use super::tasks::Task;
use crate::expr::{Kinds, Op, Type};
use crate::format::{Container, MAX_RANK};
use crate::ids::{IndexId, IndexSet, TermId};
use crate::sparsity::Gaps;
use crate::syntax::{Body, ReduceKind, ReduceTerm, TermKind};

pub enum Route {
    /// To a scalar, in parts.
    Scalar { owner: IndexId },
    /// To a tensor over `indices`, which is distributed along the first. If `in_parts` has an owner, each rank adds the terms
    /// of its own share of that.
    Tensor { indices: Vec<IndexId>, is_sparse: bool, in_parts: Option<IndexId> },
}

/// The statement that a reduction stands in.
#[derive(Clone, Copy)]
pub struct Setting {
    pub owner: Option<IndexId>,
    /// Whether it stores only some places.
    pub is_sparse: bool,
    /// Whether those are the ones that differ from a fill.
    pub has_fill: bool,
    /// Its own indices.
    pub indices: IndexSet,
}

impl Setting {
    pub fn of(draft: &Draft<'_>, task: &Task) -> Self {
        let written = task.head.place().map(Site::at);
        Self {
            owner: task.owner,
            is_sparse: demands::is_sparse(draft, &task.head),
            has_fill: written.as_ref().is_some_and(|site| site.format(&draft.kernel).container == Container::Filled),
            indices: written.map_or(IndexSet::EMPTY, |site| site.indices()),
        }
    }

    /// Flags are dense even beside a sparse result, but that does not pay for a matrix of them.
    pub fn for_flags(self) -> Self {
        Self {
            is_sparse: false,
            has_fill: false,
            indices: if self.is_sparse { IndexSet::EMPTY } else { self.indices },
            ..self
        }
    }
}

/// Whether terms of this type may be combined in any grouping.
pub fn may_regroup(draft: &Draft<'_>, op: Option<Op>, ty: Type) -> bool {
    matches!(op, Some(Op::Min | Op::Max)) || !ty.may_be(Kinds::INEXACT) || !draft.kernel.options.strict
}

/// The operator that combines partial results, if one does.
pub fn combining(kind: ReduceKind) -> Option<Op> {
    match kind {
        ReduceKind::Op(op) => Some(op),
        ReduceKind::Count => Some(Op::Add),
        ReduceKind::Any => Some(Op::Or),
        ReduceKind::All => Some(Op::And),
        ReduceKind::Place(_) | ReduceKind::Custom { .. } => None,
    }
}

/// `None` if it stays where it stands. `free` has the indices that it depends on.
pub fn route(draft: &mut Draft<'_>, id: TermId, free: IndexSet, setting: Setting) -> Option<Route> {
    let TermKind::Reduce(reduction) = draft.terms.kind(id).clone() else { return None };
    let reads = Reads::under(draft, vec![id]);
    // Ahead of its branch, it could fail or call where one process would not.
    if reads.all.is_empty() || reduction.conditional && draft.terms.have_effects(vec![id]) {
        return None;
    }
    let reduced = IndexSet::of(&reduction.indices);
    let may_split = may_split(draft, id, &reduction);
    if free.is_empty() {
        return Some(Route::Scalar { owner: reads.best_owner(draft, reduced).filter(|_| may_split)? });
    }

    // In `|f, j| sum(|i| w[[f, i]] * a[[i, j]])`, the owners of `f` would each need all of `a`.
    let is_as_large = !setting.is_sparse && setting.indices.covers(free);
    let in_matrix = |index: IndexId| reads.matrices.iter().any(|site| !site.dimensions_with(index).is_empty());
    let is_misplaced = |owner: IndexId| is_as_large && !in_matrix(owner) && free.iter().any(in_matrix);
    let own = setting.owner.filter(|&owner| free.has(owner) && !is_misplaced(owner));
    let long = Vec::from_iter(free.iter().filter(|&index| is_long(draft, index)));
    let first = own.or_else(|| reads.best_owner(draft, free)).or(long.first().copied()).or(free.iter().next())?;
    let indices = Vec::from_iter([first].into_iter().chain(free.without(first.into()).iter()));
    let is_at_home = reads.row_of_matrix(draft, first.into()).is_some();
    let summed_rows = reads.row_of_matrix(draft, reduced).filter(|_| !is_at_home && may_split);
    if indices.len() > MAX_RANK || own.is_some() && summed_rows.is_none() {
        return None;
    }
    let op = combining(reduction.kind).filter(|&op| op != Op::Mul);
    let in_parts = summed_rows.filter(|_| op.is_some());

    let is_small = is_as_large || long.iter().all(|&index| index == first);
    let has_dense_rows = reads.matrices.iter().any(|site| !site.format(&draft.kernel).levels[0].is_iterated());
    let is_affordable = has_dense_rows || draft.kernel.is_paid_for(first);
    // A sparse result follows the gaps of what it is made from, so those have to stay gaps.
    let needs_gaps = own.is_some() && setting.is_sparse || setting.has_fill;
    if needs_gaps || !is_small || !is_affordable {
        let in_parts = in_parts.filter(|_| indices.len() == 1);
        if (own.is_none() || in_parts.is_some()) && is_sparse(draft, id, &reduction, &indices) {
            return Some(Route::Tensor { indices, is_sparse: true, in_parts });
        }
        if needs_gaps || own.is_some() || !is_small {
            return None;
        }
    }
    // Where gaps count, every rank would have a partial result for every row. A transposed copy is then the less to send.
    let in_parts = in_parts.filter(|&owner| {
        let across = reads.matrices.iter().filter(|site| site.whole(0) == Some(owner) && site.whole(1) == Some(first));
        let is_sparse = |site: &&Site| site.is_transposable(&draft.kernel) && site.format(&draft.kernel).is_sparse();
        let leaders = Vec::from_iter(across.filter(is_sparse).map(|site| site.tensor));
        let body = reduction.body;
        let gaps = draft.survey(&[owner, first], body, |survey| survey.gaps(body, &leaders, [owner, first]));
        leaders.is_empty() || gaps.is_some_and(Gaps::is_zero) && skips_absent_terms(&reduction)
    });
    (own.is_none() || in_parts.is_some()).then_some(Route::Tensor { indices, is_sparse: false, in_parts })
}

/// Whether it may be put together from the reductions of parts of its terms.
fn may_split(draft: &Draft<'_>, id: TermId, reduction: &ReduceTerm) -> bool {
    let op = combining(reduction.kind);
    let has_to_agree = reduction.family.is_some() && draft.terms.ty(id).may_be(Kinds::INEXACT);
    match reduction.kind {
        // Its terms are computed more than once.
        ReduceKind::Place(_) => draft.fresh_call(vec![id]).is_none(),
        ReduceKind::Op(Op::Min | Op::Max) => true,
        _ => may_regroup(draft, op, draft.terms.ty(id)) && !has_to_agree,
    }
}

pub fn skips_absent_terms(reduction: &ReduceTerm) -> bool {
    reduction.body.some.is_some()
        || matches!(reduction.kind, ReduceKind::Op(Op::Add) | ReduceKind::Count | ReduceKind::Any)
}

/// Whether the range may be too long for a dense tensor that has another such.
fn is_long(draft: &Draft<'_>, index: IndexId) -> bool {
    let dimensions = &draft.kernel.indices[index].dimensions;
    dimensions.is_empty()
        || dimensions.iter().any(|&(tensor, dimension)| {
            let tensor = &draft.kernel.tensors[tensor];
            tensor.format.is_sparse() || tensor.is_distributed && dimension == 0
        })
}

/// Whether a sparse tensor over the indices can stand for it.
fn is_sparse(draft: &mut Draft<'_>, id: TermId, reduction: &ReduceTerm, indices: &[IndexId]) -> bool {
    let body = as_body(draft, id, reduction);
    skips_absent_terms(reduction)
        && !draft.kernel.options.drop_zeros
        && draft.survey(indices, body, |survey| survey.is_sparse(body)) == Some(true)
}

/// The reduction as the body of a closure, which is an `Option` if its terms are.
pub fn as_body(draft: &mut Draft<'_>, id: TermId, reduction: &ReduceTerm) -> Body {
    Body {
        value: id,
        some: reduction.body.some.map(|_| draft.terms.add(TermKind::NonEmpty(id), Type::Bool, draft.terms.span(id))),
    }
}
