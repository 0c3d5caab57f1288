//! Keeps long float sums accurate, by adding their terms in blocks.
//!
//! An addition is off by a part of the running sum, so the error of a plain loop grows with its length, and in `f32` the
//! sum stalls at 2^24 equal terms. Here the running sum holds one block's terms, and is then carried into a total with no
//! rounding. The error is thus that of one block, however many there are.
//!
//! A counted loop is [`split`] by its bounds, which costs a short row one comparison. Any other loop counts its steps.

use super::{Vars, new_var};
use crate::expr::{Kinds, Type};
use crate::ids::VarId;
use crate::loops::sums::carry;
use crate::loops::{Block, Shape, Stmt, Value, ValueKind, each_stmt};
use std::collections::HashSet;
use std::ops::Range;

/// The terms of a block that are added one after another.
const SERIAL_BLOCK: usize = 128;

/// How a counted loop takes its terms.
#[derive(Clone, Copy)]
pub struct Pace {
    /// The terms of one step.
    pub lanes: usize,
    /// The steps of a block.
    pub steps: usize,
}

impl Pace {
    pub const SERIAL: Self = Self { lanes: 1, steps: SERIAL_BLOCK };
}

/// A part of a counted loop.
#[derive(Clone, Copy, PartialEq)]
pub enum Piece {
    /// Whole steps of a long loop.
    Block,
    /// All of a short loop, or what the blocks leave of a long one, which is less than a step.
    Rest,
}

/// A loop over `from..to` that adds to `running`, in blocks if it is long. `write` gives the loop over one piece.
pub fn split(
    Range { start: from, end: to }: &Range<Value>,
    running: VarId,
    pace: Pace,
    vars: &mut Vars,
    mut write: impl FnMut(Piece, &Range<Value>, &mut Vars) -> Option<Block>,
) -> Option<Block> {
    let ty = vars[running].ty;
    if !ty.may_be(Kinds::INEXACT) {
        return write(Piece::Rest, &(from.clone()..to.clone()), vars);
    }
    let running = Value::var(running, ty);
    let (start_var, start) = new_var(vars, "start", Type::Usize);
    let (end_var, end) = new_var(vars, "end", Type::Usize);
    let (total_var, total) = new_var(vars, "total", ty);
    let (rest_var, rest) = new_var(vars, "rest", ty);
    let (part_var, part) = new_var(vars, "part", ty);
    let steps_left = (to.clone() - start.clone()) / pace.lanes;

    let mut block = vec![
        Stmt::Let(end_var, start.clone() + steps_left.clone().min(pace.steps.into()) * pace.lanes),
        Stmt::Set(running.clone(), Value::zero(ty)),
    ];
    block.extend(write(Piece::Block, &(start.clone()..end.clone()), vars)?);
    block.push(Stmt::Let(part_var, running.clone()));
    block.extend(carry(&total, part + rest.clone(), &rest, vars));
    block.push(Stmt::Set(start.clone(), end));
    let blocks = vec![
        Stmt::Let(total_var, running.clone()),
        Stmt::Let(rest_var, Value::zero(ty)),
        Stmt::While(Value::from(0).below(&steps_left), block),
        Stmt::Set(running, total),
    ];
    let is_long = (from.clone() + pace.lanes * pace.steps).below(to);
    // The hint keeps the blocks out of the way of short rows. In a tile it would cost long rows their registers.
    let is_long = if pace.lanes > 1 { is_long.seldom() } else { is_long };
    let before = vec![Stmt::Let(start_var, from.clone()), Stmt::If(is_long, blocks, Vec::new())];
    Some([before, write(Piece::Rest, &(start..to.clone()), vars)?].concat())
}

/// Gives a total to each sum that takes terms in a loop which [`split`] does not cover.
pub fn count_terms(block: &mut Block, vars: &mut Vars) {
    let mut sums = HashSet::new();
    each_stmt(block, &mut |stmt| sums.extend(added_to(stmt).filter(|&var| vars[var].ty.may_be(Kinds::INEXACT))));
    count_in(block, &sums, vars);
}

