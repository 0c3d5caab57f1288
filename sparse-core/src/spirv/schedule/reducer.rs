//! A grid loop's reduction, in a form that can be applied to any variables.

use super::{Builder, declare, id};
use crate::loops::{Block, GridLoop, Stmt, Value, each_value};

#[derive(Clone, Default)]
pub(super) struct Reducer {
    /// The loop's own variables.
    pub totals: Vec<Value>,
    pub parts: Vec<Value>,
    /// What each part starts from.
    identities: Vec<Value>,
    merge: Block,
}

impl Reducer {
    pub fn of(grid: &GridLoop) -> Self {
        let (totals, parts): (Vec<_>, Vec<_>) =
            grid.partials.iter().map(|it| (it.total.clone(), it.part.clone())).unzip();
        let identity = |part: &Value| {
            let start = grid.body.iter().find_map(|stmt| match stmt {
                Stmt::Let(var, start) if *var == id(part) => Some(start.clone()),
                _ => None,
            });
            start.expect("each step declares its parts")
        };
        Self { identities: parts.iter().map(identity).collect(), totals, parts, merge: grid.merge.clone() }
    }

    /// Also takes another's reduction.
    pub fn extend(&mut self, other: Self) {
        self.totals.extend(other.totals);
        self.parts.extend(other.parts);
        self.identities.extend(other.identities);
        self.merge.extend(other.merge);
    }

    /// Whether any invocation can start and merge it, from what `is_known` and without a failure.
    pub fn is_portable(&self, is_known: &dyn Fn(&Value) -> bool) -> bool {
        let mut merge = self.merge.clone();
        let local = super::declared(&mut merge);
        let is_own =
            |value: &Value| self.totals.contains(value) || self.parts.contains(value) || local.contains(&id(value));
        let mut suits =
            !super::spaces::has(&mut merge, |stmt| !matches!(stmt, Stmt::Let(..) | Stmt::Set(..) | Stmt::If(..)));
        each_value(&mut merge, &mut |value| suits &= value.variable().is_none() || is_own(value) || is_known(value));
        suits && self.identities.iter().all(is_known)
    }

    /// What it evaluates besides the loop's body.
    pub fn code(&self) -> Block {
        [self.merge.clone(), self.start(&self.parts)].concat()
    }

    /// The bytes that a group's shared memory takes for one of its totals.
    pub fn size(&self) -> usize {
        self.totals.iter().map(|total| total.ty.size().max(size_of::<u32>())).sum()
    }

    /// Declares these variables, with no terms.
    pub fn start(&self, totals: &[Value]) -> Block {
        totals.iter().zip(&self.identities).map(|(total, identity)| declare(total, identity.clone())).collect()
    }

    /// New variables that `block` starts.
    pub fn started(&self, out: &mut Builder, block: &mut Block) -> Vec<Value> {
        let totals = out.like(&self.totals);
        block.extend(self.start(&totals));
        totals
    }

    pub fn merge(&self, into: &[Value], from: &[Value]) -> Block {
        let mut block = self.merge.clone();
        let renamed = Vec::from_iter(self.totals.iter().zip(into).chain(self.parts.iter().zip(from)));
        each_value(&mut block, &mut |value| {
            if let Some((_, new)) = renamed.iter().find(|(old, _)| *old == value) {
                value.clone_from(new);
            }
        });
        block
    }
}
