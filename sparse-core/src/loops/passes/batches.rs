//! Splits a loop at an elementary function, such as `exp`, so that the runtime can compute a batch of them in vectors.
//!
//! For each batch of steps, the *head* of the body leaves the arguments in an array, with whatever else the *tail* needs. The
//! function thus runs in vectors whatever is around it, be that a gather, a sum, a scatter or an append.

use super::{Vars, declared, lane_of, new_var, stored, substitute};
use crate::expr::{Op, Type};
use crate::ids::VarId;
use crate::kernel::Kernel;
use crate::loops::{Block, Effect, Query, Shape, Stmt, Value, ValueKind, each_stmt, each_value};
use crate::tuning::{BATCH, BATCH_GROUP, SPARSE_LANES};
use std::collections::BTreeSet;
use std::ops::Range;

/// A loop that is still to become a tile, or whose sum has to keep its grouping, is split only once it is in lanes.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    BeforeLanes,
    InLanes,
}

pub fn split(kernel: &Kernel, block: &mut Block, stage: Stage, vars: &mut Vars) {
    let mut splitter = Splitter { kernel, stage, arrays: Vec::new(), vars };
    splitter.block(block);
    block.splice(0..0, splitter.arrays);
}

struct Splitter<'a> {
    kernel: &'a Kernel,
    stage: Stage,
    /// They are declared outside all loops, so that a short row does not pay for clearing them.
    arrays: Block,
    vars: &'a mut Vars,
}

impl Splitter<'_> {
    fn block(&mut self, block: &mut Block) {
        for mut stmt in std::mem::take(block) {
            match &mut stmt {
                Stmt::Simd(_) | Stmt::Grid(_) => {}
                Stmt::Region(region) => {
                    let outside = std::mem::take(&mut self.arrays);
                    self.block(&mut region.body);
                    region.setup.extend(std::mem::replace(&mut self.arrays, outside));
                }
                Stmt::For { var, range, body, shape } => {
                    if self.stage == Stage::InLanes || !waits_for_lanes(body, shape) {
                        self.block(body);
                        if let Some(loops) = self.in_batches(*var, range, body, shape) {
                            block.extend(loops);
                            continue;
                        }
                    }
                }
                other => other.blocks_mut().into_iter().for_each(|inner| self.block(inner)),
            }
            block.push(stmt);
        }
    }

    fn in_batches(&mut self, var: VarId, range: &Range<Value>, body: &Block, shape: &Shape) -> Option<Block> {
        let width = range.end.known().filter(|_| range.start == 0.into()).map(|end| end.int() as usize);
        let is_ordered = matches!(shape, Shape::Recurrence { .. } | Shape::Blocks { .. });
        if is_ordered || width.is_some_and(|width| width < SPARSE_LANES) {
            return None;
        }
        let are_apart = matches!(shape, Shape::Independent | Shape::Vector(_));
        Cut::of(self.kernel, var, body, are_apart)?;
        if let Some(width @ ..=BATCH) = width {
            let room = width.next_multiple_of(BATCH_GROUP);
            return Some(self.one_batch(
                &Steps { var, base: 0.into(), count: width.into(), room, are_apart },
                body,
                shape,
            ));
        }
        let [(base_var, base), (count_var, count)] =
            ["base", "count"].map(|name| new_var(self.vars, name, Type::Usize));
        let mut batch = vec![Stmt::Let(count_var, (range.end.clone() - base.clone()).min(BATCH.into()))];
        let steps = Steps { var, base: base.clone(), count: count.clone(), room: BATCH, are_apart };
        batch.extend(self.one_batch(&steps, body, shape));
        batch.push(Stmt::Set(base.clone(), base.clone() + count));
        Some(vec![Stmt::Let(base_var, range.start.clone()), Stmt::While(base.below(&range.end), batch)])
    }

    fn one_batch(&mut self, steps: &Steps, body: &Block, shape: &Shape) -> Block {
        let (lane, number) = new_var(self.vars, "lane", Type::Usize);
        let each = |mut body: Block, shape: Shape| {
            substitute(&mut body, steps.var, &(steps.base.clone() + number.clone()));
            Stmt::For { var: lane, range: 0.into()..steps.count.clone(), body, shape }
        };
        let mut block = Block::new();
        let mut rest = body.clone();
        while let Some(Cut { mut head, op, call, mut tail }) = Cut::of(self.kernel, steps.var, &rest, steps.are_apart) {
            let mut keep = |value: &Value, head: &mut Block| {
                let (array, whole) = new_var(self.vars, "batch", value.ty);
                self.arrays.push(Stmt::Lanes(array, steps.room, Value::zero(value.ty)));
                head.push(Stmt::Set(lane_of(array, value.ty, number.clone()), value.clone()));
                (whole, lane_of(array, value.ty, number.clone()))
            };
            let (arguments, lanes): (Vec<_>, Vec<_>) = call.operands.iter().map(|it| keep(it, &mut head)).unzip();
            replace(&mut tail, &call, &lanes[0]);
            for needed in used_from(&mut head, &mut tail) {
                replace(&mut tail, &needed, &keep(&needed, &mut head).1);
            }
            block.push(each(head, Shape::Plain));
            block.push(Stmt::Do(Effect::Batch { op, arguments, count: steps.count.clone() }));
            rest = tail;
        }
        // The steps now count from zero, so they must not reach back.
        let shape = match shape.clone() {
            Shape::Sum { running, is_fixed, .. } => Shape::Sum { running, streams: Vec::new(), is_fixed },
            Shape::Scatter { .. } => Shape::Plain,
            other => other,
        };
        block.push(each(rest, shape));
        block
    }
}

