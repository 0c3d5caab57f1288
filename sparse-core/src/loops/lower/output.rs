//! The frame around a kernel's loops. The plan's nests go in, and come out between the output's allocation and its finish.

use super::Lowerer;
use crate::expr::{Node, Op};
use crate::ids::{ExprId, TensorId};
use crate::kernel::Role;
use crate::loops::{Allocation, Effect, Finish, Value};
use crate::plan;

impl Lowerer<'_> {
    pub(super) fn output(&mut self) {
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
}
