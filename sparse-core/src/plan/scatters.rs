//! Folds that scatter into a dense output, and what keeps a scattered sum accurate.
//!
//! A slot takes its terms one at a time, with no room for a block's partial sum. In single precision its error then
//! grows with their number, so such a sum scatters into a workspace of doubles, unless no slot can get many terms.

use super::folds::Planner;
use super::{Nest, Sink, order};
use crate::expr::{Access, Fold, Grouping, Node, Op, Presence};
use crate::format::Container;
use crate::ids::{AccessId, ExprId, FoldId, IndexId, IndexSet, TensorId};
use crate::kernel::{Role, Target};

/// This many additions in `f32` are off by at most 6.1e-5 of a sum of positive terms.
pub const MOST_SINGLE_TERMS: usize = 1 << 10;

/// Loops that scatter in single precision, to run in place of the plan's own if no slot can get too many terms.
pub struct Shortcut {
    pub nests: Vec<Nest>,
    /// A slot gets at most one term for each value of these.
    pub reduced: Vec<IndexId>,
    /// It also gets at most one for each entry of this operand that has its coordinate in the last level.
    pub operand: Option<TensorId>,
}

impl Planner<'_> {
    /// A dense output is its own workspace, if it is just a fold or has one added to it.
    pub fn scattered(&mut self, own: AccessId, loops: &[IndexId], value: ExprId) -> Option<Vec<Nest>> {
        let arena = &self.kernel.exprs;
        let (old, reduction) = match arena.node(value) {
            Node::Apply(Op::Add, sides) if *arena.node(sides[0]) == Node::Read(own) => (Some(sides[0]), sides[1]),
            _ => (None, value),
        };
        let &Node::Fold(id) = arena.node(reduction) else { return None };
        let fold = arena.fold(id).clone();
        if arena.free(reduction) != IndexSet::of(loops)
            || arena.accesses_under(&[reduction]).contains(&own)
            || (old.is_some() && !fold.combine.adds_freely())
            || self.obstacle(id, loops).is_none()
        {
            return None;
        }
        let written = self.kernel.exprs.read(own);
        let all = order::for_fold(self.kernel, &[], loops, &fold, &[written]);
        self.notes.push(format!(
            "the loops run over {}, as the operands are stored, and scatter into the output",
            self.kernel.names(&all)
        ));
        let always = self.kernel.exprs.truth(true);
        let in_memory = self.kernel.format_of(own).in_level_order(&self.kernel.output_indices);
        let start = Nest { loops: in_memory, guard: always, value: fold.combine.identity, sink: Sink::Store(own) };
        let scatter = self.planned(all, [fold.guard, fold.term], Sink::Scatter(own, fold.combine));
        let Some(doubled) = self.doubled(&fold) else {
            return Some(if old.is_some() { vec![scatter] } else { vec![start, scatter] });
        };

        let total = self.scatter_doubles(&doubled, &start.loops, &scatter.loops);
        let arena = &mut self.kernel.exprs;
        let sum = arena.read(total);
        let sum = arena.apply_as(Op::FromDouble, &[sum], arena.ty(written));
        let copy = match old {
            Some(old) => Nest { guard: arena.has(total), value: arena.apply(Op::Add, &[old, sum]), ..start.clone() },
            None => Nest { value: sum, ..start.clone() },
        };
        let nests = if old.is_some() { vec![scatter] } else { vec![start, scatter] };
        self.shortcut = Some(Shortcut { nests, operand: self.crowding_operand(id), reduced: fold.indices });
        Some(vec![copy])
    }

    /// The fold in double precision, if it is a sum that needs that to be scattered.
    pub fn doubled(&mut self, fold: &Fold) -> Option<Fold> {
        // A grid sorts the terms of a slot together, and adds them as a tree.
        let is_serial = self.kernel.target() == Target::Threads && fold.combine.adds_freely();
        let arena = &mut self.kernel.exprs;
        let double = arena.ty(fold.term).double();
        (is_serial && double != arena.ty(fold.term)).then(|| Fold {
            term: arena.apply_as(Op::ToDouble, &[fold.term], double),
            combine: arena.combine(Op::Add, double, Grouping::Free),
            ..fold.clone()
        })
    }

    /// A dense temporary over `slots`, which these loops fill with the fold.
    fn scatter_doubles(&mut self, fold: &Fold, slots: &[IndexId], loops: &[IndexId]) -> AccessId {
        let ty = self.kernel.exprs.ty(fold.term);
        let tensor = self.temporary(&format!("w{}", self.kernel.tensors.count()), slots.len(), ty, true);
        let total = self.kernel.exprs.add_access(Access::plain(tensor, slots, Presence::Flagged, ty));
        self.notes.push(format!(
            "if a slot may get over {MOST_SINGLE_TERMS} terms, they are added in {} instead, in double precision",
            self.kernel.show_access(total)
        ));
        let nest = self.planned(loops.to_vec(), [fold.guard, fold.term], Sink::Scatter(total, fold.combine));
        self.stages.insert(tensor, nest);
        total
    }

    /// An operand that has a different entry for each term of a slot, all with one coordinate in its last level.
    fn crowding_operand(&mut self, id: FoldId) -> Option<TensorId> {
        let Fold { guard, indices, .. } = self.kernel.exprs.fold(id).clone();
        let kernel = &mut *self.kernel;
        kernel.exprs.sparse_accesses_under(&[guard]).into_iter().find_map(|access| {
            let elsewhere = kernel.exprs.without(guard, &|other, _| other == access);
            let operand = kernel.exprs.access(access).tensor;
            let tensor = &kernel.tensors[operand];
            let levels = kernel.level_indices(access)?;
            let suits = kernel.exprs.is_zero(elsewhere)
                && matches!(tensor.role, Role::Operand(_))
                && tensor.format.container != Container::View
                && tensor.format.is_packed()
                && tensor.format.levels.last()?.is_iterated()
                && IndexSet::of(&levels).covers(IndexSet::of(&indices))
                && !indices.contains(levels.last()?);
            suits.then_some(operand)
        })
    }
}
