//! An intersection that marks one segment in dense arrays, and probes those with each entry of the other.
//!
//! It does so only where that costs no more than a few times what the kernel spends anyway:
//!
//! | Cost | Is paid for by | Otherwise |
//! | --- | --- | --- |
//! | arrays as long as the index's range | the steps of the outermost loop, and the smallest sparse operand | they are empty |
//! | marking a segment, and clearing it later | the steps that merging it has taken so far | it is merged, or searched |
//! | a step for each probing entry | the length of the marked segment | the probing one is searched |
//!
//! No choice depends on the chunks that a thread had before, so float sums are grouped alike in every call.

use super::counted;
use crate::expr::{Op, Type};
use crate::kernel::Role;
use crate::loops::{Allocation, Array, Effect, Shape, Stmt, Value};
use crate::lower::cursors::Cursor;
use crate::lower::expressions::Expressions;
use crate::lower::iterators::Iter;
use crate::lower::loops::{Loop, WriteBody};
use crate::lower::writers::Marks;
use crate::plan::{Probe, Step};
use crate::tuning::{LOPSIDED_ENTRIES, LOPSIDED_RATIO, MARKS_PER_ENTRY, PROBED_RATIO, STEPS_PER_MARK};

/// The bits of a mark. A `bool` is kept there too, so that a probe for it is one load.
const IS_STORED: i128 = 1;
const IS_TRUE: i128 = 2;

/// `merge` writes the same loop without the marks.
pub fn write<'p>(active: &Loop<'_>, probe: &Probe, body: &'p Step, write: WriteBody<'_, 'p>, merge: impl FnOnce()) {
    let code = active.values.code;
    let marked = &active.iters[probe.marked];
    let probing = &active.iters[1 - probe.marked];
    let marks = code.at_depth(code.private_depth(), || allocated(active, probe));
    let is_short = probing.remaining().below(&(marked.remaining() * PROBED_RATIO + LOPSIDED_ENTRIES));
    let probes = code.variable("probes", marks.exist.clone() & is_short);
    // A segment that no loop changes is marked once by each thread, which costs no more than the arrays did.
    if !probe.chosen_by.is_empty() {
        let spent = code.at_depth(code.home(probe.chosen_by), || code.variable("spent", 0.into()));
        code.set(&probes, probes.clone() & (marked.remaining() * STEPS_PER_MARK).compare(Op::Le, &spent));
        let steps = (marked.remaining() + probing.remaining()).min(active.most_steps() * LOPSIDED_RATIO);
        code.set(&spent, spent.clone() + steps);
    }
    let by_marks = code.block(|| {
        hold(active, probe, &marks, marked);
        each_probe(active, probe, body, write);
    });
    code.emit(Stmt::If(probes, by_marks, code.block(merge)));
}

/// The present thread's marks, which start clear.
fn allocated(active: &Loop<'_>, probe: &Probe) -> Marks {
    let Expressions { kernel, code, ranges, .. } = active.values;
    let all = &active.writers.marks;
    if let Some(marks) = all.get(&probe.marks).filter(|_| all.depth_of(&probe.marks) == Some(code.depth())) {
        return marks;
    }
    let operands = kernel.parameters().filter(|(_, tensor)| matches!(tensor.role, Role::Operand(_)));
    let entries = operands.filter(|(_, tensor)| tensor.format.is_sparse()).map(|(id, _)| Value::entries(id));
    let handled =
        Value::sum(entries.reduce(Value::min).into_iter().chain(probe.counted.map(|index| ranges.extent(index))));
    let extent = ranges.extent(active.plan.index);
    let exist = code.variable("has_marks", (extent.clone() / MARKS_PER_ENTRY).compare(Op::Le, &handled));
    for tensor in [probe.marks].into_iter().chain(probe.values) {
        let identity = Value::zero(kernel.tensors[tensor].element);
        let shape = vec![exist.clone().select(extent.clone(), 0.into())];
        let allocation = Allocation::Accumulators { identity, is_flagged: false };
        code.effect(Effect::Allocate { tensor, shape, allocation });
    }
    let marks = Marks { exist, held: code.variable("held_start", 0.into())..code.variable("held_end", 0.into()) };
    all.insert(probe.marks, marks.clone());
    marks
}

