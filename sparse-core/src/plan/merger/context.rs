//! What is known where a loop stands.

use crate::budget::Bounded;
use crate::expr::{Node, Op, Presence};
use crate::ids::{AccessId, ExprId, IndexSet};
use crate::kernel::{Kernel, Path};
use crate::plan::nests::{Nest, Producers};
use std::collections::HashSet;

#[derive(Clone)]
pub struct Context<'a> {
    pub producers: &'a Producers,
    /// The indices of the loops around it.
    pub bound: IndexSet,
    /// The sparse levels that are sure to have the coordinates of those loops.
    pub present: Vec<Path>,
}

impl<'a> Context<'a> {
    /// The nest that fills a temporary.
    pub fn producer(&self, kernel: &Kernel, access: AccessId) -> &'a Nest {
        &self.producers[&kernel.exprs.access(access).tensor]
    }

    /// The accesses under `roots`. A temporary that `is_refilled` by its context stands for those that fill it.
    pub fn operands(
        &self,
        kernel: &Kernel,
        roots: &[ExprId],
        is_refilled: &dyn Fn(IndexSet) -> bool,
    ) -> Bounded<Vec<AccessId>> {
        kernel.exprs.budget.check()?;
        let mut operands = Vec::new();
        for access in kernel.exprs.accesses_under(roots) {
            match is_refilled(kernel.exprs.access(access).context) {
                true => {
                    operands.extend(self.operands(kernel, &self.producer(kernel, access).body.roots(), is_refilled)?)
                }
                false => operands.push(access),
            }
        }
        let mut seen = HashSet::new();
        operands.retain(|&access| seen.insert(access));
        Ok(operands)
    }

    /// The context once the precondition of `guard` has passed. The operands without which that is false are then
    /// present, as far down as they are bound.
    pub fn assuming(&self, kernel: &Kernel, guard: ExprId) -> Self {
        let mut assumed = self.clone();
        for access in kernel.exprs.required_accesses(guard) {
            let paths = (0..kernel.levels_reached(access, self.bound)).map(|level| kernel.path(access, level));
            assumed.present.extend(paths.filter(|path| !self.present.contains(path)));
        }
        assumed
    }

    /// Whether this many levels of an access, from the top, are sure to have its coordinates.
    pub fn reaches(&self, kernel: &Kernel, access: AccessId, depth: usize) -> bool {
        let is_padded = kernel.exprs.access(access).is_padded;
        let subscripts = kernel.level_subscripts(access);
        for level in (0..depth).rev() {
            if kernel.format_of(access).levels[level].is_iterated() {
                return self.present.contains(&kernel.path(access, level));
            }
            if is_padded && kernel.spanning(&subscripts[level]).is_none() {
                return false;
            }
        }
        true
    }

    /// Whether a guard whose indices are all bound is sure to hold.
    pub fn is_sure(&self, kernel: &Kernel, guard: ExprId) -> bool {
        let arena = &kernel.exprs;
        match *arena.node(guard) {
            _ if arena.budget.is_exhausted() => false,
            Node::Has(access) => match arena.access(access).presence {
                Presence::Always => true,
                Presence::Flagged => false,
                Presence::Inside | Presence::Iterated => self.reaches(kernel, access, kernel.format_of(access).rank()),
            },
            Node::Apply(Op::And, ref parts) => parts.iter().all(|&part| self.is_sure(kernel, part)),
            Node::Apply(Op::Or, ref parts) => parts.iter().any(|&part| self.is_sure(kernel, part)),
            _ => false,
        }
    }
}
