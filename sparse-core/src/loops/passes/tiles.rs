//! Register tiles: runs several steps of a dense loop through its inner loops together.
//!
//! If no branch or bound inside depends on the loop's variable, its steps all take the same path.
//! They can then share that path, and each value that does depend on the variable becomes an array
//! of lanes. The sparse operands are read once for a tile, and its sums stay in registers.

use super::varying::Varying;
use super::{Vars, blocks, declared, lane_of, new_var, renamed, steps, substitute};
use crate::expr::Type;
use crate::ids::VarId;
use crate::loops::{Block, Effect, Shape, Stmt, Value, ValueKind, each_stmt, each_value};
use crate::tuning::TILE_WIDTHS;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

pub fn tiles(
    var: VarId,
    Range { start: from, end: to }: &Range<Value>,
    body: &Block,
    vars: &mut Vars,
) -> Option<Block> {
    if !suits(var, &mut body.clone()) {
        return None;
    }
    let body = &in_blocks(body.clone(), vars);
    let (start, base) = new_var(vars, "base", Type::Usize);
    let (lane, _) = new_var(vars, "lane", Type::Usize);
    let [widest, wide, narrow] =
        TILE_WIDTHS.map(|width| steps(&base, to, width, Lanes { var, base: &base, lane, width }.tile(body, &[])));
    Some(vec![
        Stmt::Let(start, from.clone()),
        Stmt::If(Value::tuned(), vec![widest], Vec::new()),
        wide,
        narrow,
        Stmt::counted(var, base..to.clone(), body.clone()),
    ])
}

/// One tile of the steps from `base` on. They take `head` together, and then `tail` in turn.
pub fn one_tile(var: VarId, base: &Value, width: usize, head: &Block, tail: &Block, vars: &mut Vars) -> Option<Block> {
    let (lane, _) = new_var(vars, "lane", Type::Usize);
    suits(var, &mut head.clone()).then(|| Lanes { var, base, lane, width }.tile(&in_blocks(head.clone(), vars), tail))
}

/// In a tile, `var` is `base + lane`.
struct Lanes<'a> {
    var: VarId,
    base: &'a Value,
    lane: VarId,
    width: usize,
}

impl Lanes<'_> {
    fn tile(self, head: &[Stmt], tail: &[Stmt]) -> Block {
        let Self { var, base, lane, width } = self;
        let offset = Value::var(lane, Type::Usize);
        let varying = Varying::with(var, &mut head.to_vec());
        let mut tile =
            Tile { width, lane, varying: &varying, uses: uses(&mut [head, tail].concat()), arrays: Vec::new() };
        let mut block = tile.widen(head.to_vec());
        block.extend((!tail.is_empty()).then(|| Stmt::counted(lane, 0.into()..width.into(), tail.to_vec())));
        substitute(&mut block, var, &(base.clone() + offset.clone()));
        for (array, ty) in tile.arrays {
            substitute(&mut block, array, &lane_of(array, ty, offset.clone()));
        }
        block
    }
}

/// Whether the body can be tiled, and would gain.
fn suits(var: VarId, body: &mut Block) -> bool {
    let varying = Varying::with(var, body);
    let mut declared = HashSet::new();
    let mut has_loop = false;
    let mut suits = true;
    each_stmt(body, &mut |stmt| {
        has_loop |= matches!(stmt, Stmt::For { .. } | Stmt::While(..));
        suits &= match (varying.covers(stmt), stmt) {
            (_, Stmt::Let(var, value)) => declared.insert(*var) && !matches!(value.kind, ValueKind::Call(_)),
            (_, Stmt::Set(place, _)) => place.variable().is_some_and(|var| declared.contains(&var)),
            (_, Stmt::Do(Effect::Store { .. } | Effect::Prefetch { .. })) => true,
            (_, Stmt::For { shape: Shape::Sum { is_fixed: true, .. }, .. }) => false,
            (varies, Stmt::For { .. } | Stmt::While(..) | Stmt::If(..) | Stmt::Escape(..) | Stmt::Leave(_)) => !varies,
            _ => false,
        };
    });
    suits && has_loop
}

