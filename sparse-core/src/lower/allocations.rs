//! Makes room for the output and for temporaries, from the sizes that are known on entry.

use super::expressions::Expressions;
use crate::expr::{Monoid, MonoidKind, Type};
use crate::ids::AccessId;
use crate::kernel::Role;
use crate::loops::{Allocation, Effect, Finished, Query, Value, ValueKind};
use crate::plan::{DenseTarget, EntryBound, MOST_SINGLE_TERMS, Output, OutputStorage, TermBound};

/// Allocates the output, has `produce` write it, and finishes it.
pub fn output(values: Expressions<'_>, output: &Output, produce: impl FnOnce()) {
    let Expressions { kernel, code, ranges, .. } = values;
    let access = kernel.exprs.access(output.access);
    let tensor = access.tensor;
    let fill = output.fill.map(|fill| values.value(fill));
    let blank = fill.clone().unwrap_or(Value::zero(access.ty));
    let allocate =
        |allocation| code.effect(Effect::Allocate { tensor, shape: ranges.shape(output.access), allocation });
    let source = match output.storage {
        OutputStorage::InPlace { ref first } => {
            first.iter().for_each(|&read| drop(values.value(read)));
            return produce();
        }
        OutputStorage::Dense => {
            allocate(Allocation::Dense);
            produce();
            Finished::Stored
        }
        OutputStorage::Like { model, condition } => {
            values.producer.fill(model);
            let model = kernel.exprs.access(model).tensor;
            let is_written = values.value(condition);
            allocate(Allocation::Like(model));
            code.when(is_written.clone(), produce);
            Finished::Like { model, is_written }
        }
        OutputStorage::Appended { ref most_entries } => {
            let entries = most_entries.as_ref().map_or(0.into(), |bound| entry_bound(values, bound));
            allocate(Allocation::Builder { fill: blank, entries });
            produce();
            if output.is_patch { Finished::Inserted } else { Finished::Built }
        }
        OutputStorage::Listed { unsorted } => {
            allocate(Allocation::List { fill: blank, unsorted, terms: None });
            produce();
            code.effect(Effect::Drain(tensor));
            Finished::Stored
        }
    };
    code.effect(Effect::Finish { tensor, source, fill });
}

fn entry_bound(values: Expressions<'_>, bound: &EntryBound) -> Value {
    match *bound {
        EntryBound::EntriesOf(access) => {
            values.producer.fill(access);
            Value::entries(values.kernel.exprs.access(access).tensor)
        }
        EntryBound::Extent(index) => values.ranges.extent(index),
        EntryBound::Least(ref first, ref second) => entry_bound(values, first).min(entry_bound(values, second)),
        EntryBound::Total(ref first, ref second) => entry_bound(values, first) + entry_bound(values, second),
    }
}

/// Whether no slot can get more than [`MOST_SINGLE_TERMS`]. The operand is asked only if the extents leave that open.
pub fn has_few_terms(values: Expressions<'_>, bound: &TermBound) -> Value {
    let code = values.code;
    let (reduced, operand) = match *bound {
        TermBound::Counted { ref reduced, operand } => (reduced, operand),
        TermBound::ByType(tensor) => return Value::new(ValueKind::Ask(Query::IsWide(tensor)), Type::Bool, Vec::new()),
    };
    let too_many = Value::from(MOST_SINGLE_TERMS + 1);
    // Capping each factor keeps the product from wrapping.
    let capped = |terms: Value, extent: Value| (terms * extent.min(too_many.clone())).min(too_many.clone());
    let terms = code.variable("terms", reduced.iter().map(|&index| values.ranges.extent(index)).fold(1.into(), capped));
    if let Some(operand) = operand {
        code.when(!terms.below(&too_many), || code.set(&terms, Value::ask(Query::Crowding(operand))));
    }
    terms.below(&too_many)
}

pub fn accumulators(values: Expressions<'_>, target: DenseTarget) {
    let allocation =
        Allocation::Accumulators { identity: values.value(target.monoid.identity), is_flagged: target.is_flagged };
    let tensor = values.kernel.exprs.access(target.access).tensor;
    values.code.effect(Effect::Allocate { tensor, shape: values.ranges.shape(target.access), allocation });
}

pub fn workspace(values: Expressions<'_>, id: AccessId, monoid: Option<Monoid>, is_sorted: bool) {
    let access = values.kernel.exprs.access(id);
    let allocation = match monoid {
        Some(monoid) => Allocation::Workspace {
            identity: values.value(monoid.identity),
            affordable: handled(values, id),
            is_sorted,
            is_set: monoid.kind == MonoidKind::Any,
        },
        None => {
            Allocation::Workspace { identity: Value::zero(access.ty), affordable: 0.into(), is_sorted, is_set: false }
        }
    };
    values.code.effect(Effect::Allocate { tensor: access.tensor, shape: values.ranges.shape(id), allocation });
}

/// What the kernel handles anyway: its sparse operands, and any dense dimension with the workspace's first index.
fn handled(values: Expressions<'_>, workspace: AccessId) -> Value {
    let kernel = values.kernel;
    let index = kernel.exprs.access(workspace).whole()[0];
    let dense = if kernel.has_dense_range(index) { values.ranges.extent(index) } else { 1.into() };
    let operands = kernel
        .tensors
        .iter()
        .filter(|(_, tensor)| matches!(tensor.role, Role::Operand(_)) && tensor.format.is_sparse());
    let sizes = operands.map(|(id, tensor)| match tensor.format.levels[0] {
        top if top.is_iterated() => Value::entries(id),
        top => Value::entries(id) + Value::ask(Query::Size(id, top.dimension)),
    });
    Value::sum([dense].into_iter().chain(sizes))
}
