//! Finds the indices of a task that need to run only over the columns in which a rank's own rows have entries.
//!
//! In `sum(|j| a[[i, j]] * x[j])`, `a` *leads* `j`: nothing counts where it has a gap. So only those rows of `x` are fetched, and
//! `j` runs over just them. The numbers of the columns keep their order, and the true one is looked up if `j` is used as a value.

use super::demands::{self, Demand};
use super::draft::Draft;
use super::routes::skips_absent_terms;
use super::sites::{Site, is_array, is_csr};
use super::steps::Halo;
use super::tasks::{Gives, Task};
use crate::expr::{Identity, Op};
use crate::ids::{IndexId, TensorId};
use crate::kernel::Assignee;
use crate::sparsity::Gaps;
use crate::syntax::{Body, ReduceKind, ReduceTerm, TermKind};

/// An index that can run over a halo.
pub struct Led {
    pub index: IndexId,
    pub halo: Halo,
    /// The matrices that have it as their column, and have to be transposed first.
    pub crosswise: Vec<Site>,
}

/// One that has no halo yet, and would gain by one. Those that need nothing transposed come first.
pub fn next(draft: &mut Draft<'_>, task: &Task) -> Option<Led> {
    let owner = task.owner?;
    let sites = Site::under(&draft.terms, task.assigned.roots());
    // Such a subscript is checked over whole ranges.
    if sites.iter().any(|site| site.is_computed && site.format(&draft.kernel).is_sparse()) {
        return None;
    }
    let columns = Vec::from_iter(sites.iter().filter_map(|site| led_by(draft, task, site, owner)));
    let columns = columns.into_iter().filter(|&index| task.halo_of(index).is_none());
    columns.filter_map(|index| led(draft, task, &sites, [owner, index])).min_by_key(|led| led.crosswise.len())
}

/// The index that a site could lead.
fn led_by(draft: &mut Draft<'_>, task: &Task, site: &Site, owner: IndexId) -> Option<IndexId> {
    let may_lead = site.is_distributed(&draft.kernel)
        && is_csr(site.format(&draft.kernel))
        && task.head.tensor() != Some(site.tensor)
        && site.spanning(draft, 0) == Some(owner);
    site.whole(1).filter(|&index| may_lead && index != owner && !draft.kernel.indices[index].has_own_range())
}

fn led(draft: &mut Draft<'_>, task: &Task, sites: &[Site], [owner, index]: [IndexId; 2]) -> Option<Led> {
    let mut leaders = Vec::new();
    let mut crosswise = Vec::new();
    let mut fetches = false;
    for site in sites {
        let is_taken = task.halos.iter().any(|&(other, _)| !site.dimensions_with(other).is_empty());
        let is_whole = |dimension: usize| !is_taken && !site.is_computed && site.whole(dimension) == Some(index);
        match site.dimensions_with(index)[..] {
            [] => {}
            _ if task.head.tensor() == Some(site.tensor) => return None,
            _ if led_by(draft, task, site, owner) == Some(index) => leaders.push(site.tensor),
            [0] if is_whole(0) && site.is_distributed(&draft.kernel) => fetches = true,
            [0] if is_whole(0) && is_array(site.format(&draft.kernel)) => {}
            [1] if is_whole(1) && site.is_transposable(&draft.kernel) && site.whole(0) != Some(owner) => {
                crosswise.push(site.clone());
            }
            _ => return None,
        }
    }
    leaders.sort_unstable();
    leaders.dedup();
    let mut gaps =
        |body: Body| draft.survey(&[owner, index], body, |survey| survey.gaps(body, &leaders, [owner, index]));
    let own = if task.head.indices.contains(&index) { Some(gaps(task.assigned.body)?) } else { None };
    let is_sent_back = own.map_or(Some(false), |gaps| as_own_index(draft, task, &leaders, [owner, index], gaps))?;

    let demands = demands::demands(draft, &task.head, &task.assigned);
    let mut has_gaps = false;
    for id in draft.terms.under(task.assigned.roots(), |_| true) {
        match draft.terms.kind(id).clone() {
            TermKind::Reduce(reduction) if reduction.indices.contains(&index) => {
                has_gaps |= needs_gaps(draft, task, &reduction, &demands[&id], &leaders, [owner, index])?;
            }
            _ => {}
        }
    }
    let halo = Halo { leaders, columns: draft.extent(index), has_gaps };
    (fetches || is_sent_back || !crosswise.is_empty()).then_some(Led { index, halo, crosswise })
}

/// `None` if the task's closure has to run over all of the index. Otherwise, whether that is the row of a partial result.
fn as_own_index(
    draft: &mut Draft<'_>,
    task: &Task,
    leaders: &[TensorId],
    indices @ [_, index]: [IndexId; 2],
    gaps: Gaps,
) -> Option<bool> {
    let written = Site::at(task.head.place()?);
    let is_skipped = match (&task.head.assignee, draft.terms.kind(task.assigned.body.value).clone()) {
        (Assignee::Scatter(_, op), _) => {
            gaps.is_zero() && (task.assigned.body.some.is_some() || op.law().identity != Identity::None)
        }
        (_, TermKind::Reduce(reduction)) if task.gives != Gives::All => {
            needs_gaps(draft, task, &reduction, &Demand::NONE, leaders, indices) == Some(false)
        }
        _ => gaps.is_zero(),
    };
    let made = &draft.kernel.tensors[written.tensor];
    match (&written.dimensions_with(index)[..], task.gives) {
        _ if !is_skipped => None,
        ([], _) => Some(false),
        ([0], Gives::Tensor { op: Some(_), .. }) => Some(true),
        ([1], Gives::All) if is_csr(&made.format) && !made.is_target() => Some(false),
        _ => None,
    }
}

/// Whether the reduction has to meet a gap of each row that has one. `None` if it has to meet them all.
fn needs_gaps(
    draft: &mut Draft<'_>,
    task: &Task,
    reduction: &ReduceTerm,
    demand: &Demand,
    leaders: &[TensorId],
    indices: [IndexId; 2],
) -> Option<bool> {
    let body = reduction.body;
    match (draft.survey(&indices, body, |survey| survey.gaps(body, leaders, indices))?, reduction.kind) {
        (Gaps::Varying, _) => None,
        (Gaps::LeftOut, _) if *demand != Demand::NONE => None,
        // Its true place is looked up, which would hide from a sparse result that it is 0 for an empty row.
        (_, ReduceKind::Place(_)) => (!demands::is_sparse(draft, &task.head)).then_some(true),
        (Gaps::Absent | Gaps::LeftOut, _) if skips_absent_terms(reduction) => Some(false),
        (_, ReduceKind::Op(Op::Min | Op::Max) | ReduceKind::Any | ReduceKind::All) => Some(true),
        _ => None,
    }
}
