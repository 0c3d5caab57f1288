//! The steps that make room for a tensor, finish it, and hand the results back.

use super::spaces::Flattener;
use super::{Builder, Step, index_parts, pieces, product, store};
use crate::format::Format;
use crate::ids::TensorId;
use crate::kernel::{Kernel, Returned, Role};
use crate::loops::{
    Allocation, Array, Block, Effect, Finished, Part, Query, Stmt, Value, ValueKind, each_stmt, each_value,
};
use std::collections::HashMap;

/// Answers what the program asks of the shapes and the fills of the tensors that it makes, since the host keeps only their
/// arrays. Gives the variable that holds each fill.
pub(super) fn answer_queries(kernel: &Kernel, out: &mut Builder, body: &mut Block) -> HashMap<TensorId, Value> {
    let mut shapes = HashMap::new();
    let mut fills = HashMap::new();
    each_stmt(body, &mut |stmt| match *stmt {
        Stmt::Do(Effect::Allocate { tensor, ref shape, .. }) => drop(shapes.insert(tensor, shape.clone())),
        Stmt::Do(Effect::Finish { tensor, .. }) => {
            fills.entry(tensor).or_insert_with(|| out.on_host(Value::zero(kernel.tensors[tensor].element)));
        }
        _ => {}
    });
    each_value(body, &mut |value| match value.kind {
        ValueKind::Ask(Query::Size(tensor, dimension)) if let Some(shape) = shapes.get(&tensor) => {
            *value = shape[dimension].clone();
        }
        ValueKind::Ask(Query::Fill(tensor)) if let Some(fill) = fills.get(&tensor) => *value = fill.clone(),
        _ => {}
    });
    fills
}

/// The slots of a tensor that has no sparse level.
fn volume(format: &Format, shape: &[Value]) -> Value {
    let sizes = format.in_level_order(shape).into_iter().enumerate();
    sizes
        .flat_map(|(level, size)| [pieces(size, format.block(level)), format.block(level).into()])
        .fold(1.into(), product)
}

impl Flattener<'_> {
    pub fn allocate(&mut self, id: TensorId, shape: &[Value], allocation: Allocation) {
        let tensor = &self.kernel.tensors[id];
        let values = Array::values(id);
        if tensor.role == Role::Result {
            self.out.steps.push(Step::Admit(id, shape.to_vec()));
        }
        let count = match allocation {
            Allocation::List { fill, unsorted, terms } => return self.open_list(id, shape, fill, unsorted, terms),
            Allocation::Like(model) => Value::entries(model),
            Allocation::Dense | Allocation::Accumulators { .. } => volume(&tensor.format, shape),
            Allocation::Builder { .. } | Allocation::Workspace { .. } => unreachable!("a grid has lists instead"),
            Allocation::Window(_) | Allocation::Best(_) => unreachable!("only steps that run in turn have these"),
        };
        self.out.steps.push(Step::Reserve(values, count));
        if !tensor.format.is_packed() {
            self.out.steps.push(Step::Zero(values));
        }
        let Allocation::Accumulators { identity, is_flagged } = allocation else { return };
        let identity = self.out.on_host(identity);
        self.out.run("clears a workspace", Value::entries(id), |_, slot| vec![store(values, slot.clone(), identity)]);
        if is_flagged {
            let flags = Array { tensor: id, part: Part::Flags };
            self.out.steps.extend([Step::Reserve(flags, Value::entries(id)), Step::Zero(flags)]);
        }
    }

    pub fn finish(&mut self, tensor: TensorId, source: Finished, fill: Option<Value>) {
        if let Finished::Like { model, is_written } = source {
            assert_eq!(is_written.truth(), Some(true), "a grid shares a pattern only if it is sure to");
            let parts = index_parts(self.kernel.tensors[tensor].format.rank());
            let shares =
                parts.map(|part| Step::Share { from: Array { tensor: model, part }, to: Array { tensor, part } });
            self.out.steps.extend(shares);
        }
        self.out.steps.extend(fill.map(|fill| Step::Host(Stmt::Set(self.fills[&tensor].clone(), fill))));
    }

    pub fn give_results(&mut self, scalars: Vec<Value>) {
        let mut scalars = scalars.into_iter();
        let each = self.kernel.results.iter().map(|result| match result {
            Returned::Tensor(tensor) => self.fills[tensor].clone(),
            Returned::Variable(_) => scalars.next().expect("each is given"),
        });
        self.out.steps.push(Step::Return(each.collect()));
    }
}
