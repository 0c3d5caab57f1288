//! The frame around a kernel's loops. The plan's nests go in, and come out between the output's allocation and its finish.

use super::Lowerer;
use crate::expr::{Node, Op};
use crate::ids::ExprId;
use crate::kernel::Role;
use crate::loops::{Allocation, Effect, Finish, Query, Stmt, Value};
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
                shape.push(fill.clone().unwrap_or(Value::zero(self.kernel.tensors[output].element)));
                shape.push(self.most_entries(nest.guard).unwrap_or(0.into()));
                (Some(Allocation::Builder), Finish::Built)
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
        self.when(condition.clone().unwrap_or(true.into()), Self::nests);
        self.effect(Effect::Finish(finish), condition.into_iter().chain(fill).collect());
    }

    fn nests(&mut self) {
        let plan = self.plan;
        let Some(shortcut) = &plan.shortcut else { return plan.nests.iter().for_each(|nest| self.nest(nest)) };
        let too_many = Value::from(plan::MOST_SINGLE_TERMS + 1);
        // Capping each factor keeps the product from wrapping.
        let capped = |terms: Value, extent: Value| (terms * extent.min(too_many.clone())).min(too_many.clone());
        let terms = self.sizes(&shortcut.reduced).into_iter().fold(1.into(), capped);
        let terms = self.variable("terms", terms);
        if let Some(operand) = shortcut.operand {
            self.when(!terms.below(&too_many), |lowerer| lowerer.set(&terms, Value::ask(Query::Crowding(operand))));
        }
        let [few, many] = [&shortcut.nests, &plan.nests]
            .map(|nests| self.block(|lowerer| nests.iter().for_each(|nest| lowerer.nest(nest))));
        self.emit(Stmt::If(terms.below(&too_many), few, many));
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
