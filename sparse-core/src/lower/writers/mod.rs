//! Sends a value to its destination. Each kind of destination that has state has a writer of its own.

mod accumulator;
mod appender;

use super::builder::{Builder, ScopeKind, Scoped};
use super::checks::Dimension;
use super::cursors::Cursor;
use super::expressions::{Checked, Expressions, Speculated};
use crate::expr::{Monoid, Node};
use crate::ids::{AccessId, ExprId, IndexId, ReductionId, TensorId};
use crate::loops::{Array, Effect, Part, Stmt, Value};
use crate::plan::{Assign, DenseTarget, Destination, Key};
pub use accumulator::Accumulator;
use appender::Appender;
use std::ops::Range;

/// The variables that go with one thread's [marks](crate::plan::Probe).
#[derive(Clone)]
pub struct Marks {
    /// Whether the arrays are as long as the range, and not empty.
    pub exist: Value,
    /// The positions of the segment that they hold.
    pub held: Range<Value>,
}

pub struct Writers<'a> {
    /// For each scalar temporary that is being produced.
    pub accumulators: Scoped<'a, ReductionId, Accumulator>,
    pub appender: Appender<'a>,
    /// Those that have been allocated.
    pub marks: Scoped<'a, TensorId, Marks>,
}

impl<'a> Writers<'a> {
    pub fn new(code: &'a Builder<'a>) -> Self {
        Self { accumulators: Scoped::new(code), appender: Appender::new(code), marks: Scoped::new(code) }
    }

    pub fn accumulator(&self, reduction: ReductionId) -> Accumulator {
        self.accumulators.get(&reduction).expect("a scalar is assigned to only while it is produced")
    }

    /// Where the destination can turn a value down with no branch, and the body is speculatable, the guard is
    /// not a branch either.
    pub fn assign(&self, values: Expressions<'_>, Assign { destination, body }: Assign) {
        let takes_rejects = match destination {
            Destination::Scalar(reduction) => self.accumulator(reduction).takes_rejects(values),
            Destination::Append(access) => self.appender.has_room(values.kernel.exprs.access(access).tensor),
            _ => false,
        };
        if takes_rejects && values.is_speculatable(body) {
            return self.write(values, destination, values.speculate(body, &[]));
        }
        let write = |value: Value| self.write(values, destination, Speculated { value, keep: true.into() });
        values.guarded(body.guard, &|| match values.kernel.exprs.node(body.value) {
            Node::Placed(indices, parts) => at_place(values, indices, parts, write),
            _ => write(values.value(body.value)),
        });
    }

    /// Only a destination that takes rejects looks at `keep`.
    fn write(&self, values: Expressions<'_>, destination: Destination, Speculated { keep, value }: Speculated) {
        let Expressions { kernel, code, cursors, .. } = values;
        match destination {
            Destination::Scalar(reduction) => self.accumulator(reduction).add(values, value, keep),
            Destination::Append(access) => self.appender.write(kernel, kernel.exprs.access(access).tensor, value, keep),
            Destination::Store { tensor, at } => {
                code.effect(Effect::store(Array::values(tensor), cursors.leaf(at).position, value));
            }
            Destination::Scatter(target) => {
                let slots = Array::values(kernel.exprs.access(target.access).tensor);
                let slot = code.name("slot", cursors.leaf(target.access).position);
                let running = code.name("running", Value::load(slots, value.ty, slot.clone(), true.into()));
                store_slot(values, target, slot, values.step(target.monoid, running, value));
            }
            Destination::Accumulate { access, monoid } => accumulate(values, access, monoid, value),
            Destination::Update { access, monoid, misses } => {
                let term = code.name("term", value);
                let entries = Array::values(kernel.exprs.access(access).tensor);
                let Cursor { position, present, .. } = cursors.leaf(access);
                let found = code.block(|| {
                    let running = code.name("running", Value::load(entries, term.ty, position.clone(), true.into()));
                    code.effect(Effect::store(entries, position, values.step(monoid, running, term.clone())));
                });
                let missed = code
                    .block(|| misses.into_iter().for_each(|misses| accumulate(values, misses, monoid, term.clone())));
                code.emit(Stmt::If(present, found, missed));
            }
            Destination::Insert { tensor, key } => {
                let at = match key {
                    Key::Coordinates(access) => coordinates(values, access),
                    Key::Offset(access) => vec![cursors.leaf(access).position],
                    Key::None => Vec::new(),
                };
                code.effect(Effect::Insert { tensor, at, value });
            }
        }
    }
}

/// Gives `write` the term of a scatter, where its computed subscripts are the values of `indices`.
fn at_place(values: Expressions<'_>, indices: &[IndexId], parts: &[ExprId], write: impl FnOnce(Value)) {
    let Expressions { kernel, code, ranges, .. } = values;
    let term = values.value(parts[0]);
    let dimensions = indices.iter().map(|&index| {
        let (tensor, number) = kernel.indices[index].dimensions[0];
        Dimension { tensor, number }
    });
    let Checked { at, is_safe } = values.within(dimensions.zip(parts[1..].iter().copied()));
    code.when(is_safe, || {
        code.inline(ScopeKind::default(), || {
            indices.iter().zip(at).for_each(|(&index, coordinate)| ranges.bind(index, coordinate));
            write(term);
        });
    });
}

fn accumulate(values: Expressions<'_>, workspace: AccessId, monoid: Monoid, term: Value) {
    let code = values.code;
    let (slot, running) = code.new_var("running", term.ty);
    let body = code.block(|| code.set(&running, values.step(monoid, running.clone(), term)));
    let tensor = values.kernel.exprs.access(workspace).tensor;
    code.emit(Stmt::Update { tensor, at: coordinates(values, workspace), slot, body });
}

/// Sets a slot of a dense tensor that terms are scattered into.
pub fn store_slot(values: Expressions<'_>, target: DenseTarget, slot: Value, value: Value) {
    let tensor = values.kernel.exprs.access(target.access).tensor;
    values.code.effect(Effect::store(Array::values(tensor), slot.clone(), value));
    if target.is_flagged {
        values.code.effect(Effect::store(Array { tensor, part: Part::Flags }, slot, true.into()));
    }
}

fn coordinates(values: Expressions<'_>, access: AccessId) -> Vec<Value> {
    values.kernel.exprs.access(access).whole().into_iter().map(|index| values.ranges.index(index)).collect()
}