/// Makes the marks those of the iterator's segment, unless they are already.
fn hold(active: &Loop<'_>, probe: &Probe, Marks { held, .. }: &Marks, marked: &Iter<'_>) {
    let Expressions { kernel, code, cursors, .. } = active.values;
    let level = cursors.level(marked.plan.access, marked.plan.level);
    let element = kernel.tensors[marked.values.tensor].element;
    let each_entry = |write: &dyn Fn(Value, Value)| {
        let (var, position) = code.new_var(&marked.named("at"), Type::Usize);
        let coordinate = Value::index(level.coordinates(), position.clone());
        let body = code.block(|| write(code.name(active.index_name(), coordinate), position));
        code.emit(Stmt::counted(var, held.clone(), body));
    };
    let store = |tensor, coordinate: Value, value| code.effect(Effect::store(Array::values(tensor), coordinate, value));
    let is_other = held.start.compare(Op::Ne, &marked.position) | held.end.compare(Op::Ne, &marked.end);
    code.when(is_other, || {
        each_entry(&|coordinate, _| store(probe.marks, coordinate, byte(0)));
        code.set(&held.start, marked.position.clone());
        code.set(&held.end, marked.end.clone());
        each_entry(&|coordinate, position| {
            let value = Value::load(marked.values, element, position, true.into());
            let truth = if element == Type::Bool { value.cast(Type::U8) * byte(IS_TRUE) } else { byte(0) };
            store(probe.marks, coordinate.clone(), truth | byte(IS_STORED));
            if let Some(values) = probe.values {
                store(values, coordinate, value);
            }
        });
    });
}

/// Counts through the probing segment. The marked operand is read from the marks.
fn each_probe<'p>(active: &Loop<'_>, probe: &Probe, body: &'p Step, write: WriteBody<'_, 'p>) {
    let Expressions { kernel, code, .. } = active.values;
    let marked = &active.iters[probe.marked];
    let probing = &active.iters[1 - probe.marked];
    let element = kernel.exprs.access(marked.plan.access).ty;
    let streams = vec![probing.coordinates, probing.values];
    let in_lanes = body.assignment().filter(|_| probing.plan.is_safe_to_over_read(kernel));
    let shape = in_lanes.and_then(|assign| counted::sum_shape(active.values, active.writers, assign, streams));

    let (var, position) = code.new_var(&probing.named("at"), Type::Usize);
    let step = code.block(|| {
        let here = probing.at(position);
        let coordinate = code.name(active.index_name(), here.coordinate(true.into()));
        let mark =
            code.name("mark", Value::load(Array::values(probe.marks), Type::U8, coordinate.clone(), true.into()));
        let present = code.name(&marked.named("has"), byte(0).below(&mark));
        let value = match probe.values {
            // Values that have no mark are stale. Not reading them also keeps them out of the cache.
            Some(values) => Value::load(Array::values(values), element, coordinate.clone(), present.clone()),
            None if element == Type::Bool => byte(IS_STORED).below(&mark),
            None => Value::zero(element),
        };
        let found = Cursor { value: Some(value), ..Cursor::perhaps_at(marked.position.clone(), present) };
        let cursors = vec![(&here, here.readable_cursor(code, true.into())), (marked, Some(found))];
        active.at(coordinate.clone(), cursors, || write(body));
    });
    let range = probing.position.clone()..probing.end.clone();
    code.emit(Stmt::For { var, range, body: step, shape: shape.unwrap_or(Shape::Plain) });
}

fn byte(bits: i128) -> Value {
    Value::int(bits, Type::U8)
}