/// Those of one batch.
struct Steps {
    var: VarId,
    base: Value,
    count: Value,
    /// The lanes of its arrays.
    room: usize,
    /// Whether no step reads what another writes.
    are_apart: bool,
}

fn waits_for_lanes(body: &mut Block, shape: &Shape) -> bool {
    match shape {
        Shape::Independent => super::jams::count(body, |stmt| matches!(stmt, Stmt::For { .. } | Stmt::While(..))) > 0,
        other => matches!(other, Shape::Sum { is_fixed: true, .. }),
    }
}

fn replace(block: &mut Block, old: &Value, new: &Value) {
    each_value(block, &mut |value| {
        if value == old {
            *value = new.clone();
        }
    });
}

/// The variables of the head that the tail reads.
fn used_from(head: &mut Block, tail: &mut Block) -> Vec<Value> {
    let local = declared(head);
    let mut used = Vec::new();
    each_value(tail, &mut |value| {
        if value.variable().is_some_and(|var| local.contains(&var)) && !used.contains(value) {
            used.push(value.clone());
        }
    });
    used
}

/// A body, cut before the first statement that applies an elementary function.
struct Cut {
    head: Block,
    op: Op,
    call: Value,
    tail: Block,
}

impl Cut {
    fn of(kernel: &Kernel, var: VarId, body: &Block, are_apart: bool) -> Option<Self> {
        let mut head = body.clone();
        let (place, (op, call)) =
            head.iter_mut().enumerate().find_map(|(at, stmt)| Some((at, first_call(kernel, stmt)?)))?;
        let tail = head.split_off(place);
        let mut cut = Self { head, op, call, tail };
        cut.can_run_ahead(var, are_apart).then_some(cut)
    }

    /// Whether the heads of a batch, with their arguments, can all run before its first tail.
    fn can_run_ahead(&mut self, var: VarId, are_apart: bool) -> bool {
        let Self { head, call, tail, .. } = self;
        let local = declared(head);
        let mut suits = used_from(head, tail).iter().all(|value| matches!(value.kind, ValueKind::Var(_)));
        let mut checks = false;
        each_stmt(head, &mut |stmt| {
            checks |= matches!(stmt, Stmt::Do(Effect::Check { .. }));
            suits &= match stmt {
                Stmt::Set(place, _) => place.variable().is_some_and(|var| local.contains(&var)),
                Stmt::Let(..) | Stmt::Lanes(..) | Stmt::For { .. } | Stmt::While(..) | Stmt::If(..) => true,
                other => matches!(other, Stmt::Do(Effect::Check { .. } | Effect::Prefetch { .. })),
            };
        });
        let mut changing = BTreeSet::from_iter(declared(tail));
        let own_place = Value::var(var, Type::Usize);
        let mut stores_elsewhere = false;
        each_stmt(tail, &mut |stmt| match stmt {
            Stmt::Set(place, _) => changing.extend(place.variable()),
            Stmt::Update { slot, .. } => changing.extend([*slot]),
            Stmt::Do(Effect::Store { at, .. }) => stores_elsewhere |= *at != own_place,
            // A failure has to be that of the first step that has one.
            Stmt::Do(Effect::Check { .. }) => suits &= !checks,
            Stmt::Do(Effect::Push { .. } | Effect::Put { .. } | Effect::Insert { .. } | Effect::Prefetch { .. }) => {}
            other => suits &= matches!(other, Stmt::Let(..) | Stmt::If(..) | Stmt::For { .. }),
        });
        let written = stored(tail);
        let is_early = |value: &Value| match value.kind {
            ValueKind::Var(var) | ValueKind::Lane(var) => !changing.contains(&var),
            ValueKind::Load(array) if written.contains(&array.tensor) => {
                are_apart || (!stores_elsewhere && value.operands[0] == own_place)
            }
            ValueKind::Ask(query) => !matches!(query, Query::Appended(..) | Query::Stored(_)),
            other => !matches!(other, ValueKind::Call(_)),
        };
        each_value(head, &mut |value| suits &= is_early(value));
        suits && !call.any(&|value| !is_early(value)) && !local.iter().any(|var| changing.contains(var))
    }
}

/// The innermost, among those that a statement always evaluates.
fn first_call(kernel: &Kernel, stmt: &mut Stmt) -> Option<(Op, Value)> {
    let mut found = None;
    let mut look = |value: &mut Value| match value.kind {
        ValueKind::Apply(op) if kernel.uses_routine(op, value.ty) => _ = found.get_or_insert((op, value.clone())),
        _ => {}
    };
    match stmt {
        Stmt::While(..) => {}
        Stmt::Update { body, .. } => body.iter_mut().flat_map(Stmt::values_mut).for_each(|value| value.each(&mut look)),
        other => other.values_mut().into_iter().for_each(|value| value.each(&mut look)),
    }
    found
}
