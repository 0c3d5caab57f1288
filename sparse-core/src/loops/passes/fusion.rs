//! Joins outermost loops over one range into a *pass*, in which they take turns with blocks of rows.
//!
//! What one loop leaves in cache, the next then finds there. Each keeps the shape that it would have had alone, with its
//! lanes, tiles and prefetches. A loop may join if all that it shares with the others is in rows of its own, and if whatever
//! it needs of the statements between can move above them.

use super::footprints::{Footprint, Name};
use super::{Vars, new_var, windows};
use crate::expr::Type;
use crate::ids::TensorId;
use crate::kernel::Kernel;
use crate::loops::{
    Block, Combining, Effect, Instruction, Region, Shape, Stmt, Value, ValueKind, Work, each_stmt, each_value,
};
use crate::plan::{RowRange, Rows};
use crate::tuning::{BLOCK_WORK, DENSE_BLOCK_WORK};
use std::collections::BTreeSet;

/// A statement, or the regions of a pass.
struct Item {
    /// Their places in the block.
    members: Vec<usize>,
    footprint: Footprint,
}

struct Fuser<'a> {
    kernel: &'a Kernel,
    block: &'a [Stmt],
    footprints: Vec<Footprint>,
    /// The sparse local tensors that are taken to be built a block at a time, and so may be read in their own pass.
    in_scratch: BTreeSet<TensorId>,
}

pub fn fuse(kernel: &Kernel, block: &mut Block, vars: &mut Vars) {
    for stmt in block.iter_mut().filter(|stmt| !matches!(stmt, Stmt::Region(_) | Stmt::Grid(_))) {
        stmt.blocks_mut().into_iter().for_each(|inner| fuse(kernel, inner, vars));
    }
    if block.iter().filter_map(rows_of).count() > 1 {
        let footprints = block.iter_mut().map(|stmt| Footprint::of(kernel, stmt)).collect();
        let in_scratch = block.iter().filter_map(|stmt| windows::built_in_order(kernel, stmt)).collect();
        let passes = Fuser { kernel, block, footprints, in_scratch }.passes();
        let mut old = Vec::from_iter(std::mem::take(block).into_iter().map(Some));
        let mut take = |place: usize| old[place].take().expect("each is taken once");
        let passes = Vec::from_iter(
            passes
                .into_iter()
                .map(|(members, scratch)| (Block::from_iter(members.into_iter().map(&mut take)), scratch)),
        );
        let in_scratch = Vec::from_iter(passes.iter().flat_map(|(_, scratch)| scratch).copied());
        let mut allocations = Vec::new();
        for (mut members, scratch) in passes {
            match windows::subject(&members[0]).filter(|tensor| in_scratch.contains(tensor)) {
                Some(_) => allocations.append(&mut members),
                None if members.len() == 1 => block.append(&mut members),
                None => block.extend(joined(kernel, members, windows::of(&scratch, &allocations), vars)),
            }
        }
    }
    for stmt in block {
        if let Stmt::Region(region) = stmt {
            region.rows = None;
        }
    }
}

fn rows_of(stmt: &Stmt) -> Option<(&Region, &Rows)> {
    let Stmt::Region(region) = stmt else { return None };
    Some((region, &region.rows.as_ref()?.0))
}