fn count_in(block: &mut Block, sums: &HashSet<VarId>, vars: &mut Vars) {
    for at in (0..block.len()).rev() {
        block[at].blocks_mut().into_iter().for_each(|inner| count_in(inner, sums, vars));
        let Stmt::Let(running, _) = block[at] else { continue };
        if !sums.contains(&running) {
            continue;
        }
        let Some(last) = block.iter_mut().rposition(|stmt| takes_terms(stmt, running)) else { continue };
        let mut loops = Block::from_iter(block.drain(at + 1..=last));
        let mut sum = Counted { running, total: None, count: None, declarations: Vec::new(), vars };
        sum.count(&mut loops, Place::OutsideLoops);
        let running = sum.running();
        loops.extend(sum.total.map(|total| Stmt::Set(running.clone(), total + running)));
        block.splice(at + 1..at + 1, sum.declarations.into_iter().chain(loops));
    }
}

/// The sum that the statement adds a term to, if its terms may be regrouped.
fn added_to(stmt: &Stmt) -> Option<VarId> {
    match stmt {
        Stmt::Set(place, next) if next.kind == ValueKind::Accumulate && next.operands[0] == *place => place.variable(),
        _ => None,
    }
}

fn takes_terms(stmt: &mut Stmt, running: VarId) -> bool {
    let mut takes = false;
    each_stmt(std::slice::from_mut(stmt), &mut |inner| takes |= added_to(inner) == Some(running));
    takes
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    OutsideLoops,
    InsideLoop,
}

/// A sum whose loops are being given counters. Its variables are declared when they are first needed.
struct Counted<'a> {
    running: VarId,
    total: Option<Value>,
    /// The terms in `running`.
    count: Option<Value>,
    declarations: Block,
    vars: &'a mut Vars,
}

impl Counted<'_> {
    /// Gives whether `block` adds terms for which the loop around it has yet to make room.
    fn count(&mut self, block: &mut Block, place: Place) -> bool {
        let mut adds = false;
        for mut stmt in std::mem::take(block) {
            let mut after = None;
            match &mut stmt {
                Stmt::For {
                    range: Range { start: from, end: to },
                    shape: Shape::Sum { running, .. } | Shape::Blocks { running, .. },
                    ..
                } if *running == self.running => {
                    adds = true;
                    if place == Place::InsideLoop {
                        let count = self.counter();
                        after = Some(Stmt::Set(count.clone(), count + (to.clone() - from.clone())));
                    }
                }
                Stmt::For { body, .. } | Stmt::While(_, body) => {
                    if self.count(body, Place::InsideLoop) {
                        body.extend(self.end_step());
                    }
                }
                // Each chunk has a sum of its own, which is a block of this one.
                Stmt::Region(region) => {
                    let merge = &mut region.combining.merge;
                    if self.count(merge, place) {
                        merge.extend(self.end_block());
                    }
                }
                other => {
                    adds |= added_to(other) == Some(self.running);
                    other.blocks_mut().into_iter().for_each(|inner| adds |= self.count(inner, place));
                }
            }
            block.push(stmt);
            block.extend(after);
        }
        adds
    }

    fn end_step(&mut self) -> Block {
        let count = self.counter();
        let mut full = self.end_block();
        full.push(Stmt::Set(count.clone(), 0.into()));
        let is_full = Value::from(SERIAL_BLOCK).below(&count);
        vec![Stmt::Set(count.clone(), count + 1), Stmt::If(is_full.seldom(), full, Vec::new())]
    }

    fn end_block(&mut self) -> Block {
        let running = self.running();
        let total = self.total.take().unwrap_or_else(|| self.declare("total", running.ty));
        carry(self.total.insert(total), running.clone(), &running, self.vars)
    }

    fn running(&self) -> Value {
        Value::var(self.running, self.vars[self.running].ty)
    }

    fn counter(&mut self) -> Value {
        let count = self.count.take().unwrap_or_else(|| self.declare("terms", Type::Usize));
        self.count.insert(count).clone()
    }

    fn declare(&mut self, name: &str, ty: Type) -> Value {
        let (var, value) = new_var(self.vars, name, ty);
        self.declarations.push(Stmt::Let(var, Value::zero(ty)));
        value
    }
}
