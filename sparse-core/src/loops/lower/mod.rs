//! From a plan to loops.
//!
//! Lowering walks a nest from the outside in, with a stack of the blocks that are being written.
//! Whatever an inner block needs is computed on demand, in the outermost block that has its
//! indices. That one rule hoists invariant terms, reductions, workspaces and copies.

mod checks;
mod cursors;
mod iterators;
mod lists;
mod lockstep;
mod merges;
mod nests;
mod prefetch;
mod ranges;
mod regions;
mod scopes;
mod sinks;
mod spreads;
mod stages;
mod values;
mod window;

use super::{Allocation, Effect, Failure, Finish, Iteration, Program, Stmt, Value, Var};
use crate::expr::{Node, Op, Shift};
use crate::ids::{ExprId, FailureId, IndexId, Table, TensorId, VarId};
use crate::kernel::{Kernel, Role, Target};
use crate::merger::Lattice;
use crate::plan::{self, Nest, Plan};
use scopes::Scope;
use std::collections::HashMap;

struct Lowerer<'a> {
    kernel: &'a mut Kernel,
    plan: &'a Plan,
    vars: Table<VarId, Var>,
    failures: Table<FailureId, Failure>,
    labels: usize,
    scopes: Vec<Scope>,
    extents: HashMap<IndexId, Value>,
    shifts: HashMap<Shift, Value>,
    lattices: Vec<Lattice>,
    iterations: Vec<Iteration>,
}

/// A guard, and the value that is wanted where it holds.
type Body = [ExprId; 2];

pub fn lower(kernel: &mut Kernel, plan: &Plan) -> Program {
    let ((vars, failures, extents, shifts, lattices, iterations), scopes) =
        (Default::default(), vec![Scope::default()]);
    let mut lowerer =
        Lowerer { kernel, plan, vars, failures, labels: 0, scopes, extents, shifts, lattices, iterations };
    lowerer.check_shapes();
    if let Some(densifies) = plan.densifies {
        let densifies = lowerer.value(densifies);
        lowerer.check_sparsity(densifies);
    }
    lowerer.output();
    Program {
        body: lowerer.scopes.remove(0).block,
        vars: lowerer.vars,
        failures: lowerer.failures,
        lattices: lowerer.lattices,
        iterations: lowerer.iterations,
    }
}

impl Lowerer<'_> {
    fn output(&mut self) {
        let plan = self.plan;
        let (nest, fill) = (&plan.nests[0], plan.fill.map(|fill| self.value(fill)));
        let Some(output) = self.kernel.output else {
            let value = self.value(nest.value);
            return self.effect(Effect::Finish(Finish::Scalar), vec![value]);
        };
        if self.is_grid() && matches!(nest.sink, plan::Sink::Append) {
            self.list_output(output, nest, fill.clone().unwrap_or(Value::zero(self.kernel.tensors[output].element)));
            return self.effect(Effect::Finish(Finish::Stored), Vec::from_iter(fill));
        }
        let is_result = self.kernel.tensors[output].role == Role::Result;
        let mut shape = self.sizes(&self.kernel.output_indices);
        let mut condition = None;
        let (allocation, finish) = match nest.sink {
            plan::Sink::Append => {
                let recycles = !is_result && !self.reads(output) && self.kernel.tensors[output].format.is_appended();
                shape.push(fill.clone().unwrap_or(Value::zero(self.kernel.tensors[output].element)));
                shape.push(self.most_entries(nest.guard).unwrap_or(0.into()));
                (Some(Allocation::Builder { recycles }), Finish::Built { recycles })
            }
            _ if !is_result => (None, Finish::Stored),
            plan::Sink::Pattern { model, condition: holds } => {
                self.fill_temporary(model);
                let model = self.kernel.exprs.access(model).tensor;
                condition = Some(self.value(holds));
                (Some(Allocation::Like(model)), Finish::Like(model))
            }
            _ => (Some(Allocation::Dense), Finish::Stored),
        };
        if let Some(allocation) = allocation {
            self.effect(Effect::Allocate(output, allocation), shape);
        }
        self.when(condition.clone().unwrap_or(true.into()), |lowerer| {
            plan.nests.iter().for_each(|nest| lowerer.nest(nest))
        });
        self.effect(Effect::Finish(finish), condition.into_iter().chain(fill).collect());
    }

    fn is_grid(&self) -> bool {
        self.kernel.target() == Target::Grid
    }

    fn sizes(&self, indices: &[IndexId]) -> Vec<Value> {
        indices.iter().map(|&index| self.extent(index)).collect()
    }

    fn all_nests(&self) -> impl Iterator<Item = &Nest> {
        self.plan.nests.iter().chain(self.plan.stages.values())
    }

    fn reads(&self, tensor: TensorId) -> bool {
        let roots = Vec::from_iter(self.all_nests().flat_map(|nest| [nest.guard, nest.value]));
        self.kernel
            .exprs
            .accesses_under(&roots)
            .into_iter()
            .any(|access| self.kernel.exprs.access(access).tensor == tensor)
    }

    /// A bound on the entries of the output, if the sizes of its operands give one.
    fn most_entries(&mut self, guard: ExprId) -> Option<Value> {
        match self.kernel.exprs.node(guard).clone() {
            Node::Has(id) => {
                let access = self.kernel.exprs.access(id).clone();
                let is_whole = access.subscripts.len() == self.kernel.output_indices.len() && access.is_sparse();
                if self.kernel.is_diagonal(id) {
                    return is_whole.then(|| self.extent(access.whole()[0]));
                }
                (is_whole && self.kernel.level_indices(id).is_some()).then(|| {
                    self.fill_temporary(id);
                    Value::entries(access.tensor)
                })
            }
            Node::Apply(Op::And, parts) => {
                parts.into_iter().filter_map(|part| self.most_entries(part)).reduce(Value::min)
            }
            Node::Apply(Op::Or, parts) => Some(self.most_entries(parts[0])? + self.most_entries(parts[1])?),
            _ => None,
        }
    }

    fn effect(&mut self, effect: Effect, operands: Vec<Value>) {
        self.emit(Stmt::Do(effect, operands));
    }
}
