//! Keeps what has been worked out for a pattern with that pattern, so that later calls only send values.
//!
//! One rank's pattern may have changed while the others' have not. So a plan is used again only if every rank still has
//! the one that they made together.

use super::Ranks;
use crate::Error;
use crate::tensor::Findings;
use std::any::Any;
use std::sync::Arc;

/// A plan, and the vote after which the ranks made it.
pub(super) struct Kept<P> {
    pub plan: P,
    pub serial: u64,
}

impl Ranks {
    /// `key` has all that the plan follows from on this rank, but for the pattern. `make` is a joint call.
    pub(super) fn kept<P: Any + Send + Sync>(
        &self,
        call: &str,
        findings: &Findings,
        key: &str,
        make: impl FnOnce() -> Result<P, Error>,
    ) -> Result<Arc<Kept<P>>, Error> {
        let key = format!("{key} in group {}", self.0.number);
        let found = findings.plan(&key).and_then(|plan| plan.downcast::<Kept<P>>().ok());
        let is_shared = self.are_alike(call, found.as_ref().map_or(0, |kept| kept.serial))?;
        if let Some(kept) = found.filter(|_| is_shared) {
            return Ok(kept);
        }
        let serial = self.0.votes.get();
        let kept = Arc::new(Kept { plan: make()?, serial });
        findings.keep_plan(key, kept.clone());
        Ok(kept)
    }
}