impl Fuser<'_> {
    /// The new order of the statements. Each pass comes with the local tensors that never leave it.
    fn passes(mut self) -> Vec<(Vec<usize>, Vec<TensorId>)> {
        loop {
            let items = self.arranged();
            let scratch = Vec::from_iter(items.iter().map(|item| self.confined(item)));
            let before = self.in_scratch.len();
            self.in_scratch.retain(|tensor| scratch.iter().flatten().any(|confined| confined == tensor));
            if self.in_scratch.len() == before {
                return items.into_iter().map(|item| item.members).zip(scratch).collect();
            }
        }
    }

    fn arranged(&self) -> Vec<Item> {
        let each =
            self.footprints.iter().enumerate().map(|(place, it)| Item { members: vec![place], footprint: it.clone() });
        let by_range = self.gathered(each.collect(), |pass, item| self.may_join(pass, item.members[0]));
        // This only saves waking the threads, so it comes last.
        self.gathered(by_range, |pass, item| self.are_apart(pass, item))
    }

    /// Moves each item into the nearest pass before it that it `may_join`, and can reach.
    fn gathered(&self, unplaced: Vec<Item>, may_join: impl Fn(&Item, &Item) -> bool) -> Vec<Item> {
        let mut items = Vec::<Item>::new();
        for item in unplaced {
            let found = (0..items.len())
                .rev()
                .filter(|&pass| may_join(&items[pass], &item))
                .find_map(|pass| Some((pass, self.needed(&items[pass], &items[pass + 1..], &item.footprint)?)));
            let Some((pass, needed)) = found else {
                items.push(item);
                continue;
            };
            let (before, after): (Vec<_>, Vec<_>) =
                items.split_off(pass + 1).into_iter().zip(needed).partition(|(_, needed)| *needed);
            let mut pass = items.remove(pass);
            pass.members.extend(item.members);
            pass.footprint.absorb(&item.footprint);
            items.extend(
                before.into_iter().map(|(item, _)| item).chain([pass]).chain(after.into_iter().map(|(item, _)| item)),
            );
        }
        items
    }

    /// Whether two passes over dense vectors have nothing to do with each other, so that their ranges may differ.
    fn are_apart(&self, first: &Item, second: &Item) -> bool {
        let is_over_vectors = |&place: &usize| match &self.block[place] {
            Stmt::Region(region) if let Some((_, work)) = &region.rows => {
                let Combining { appends, sums, .. } = &region.combining;
                work.weights.is_empty()
                    && work.scale == 1.into()
                    && appends.is_none()
                    && sums.is_empty()
                    && !has_fixed_sum(region)
            }
            _ => false,
        };
        first.members.iter().chain(&second.members).all(is_over_vectors)
            && !first.footprint.is_seen_beside(&second.footprint)
            && first.footprint.clashes(&second.footprint).next().is_none()
    }

    /// Which of the items `between` a pass and a region have to move above the pass. `None` if one of those cannot.
    fn needed(&self, pass: &Item, between: &[Item], region: &Footprint) -> Option<Vec<bool>> {
        let mut needed = vec![false; between.len()];
        for (place, item) in between.iter().enumerate().rev() {
            // The region reads such a tensor as it is being made.
            let is_ending = matches!(self.block[item.members[0]], Stmt::Do(Effect::Finish { tensor, .. } | Effect::Reopen(tensor))
                if pass.footprint.writes.contains(&Name::Values(tensor)) && !self.kernel.tensors[tensor].is_target());
            let mut later = between.iter().zip(&needed).filter(|(_, needed)| **needed);
            needed[place] = (!is_ending && item.footprint.precedes(region))
                || later.any(|(it, _)| item.footprint.precedes(&it.footprint));
            let is_stuck = pass.footprint.is_seen_beside(&item.footprint)
                || pass.footprint.clashes(&item.footprint).next().is_some();
            if needed[place] && is_stuck {
                return None;
            }
        }
        Some(needed)
    }

    fn may_join(&self, pass: &Item, place: usize) -> bool {
        let members =
            Vec::from_iter(pass.members.iter().chain([&place]).map_while(|&member| rows_of(&self.block[member])));
        if members.len() <= pass.members.len() {
            return false;
        }
        let appended = members.iter().filter_map(|(region, _)| region.combining.appends);
        let appended = Vec::from_iter(appended.filter(|tensor| !self.in_scratch.contains(tensor)));
        let has_sums = members.iter().any(|(region, _)| !region.combining.sums.is_empty());
        appended.len() + usize::from(has_sums) <= 1
            && appended.iter().all(|&tensor| self.kernel.tensors[tensor].format.blocks.is_empty())
            && pass.members.iter().all(|&member| self.are_compatible(member, place))
    }

    fn are_compatible(&self, earlier: usize, later: usize) -> bool {
        let [Some((first, first_rows)), Some((second, second_rows))] =
            [earlier, later].map(|it| rows_of(&self.block[it]))
        else {
            return false;
        };
        let [before, after] = [earlier, later].map(|it| &self.footprints[it]);
        let is_local = |tensor: TensorId, is_first_level: bool| {
            let suits = |dimension: usize| {
                !is_first_level || self.kernel.tensors[tensor].format.levels[0].dimension == dimension
            };
            first_rows.local.iter().any(|it| it.0 == tensor && suits(it.1) && second_rows.local.contains(it))
        };
        let is_harmless = |name: Name| match name {
            Name::Var(_) => false,
            Name::Tensor(tensor) => self.in_scratch.contains(&tensor) && is_local(tensor, true),
            Name::Values(tensor) if self.in_scratch.contains(&tensor) => is_local(tensor, true),
            Name::Values(tensor) => {
                is_local(tensor, false) && ![first, second].iter().any(|it| reads_ahead(it, tensor))
            }
        };
        // One that only clears a tensor is better done before the pass, where a scatter that joins it needs it.
        let reads_values = |footprint: &Footprint| {
            footprint.reads.iter().any(|name| {
                name.tensor()
                    .is_some_and(|it| matches!(name, Name::Values(_)) || self.kernel.tensors[it].format.is_sparse())
            })
        };
        let is_shared = before.clashes(after).next().is_some();
        first_rows.range == second_rows.range
            && (is_shared || (reads_values(before) && reads_values(after)))
            && !has_fixed_sum(first)
            && !has_fixed_sum(second)
            && !before.is_seen_beside(after)
            && before.clashes(after).all(is_harmless)
    }

    /// The local tensors that only this pass makes and reads, by rows.
    fn confined(&self, pass: &Item) -> Vec<TensorId> {
        let is_confined = |&tensor: &TensorId| {
            let first_level = (tensor, self.kernel.tensors[tensor].format.levels[0].dimension);
            let is_inside = |place: usize| match rows_of(&self.block[place]) {
                Some((_, rows)) => pass.members.contains(&place) && rows.local.contains(&first_level),
                None => windows::subject(&self.block[place]) == Some(tensor),
            };
            (0..self.block.len()).filter(|&place| self.footprints[place].uses(tensor)).all(is_inside)
        };
        let made = self.block.iter().filter_map(|stmt| match windows::built_in_order(self.kernel, stmt) {
            Some(tensor) => self.in_scratch.contains(&tensor).then_some(tensor),
            None => windows::stored_by_rows(self.kernel, stmt),
        });
        let is_made_here =
            |tensor: &TensorId| pass.members.len() > 1 && pass.footprint.writes.contains(&Name::Values(*tensor));
        made.filter(is_made_here).filter(is_confined).collect()
    }
}

