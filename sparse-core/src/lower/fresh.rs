//! Finds the calls such as `random()` that the loops may make twice for one value.
//!
//! Such a call takes the indices around it as arguments. Where one loop nest visits each of their values once, a flag
//! inside the last of them is enough. Where the loops come to a place again, as the two passes of `argmax` do, the back
//! end has to memoise the call.

use super::builder::{Builder, ScopeId};
use crate::ids::{CallId, IndexSet};
use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};

#[derive(Default)]
pub struct FreshCalls {
    first_uses: RefCell<HashMap<CallId, Use>>,
    memoised: RefCell<BTreeSet<CallId>>,
}

#[derive(Clone, Copy, PartialEq)]
struct Use {
    indices: IndexSet,
    /// The loop over the last of them.
    innermost: Option<ScopeId>,
}

impl FreshCalls {
    /// Notes a use of a call for values of these indices, whose result is kept at this depth.
    pub fn note(&self, code: &Builder<'_>, call: CallId, indices: IndexSet, depth: usize) {
        let this = Use { indices, innermost: code.loop_at(depth) };
        let is_revisited = !indices.covers(code.varying(0..depth));
        if is_revisited || *self.first_uses.borrow_mut().entry(call).or_insert(this) != this {
            self.memoised.borrow_mut().insert(call);
        }
    }

    /// Forgets the calls that have been made so far for values of these indices, since nothing used their results.
    pub fn discard(&self, indices: IndexSet) {
        self.first_uses.borrow_mut().retain(|_, first| !first.indices.meets(indices));
    }

    pub fn into_memoised(self) -> Vec<CallId> {
        Vec::from_iter(self.memoised.into_inner())
    }
}
