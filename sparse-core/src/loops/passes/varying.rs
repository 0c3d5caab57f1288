//! Finds the variables of a loop's body that differ from one step to the next.

use crate::ids::VarId;
use crate::loops::{Shape, Stmt, Value, each_stmt};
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
            each_stmt(body, &mut |stmt| {
                if varying.covers(stmt) {
                    varying.vars.extend(assigned(stmt));
                }
            });
        }
        varying
    }

    /// The same, with all that is assigned under a branch or a bound that varies, or in a loop over lanes.
    pub fn through_branches(var: VarId, body: &mut [Stmt]) -> Self {
        let mut varying = Self { vars: HashSet::from([var]) };
        let mut known = 0;
        while std::mem::replace(&mut known, varying.vars.len()) < varying.vars.len() {
            each_stmt(body, &mut |stmt| {
                if varying.covers(stmt) || matches!(stmt, Stmt::For { shape: Shape::Vector(_), .. }) {
                    each_stmt(std::slice::from_mut(stmt), &mut |inner| varying.vars.extend(assigned(inner)));
                }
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

fn assigned(stmt: &Stmt) -> Option<VarId> {
    match stmt {
        Stmt::Let(var, _) | Stmt::Lanes(var, ..) => Some(*var),
        Stmt::Set(place, _) => place.variable(),
        _ => None,
    }
}
