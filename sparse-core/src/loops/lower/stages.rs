//! An access to a temporary goes in. If that has not been filled yet, the loops that fill it come out, in the outermost
//! block that has its context.

use super::Lowerer;
use crate::expr::Node;
use crate::ids::AccessId;
use crate::kernel::Role;
use crate::loops::{Allocation, Effect, Value};
use crate::plan::{Nest, Sink};

impl<'a> Lowerer<'a> {
    /// The nest that fills a temporary.
    pub(super) fn filling(&self, access: AccessId) -> &'a Nest {
        &self.plan.stages[&self.tensor(access)]
    }

    pub(super) fn is_filled(&self, access: AccessId) -> bool {
        let tensor = self.tensor(access);
        self.kernel.tensors[tensor].role != Role::Temporary
            || self.scopes.iter().any(|scope| scope.filled.contains(&tensor))
    }

    /// Does nothing for any other tensor, or if it has been filled for its context.
    pub(super) fn fill_temporary(&mut self, access: AccessId) {
        if self.is_filled(access) {
            return;
        }
        let (tensor, nest) = (self.tensor(access), self.filling(access));
        self.at_depth(self.home(self.kernel.exprs.access(access).context), |lowerer| {
            match nest.sink {
                Sink::Scatter(own, combine) => {
                    let operands = [lowerer.shape(own), vec![lowerer.value(combine.identity)]].concat();
                    lowerer.effect(
                        Effect::Allocate(tensor, Allocation::Accumulators { flagged: lowerer.asks_presence(own) }),
                        operands,
                    );
                    lowerer.scope().filled.push(tensor);
                    lowerer.nest(nest);
                }
                _ if lowerer.is_grid() => {
                    lowerer.nest(nest);
                    lowerer.scope().filled.push(tensor);
                }
                _ => {
                    lowerer.at_depth(lowerer.private_depth(), |lowerer| lowerer.allocate_workspace(nest));
                    lowerer.nest(nest);
                    lowerer.effect(Effect::Drain(tensor), Vec::new());
                    lowerer.scope().filled.push(tensor);
                }
            };
        });
    }

    pub(super) fn shape(&self, access: AccessId) -> Vec<Value> {
        self.sizes(&self.kernel.exprs.access(access).whole())
    }

    fn allocate_workspace(&mut self, nest: &Nest) {
        let Sink::Collect(own, combine) = nest.sink else { unreachable!("a sparse temporary is collected") };
        let tensor = self.tensor(own);
        if self.scope().allocated.contains(&tensor) {
            return;
        }
        let identity =
            combine.map_or(Value::zero(self.kernel.tensors[tensor].element), |combine| self.value(combine.identity));
        let budget = if combine.is_some() { self.budget(own) } else { 0.into() };
        self.effect(
            Effect::Allocate(tensor, Allocation::Workspace),
            [self.shape(own), vec![identity, budget]].concat(),
        );
        self.scope().allocated.push(tensor);
    }

    /// What the kernel handles anyway: its sparse operands, and any dense dimension of the same index.
    fn budget(&self, workspace: AccessId) -> Value {
        let index = self.kernel.exprs.access(workspace).whole()[0];
        let operands = self
            .kernel
            .tensors
            .iter()
            .filter(|(_, tensor)| matches!(tensor.role, Role::Operand(_)) && tensor.format.is_sparse());
        let sizes = operands.map(|(id, tensor)| match tensor.format.levels[0] {
            top if top.is_iterated() => Value::entries(id),
            top => Value::entries(id) + Value::ask(crate::loops::Query::Size(id, top.dimension)),
        });
        sizes.fold(if self.kernel.has_dense_range(index) { self.extent(index) } else { 1.into() }, |all, size| {
            all + size
        })
    }

    /// Whether anything asks which slots of a dense temporary had a term.
    pub(super) fn asks_presence(&self, access: AccessId) -> bool {
        let arena = &self.kernel.exprs;
        let roots = Vec::from_iter(self.all_nests().flat_map(|nest| [nest.guard, nest.value]));
        arena.nodes_under(&roots, &|_| true).into_iter().any(|e| *arena.node(e) == Node::Has(access))
    }
}
