//! Spares a workspace its sort where nothing depends on the order of its entries, as when `top` picks from them.

use crate::ids::{AccessId, TensorId};
use crate::kernel::Kernel;
use crate::plan::merger::Iteration;
use crate::plan::{Destination, Forall, Step, Storage, Traversal};

pub fn spare(kernel: &Kernel, statement: &mut Step) {
    let tensor_of = |access: AccessId| kernel.exprs.access(access).tensor;
    let temporaries = statement.all().into_iter().flat_map(|step| match step {
        Step::Where { temporaries, .. } => &temporaries[..],
        _ => &[],
    });
    let pickers = Vec::from_iter(temporaries.filter_map(|temporary| match temporary.storage {
        Storage::Best { access, .. } => Some(tensor_of(access)),
        _ => None,
    }));
    let (offers, others): (Vec<_>, Vec<_>) = statement.loops().into_iter().partition(|it| offers(kernel, it, &pickers));
    let mut unsorted = Vec::from_iter(offers.iter().map(|forall| tensor_of(forall.merge.iterators[0].access)));
    for forall in others {
        unsorted.retain(|&tensor| forall.merge.operands.iter().all(|&access| tensor_of(access) != tensor));
    }
    mark(kernel, statement, &unsorted);
}

/// Whether the loop does nothing but offer each entry of one vector to one of the `pickers`.
fn offers(kernel: &Kernel, Forall { merge, traversal, body, .. }: &Forall, pickers: &[TensorId]) -> bool {
    let ([iterator], Some(assign)) = (&merge.iterators[..], body.assignment()) else { return false };
    let is_searched = |&access: &AccessId| access != iterator.access && kernel.format_of(access).is_sparse();
    matches!(assign.destination, Destination::Insert { tensor, .. } if pickers.contains(&tensor))
        && matches!((traversal, &iterator.iteration), (Traversal::Scan, Iteration::Level))
        && kernel.format_of(iterator.access).rank() == 1
        && iterator.is_whole
        && merge.bounds.is_none()
        && !merge.operands.iter().any(is_searched)
        && !kernel.exprs.have_effects(&assign.body.roots())
}

fn mark(kernel: &Kernel, step: &mut Step, unsorted: &[TensorId]) {
    if let Step::Where { temporaries, .. } = step {
        for temporary in temporaries {
            if let Storage::Workspace { access, is_sorted, .. } = &mut temporary.storage {
                *is_sorted = !unsorted.contains(&kernel.exprs.access(*access).tensor);
            }
        }
    }
    step.parts_mut().into_iter().for_each(|part| mark(kernel, part, unsorted));
}
