//! From a plan to loops.
//!
//! Lowering walks a nest from the outside in, with a stack of the blocks that are being written.
//! Whatever an inner block needs is computed on demand, in the outermost block that has its
//! indices. That one rule hoists invariant terms, reductions, workspaces and copies.

mod checks;
mod cursors;
mod fresh;
mod iterators;
mod lists;
mod lockstep;
mod merges;
mod nests;
mod output;
mod prefetch;
mod ranges;
mod regions;
mod scopes;
mod sinks;
mod spreads;
mod stages;
mod values;
mod window;

use super::{Effect, Failure, Iteration, Program, Stmt, Value, Var};
use crate::expr::Shift;
use crate::ids::{ExprId, FailureId, IndexId, IndexSet, Table, VarId};
use crate::kernel::{Kernel, Target};
use crate::merger::Lattice;
use crate::plan::{Nest, Plan};
use fresh::FreshCalls;
use scopes::Scope;
use std::collections::HashMap;

struct Lowerer<'a> {
    kernel: &'a mut Kernel,
    plan: &'a Plan,
    vars: Table<VarId, Var>,
    failures: Table<FailureId, Failure>,
    labels: usize,
    loops: usize,
    fresh: FreshCalls,
    scopes: Vec<Scope>,
    extents: HashMap<IndexId, Value>,
    shifts: HashMap<Shift, Value>,
    lattices: Vec<Lattice>,
    iterations: Vec<Iteration>,
}

/// A guard, and the value that is wanted where it holds.
type Body = [ExprId; 2];

pub fn lower(kernel: &mut Kernel, plan: &Plan) -> Program {
    let mut lowerer = Lowerer {
        kernel,
        plan,
        vars: Table::default(),
        failures: Table::default(),
        labels: 0,
        loops: 0,
        fresh: FreshCalls::default(),
        scopes: vec![Scope::default()],
        extents: HashMap::new(),
        shifts: HashMap::new(),
        lattices: Vec::new(),
        iterations: Vec::new(),
    };
    lowerer.check_shapes();
    if let Some(densifies) = plan.densifies {
        let densifies = lowerer.value(densifies);
        lowerer.check_sparsity(densifies);
        lowerer.fresh.discard(IndexSet::of(&lowerer.kernel.output_indices));
    }
    lowerer.output();
    Program {
        body: lowerer.scopes.remove(0).block,
        vars: lowerer.vars,
        failures: lowerer.failures,
        memoised: Vec::from_iter(lowerer.fresh.memoised),
        lattices: lowerer.lattices,
        iterations: lowerer.iterations,
    }
}

impl Lowerer<'_> {
    fn is_grid(&self) -> bool {
        self.kernel.target() == Target::Grid
    }

    fn sizes(&self, indices: &[IndexId]) -> Vec<Value> {
        indices.iter().map(|&index| self.extent(index)).collect()
    }

    fn all_nests(&self) -> impl Iterator<Item = &Nest> {
        let shortcut = self.plan.shortcut.iter().flat_map(|shortcut| &shortcut.nests);
        self.plan.nests.iter().chain(shortcut).chain(self.plan.stages.values())
    }

    fn effect(&mut self, effect: Effect, operands: Vec<Value>) {
        self.emit(Stmt::Do(effect, operands));
    }
}