fn any_stmt(region: &Region, test: impl Fn(&Stmt) -> bool) -> bool {
    let mut found = false;
    each_stmt(&mut region.body.clone(), &mut |stmt| found |= test(stmt));
    found
}

/// Whether it loads whole vectors of the tensor's values, which may lie in the next rows.
fn reads_ahead(region: &Region, tensor: TensorId) -> bool {
    any_stmt(region, |stmt| matches!(stmt, Stmt::Vector(it) if it.loaded().is_some_and(|array| array.tensor == tensor)))
}

/// Blocks would change how its terms are grouped.
fn has_fixed_sum(region: &Region) -> bool {
    any_stmt(region, |stmt| matches!(stmt, Stmt::For { shape: Shape::Sum { is_fixed: true, .. }, .. }))
}

/// The pass, after the statement that sizes its blocks.
fn joined(kernel: &Kernel, members: Block, windows: Vec<windows::Window>, vars: &mut Vars) -> Block {
    let members = Vec::from_iter(
        members.into_iter().filter_map(|stmt| if let Stmt::Region(region) = stmt { Some(*region) } else { None }),
    );
    let mut ranges = Vec::<(RowRange, Value)>::new();
    for member in &members {
        let (rows, _) = member.rows.as_ref().expect("only such a region joins a pass");
        ranges.extend(ranges.iter().all(|known| known.0 != rows.range).then(|| (rows.range, member.extent.clone())));
    }
    let extent = ranges.iter().map(|range| range.1.clone()).reduce(Value::max).expect("it has members");
    let is_parallel = members[0].work.is_some();
    let is_scratch = |tensor: TensorId| windows.iter().any(|window| window.tensor == tensor);
    let mut work = total_work(members.iter().filter_map(|member| Some(&member.rows.as_ref()?.1)));
    work.weights.retain(|weight| !is_scratch(weight.tensor));

    let [(from_var, from), (to_var, to), (start_var, start), (end_var, end), (rows_var, rows)] =
        ["from", "to", "block_start", "block_end", "block_rows"].map(|name| new_var(vars, name, Type::Usize));
    let mut combining = Combining::default();
    let mut setup = Block::new();
    let mut body = Block::new();
    let mut turns = Block::new();
    for mut member in members {
        let Combining { appends, sums, left, merge } = member.combining;
        // A sum runs on from one block to the next.
        body.extend(member.body.extract_if(.., |stmt| matches!(stmt, Stmt::Let(var, _) if left.contains(var))));
        let within = |row: &Value| if ranges.len() > 1 { row.clone().min(member.extent.clone()) } else { row.clone() };
        turns.extend([Stmt::Let(member.range.start, within(&start)), Stmt::Let(member.range.end, within(&end))]);
        turns.append(&mut member.body);
        turns.extend(appends.filter(|&tensor| is_scratch(tensor)).map(|tensor| Stmt::Do(Effect::Seal(tensor))));
        setup.append(&mut member.setup);
        combining.appends = combining.appends.or(appends.filter(|&tensor| !is_scratch(tensor)));
        combining.sums.extend(sums);
        combining.left.extend(left);
        combining.merge.extend(merge);
    }
    let made = turns.iter_mut().flat_map(|stmt| Footprint::of(kernel, stmt).writes).filter_map(|name| name.tensor());
    let made = BTreeSet::from_iter(made);
    drop_speculation(&mut turns, &made);
    let mut block = vec![Stmt::Let(end_var, start.clone() + rows.min(to.clone() - start.clone()))];
    for window in &windows {
        block.extend(window.open(kernel, start.clone()..end.clone(), &mut turns, vars));
    }
    block.extend(turns);
    block.push(Stmt::Set(start.clone(), end));
    body.extend([Stmt::Let(start_var, from), Stmt::While(start.below(&to), block)]);

    let entries = work.weights.iter().map(|weight| Value::entries(weight.tensor));
    let units = work.per_coordinate.clone() * extent.clone() + Value::sum(entries);
    let turn = if work.weights.is_empty() { DENSE_BLOCK_WORK } else { BLOCK_WORK };
    let blocks = (units.clone() * work.scale.clone() / turn).min(units) + 1;
    let sizing = Stmt::Let(rows_var, (extent.clone() / blocks).max(1.into()));
    let region = Region {
        range: from_var..to_var,
        extent,
        work: is_parallel.then_some(work),
        combining,
        setup,
        body,
        rows: None,
        block_rows: Some(rows_var),
    };
    vec![sizing, Stmt::Region(region.into())]
}

