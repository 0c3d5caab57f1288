//! Calls such as `random()`, which are made afresh for each value, and only once for it.
//!
//! Such a call takes the indices around it as arguments. Where one loop nest visits each of their values once, a flag
//! inside the last of them is enough. Where the loops come to a place again, as the two passes of `argmax` do, the back
//! end has to memoise the call.

use super::Lowerer;
use super::scopes::Scope;
use crate::ids::{CallId, ExprId, IndexSet};
use crate::loops::Value;
use std::collections::{BTreeSet, HashMap};

#[derive(Default)]
pub struct FreshCalls {
    first_uses: HashMap<CallId, Use>,
    pub memoised: BTreeSet<CallId>,
}

#[derive(Clone, Copy, PartialEq)]
struct Use {
    indices: IndexSet,
    /// The number of the loop over the last of them.
    innermost: Option<usize>,
}

impl FreshCalls {
    /// Forgets the calls that have been made so far for values of these indices, since nothing used their results.
    pub fn discard(&mut self, indices: IndexSet) {
        self.first_uses.retain(|_, first| !first.indices.meets(indices));
    }
}

impl Lowerer<'_> {
    pub(super) fn fresh_call(&mut self, e: ExprId, call: CallId) -> Value {
        let indices = self.kernel.exprs.free(e);
        let binds = |scope: &Scope| scope.indices.keys().any(|&index| indices.has(index));
        let home = self.scopes.iter().rposition(binds).map_or(0, |last| last + 1).max(self.private_depth());
        let around = &self.scopes[..home];
        let this = Use { indices, innermost: around.iter().rev().find_map(|scope| scope.loop_number) };
        let is_revisited = around.iter().any(|scope| !indices.covers(scope.varying));
        if is_revisited || *self.fresh.first_uses.entry(call).or_insert(this) != this {
            self.fresh.memoised.insert(call);
        }
        self.on_first_use(e, home)
    }
}