/// In a tile each step has one lane, so a sum takes its terms one after another.
fn in_blocks(block: Block, vars: &mut Vars) -> Block {
    let mut result = Block::new();
    for mut stmt in block {
        let Stmt::For { shape: Shape::Sum { running, .. } | Shape::Blocks { running, .. }, var, range, body } = &stmt
        else {
            stmt.blocks_mut().into_iter().for_each(|inner| *inner = in_blocks(std::mem::take(inner), vars));
            result.push(stmt);
            continue;
        };
        let write = |_, range: &Range<Value>, vars: &mut Vars| {
            // Each piece has variables of its own, so that none seems to outlive its loop.
            let copies = declared(&mut body.clone()).into_iter().map(|var| (var, vars.add(vars[var].clone())));
            Some(vec![Stmt::counted(*var, range.clone(), renamed(body, &copies.collect()))])
        };
        result.extend(blocks::split(range, *running, blocks::Pace::SERIAL, vars, write).into_iter().flatten());
    }
    result
}

fn is_copy(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Let(_, value) | Stmt::Set(_, value) if matches!(value.kind, ValueKind::Var(_)))
}

fn uses(block: &mut Block) -> HashMap<VarId, usize> {
    let mut uses = HashMap::new();
    each_value(block, &mut |value| value.variable().into_iter().for_each(|var| *uses.entry(var).or_default() += 1));
    uses
}

struct Tile<'a> {
    width: usize,
    /// The variable of each loop over the lanes.
    lane: VarId,
    varying: &'a Varying,
    uses: HashMap<VarId, usize>,
    /// The variables that became arrays.
    arrays: Vec<(VarId, Type)>,
}

impl Tile<'_> {
    /// Keeps one copy of each statement that all steps share, and puts those that vary in loops over the lanes.
    fn widen(&mut self, block: Block) -> Block {
        let mut widened = Vec::new();
        let mut run = Vec::new();
        for mut stmt in block {
            if let (true, Stmt::Do(Effect::Prefetch { count, .. })) = (self.varying.covers(&mut stmt), &mut stmt) {
                // One request, from the first lane, serves them all.
                *count = self.width.into();
                self.flush(&mut run, &mut widened);
                widened.push(Stmt::counted(self.lane, 0.into()..1.into(), vec![stmt]));
                continue;
            }
            if self.varying.covers(&mut stmt) {
                // LLVM keeps a sum in vector registers only if every loop that touches it is small enough to unroll.
                if run.last().is_some_and(|last| is_copy(last) != is_copy(&stmt)) {
                    self.flush(&mut run, &mut widened);
                }
                run.push(stmt);
                continue;
            }
            // A shared `let` needs nothing from the run, so it need not split it.
            if !matches!(stmt, Stmt::Let(..)) {
                self.flush(&mut run, &mut widened);
            }
            for inner in stmt.blocks_mut() {
                *inner = self.widen(std::mem::take(inner));
            }
            widened.push(stmt);
        }
        self.flush(&mut run, &mut widened);
        widened
    }

    /// Puts a run of varying statements in one loop over the lanes. Only what outlives it is an array.
    fn flush(&mut self, run: &mut Block, widened: &mut Block) {
        let local = uses(run);
        for stmt in run.iter_mut() {
            if let Stmt::Let(var, value) = stmt
                && local.get(var) != self.uses.get(var)
            {
                self.arrays.push((*var, value.ty));
                widened.push(Stmt::Lanes(*var, self.width, Value::zero(value.ty)));
                *stmt = Stmt::Set(Value::var(*var, value.ty), value.clone());
            }
        }
        if !run.is_empty() {
            // Left to itself, LLVM splits the vectors of a sum that several loops add to.
            let assigned = |stmt: &Stmt| if let Stmt::Set(place, _) = stmt { place.variable() } else { None };
            let is_array = |var: &VarId| self.arrays.iter().any(|(array, _)| array == var);
            let shape = run.iter().rev().filter_map(assigned).find(is_array).map_or(Shape::Independent, Shape::Vector);
            let range = 0.into()..self.width.into();
            widened.push(Stmt::For { var: self.lane, range, body: std::mem::take(run), shape });
        }
    }
}