/// Takes out each SIMD merge whose lanes read what the pass makes, since they may lie past the rows of a block. The
/// scalar loops after it then do all the work.
fn drop_speculation(block: &mut Block, made: &BTreeSet<TensorId>) {
    let reads_made = |body: &mut Block| {
        let mut found = false;
        each_stmt(body, &mut |stmt| {
            if matches!(stmt, Stmt::Vector(it) if matches!(**it, Instruction::Map(_))) {
                each_value(std::slice::from_mut(stmt), &mut |value| {
                    found |= matches!(value.kind, ValueKind::Load(array) if made.contains(&array.tensor));
                });
            }
        });
        found
    };
    block.retain_mut(|stmt| if let Stmt::Simd(body) = stmt { !reads_made(body) } else { true });
    block.iter_mut().flat_map(Stmt::blocks_mut).for_each(|inner| drop_speculation(inner, made));
}

fn total_work<'a>(each: impl Iterator<Item = &'a Work>) -> Work {
    let mut total = Work { weights: Vec::new(), per_coordinate: 0.into(), scale: 0.into() };
    for work in each {
        let new = Vec::from_iter(work.weights.iter().filter(|weight| !total.weights.contains(weight)));
        total.weights.extend(new);
        total.per_coordinate = total.per_coordinate.max(work.per_coordinate.clone());
        total.scale = total.scale + work.scale.clone();
    }
    total
}
