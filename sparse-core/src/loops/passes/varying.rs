//! Finds the variables of a loop's body that differ from one step to the next.

use crate::ids::VarId;
use crate::loops::{Stmt, Value, each_stmt};
use std::collections::HashSet;

/// The variables whose values depend on a loop's variable. Only data flow is followed, so the set is complete only if
/// no branch or bound inside the loop varies.
pub struct Varying {
    pub vars: HashSet<VarId>,
}

impl Varying {
    pub fn with(var: VarId, body: &mut [Stmt]) -> Self {
        let mut varying = Self { vars: HashSet::from([var]) };
        let mut known = 0;
        while std::mem::replace(&mut known, varying.vars.len()) < varying.vars.len() {
            each_stmt(body, &mut |stmt| match (varying.covers(stmt), stmt) {
                (true, Stmt::Let(var, _) | Stmt::Lanes(var, ..)) => varying.vars.extend([*var]),
                (true, Stmt::Set(place, _)) => varying.vars.extend(place.variable()),
                _ => {}
            });
        }
        varying
    }

    /// Whether the statement itself varies, whatever those inside it do.
    pub fn covers(&self, stmt: &mut Stmt) -> bool {
        let is_varying = |value: &Value| value.variable().is_some_and(|var| self.vars.contains(&var));
        matches!(stmt, Stmt::Let(var, _) | Stmt::Lanes(var, ..) if self.vars.contains(var))
            || stmt.values_mut().iter().any(|value| value.any(&is_varying))
    }
}
