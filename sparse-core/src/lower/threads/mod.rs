//! Loops whose steps run in turn, so that each takes its positions from the one before.

mod chunks;
mod counted;
mod lockstep;
mod merges;
mod prefetch;
mod probes;
mod simd;
mod vectors;

use super::loops::{Loop, WriteBody};
use crate::plan::{Forall, Traversal};
pub use chunks::{in_chunks, in_one_pass};
pub use counted::over_entries;

pub fn write<'p>(mut active: Loop<'_>, plan: &'p Forall, write: WriteBody<'_, 'p>) {
    let Forall { traversal, body, .. } = plan;
    let code = active.values.code;
    // A counted loop has a variable of its own for its position.
    if !matches!(traversal, Traversal::Count | Traversal::Scan | Traversal::ScanBlocks) {
        for iter in &mut active.iters {
            iter.position = code.variable(&iter.named("at"), iter.position.clone());
        }
    }
    match traversal {
        Traversal::Count => counted::count(&active, active.range.clone(), body, write),
        Traversal::Scan => counted::scan(&active, &active.iters[0], body, write),
        Traversal::ScanBlocks => counted::scan_blocks(&active, body, write),
        Traversal::BetweenEntries { gap } => merges::between_entries(&active, gap, body, write),
        Traversal::Points { cases, simd } => merges::by_points(&active, cases, simd.as_ref(), body, write),
        Traversal::Probe { probe, cases, simd } => {
            let merge = || merges::by_points(&active, cases, simd.as_ref(), body, write);
            probes::write(&active, probe, body, write, merge);
        }
        Traversal::Gallop { simd } => merges::galloping(&active, simd.as_ref(), body, write),
        Traversal::MergePath => unreachable!("a verified plan follows the merge path only where steps run at once"),
    }
}
