//! A reduction along each row for each step of a dense loop, in two dispatches.
//!
//! An invocation walks a tile for one column. Its neighbours have the next columns, so they read one entry between them, and
//! neighbouring elements of a dense operand. The second dispatch closes the first row of each tile.

use super::nest::{DenseLoop, Nest};
use super::path::{self, Path};
use crate::expr::{Op, Type};
use crate::loops::{Block, Stmt, Value};
use crate::spirv::schedule::groups::Columns;
use crate::spirv::schedule::reducer::Reducer;
use crate::spirv::schedule::spaces::Flattener;
use crate::spirv::schedule::{Builder, GROUP, Phase, pieces, product, when};

/// Tiles are as long as leaves this many invocations, which fill any device. The longer they are, the less they carry.
const INVOCATIONS: usize = 1 << 20;
const SHORTEST_TILE: usize = 32;
/// More terms in a row would cost a sum of `f32`s its accuracy.
const LONGEST_TILE: usize = 1 << 10;
/// Fewer columns get tiles as long as this many would, so that a long row does not span too many.
const FEWEST_COLUMNS: usize = 32;
/// The carries that are added up before they join a row's total.
const CARRIES: usize = 128;

struct ByColumns<'a> {
    nest: &'a Nest,
    dense: &'a DenseLoop,
    path: Path<'a>,
    reducer: Reducer,
    count: Value,
    /// For each tile and column, its terms of its first row if it closes that, and of the row that it leaves open.
    opening: Columns,
    carried: Columns,
}

pub fn schedule(flattener: &mut Flattener<'_>, mut nest: Nest) -> bool {
    let Some(reducer) = flattener.tile_reducer(&mut nest.entries) else { return false };
    nest.describe_failures(flattener);
    let out = &mut flattener.out;
    let dense = nest.dense.as_ref().expect("that is why it has this schedule");
    let work = product(path::length(&nest), dense.width.clone().max(FEWEST_COLUMNS.into()));
    let size = out.on_host((work / INVOCATIONS).max(SHORTEST_TILE.into()).min(LONGEST_TILE.into()));
    let path = Path::new(out, &nest, size);
    let count = out.on_host(product(path.tiles.clone(), dense.width.clone()));
    let [opening, carried] = [(); 2].map(|()| out.columns(&reducer.totals, &count));
    let columns = ByColumns { nest: &nest, dense, path, reducer, count, opening, carried };
    let mut tiles = columns.phase(out, "reduces each tile, for each column", ByColumns::walk);
    tiles.steps = columns.path.size.clone();
    let first_rows = columns.phase(out, "closes the first row of each tile", ByColumns::close_first_row);
    out.run_alone(tiles);
    out.run_alone(first_rows);
    true
}

impl ByColumns<'_> {
    /// `write` is given the item and its tile.
    fn phase(
        &self,
        out: &mut Builder,
        purpose: &'static str,
        write: fn(&Self, &mut Builder, &Value, &Value) -> Block,
    ) -> Phase {
        let item = out.var(Type::Usize);
        let mut phase = Phase::of_groups(purpose, &item, pieces(self.count.clone(), GROUP), &self.nest.own_code());
        let mut block = Block::new();
        let tile = out.named(&mut block, item.clone() / self.dense.width.clone());
        block.push(Stmt::Let(self.dense.var, item.clone() - tile.clone() * self.dense.width.clone()));
        block.extend(write(self, out, &item, &tile));
        phase.then(when(item.below(&self.count), block));
        phase
    }

    fn walk(&self, out: &mut Builder, item: &Value, number: &Value) -> Block {
        let Self { nest, path, reducer, .. } = self;
        let mut block = Block::new();
        let tile = path.tile(out, &mut block, number);
        let touched = tile.rows.start.clone()..(tile.rows.end.clone() + 1).min(nest.rows.clone());
        let next = out.named(&mut block, tile.entries.start.clone());
        block.extend(out.strided(touched, 1.into(), |out, row| {
            let mut step = Block::new();
            let totals = reducer.started(out, &mut step);
            let end = out.named(&mut step, path.entries_before(row.clone() + 1).min(tile.entries.end.clone()));
            let mut terms = path.entering(row, &next);
            terms.extend(out.strided(next.clone()..end.clone(), 1.into(), |_, entry| {
                [&[path.stepping(row, entry)], &nest.entries.body[..], &reducer.merge(&totals, &reducer.parts)].concat()
            }));
            step.extend([when(next.below(&end), terms), Stmt::Set(next.clone(), end)]);
            let close = path.closing(row.clone(), reducer.merge(&reducer.totals, &totals));
            let closed = Stmt::If(row.compare(Op::Eq, &tile.rows.start), self.opening.write(item, &totals), close);
            step.push(Stmt::If(row.below(&tile.rows.end), vec![closed], self.carried.write(item, &totals)));
            step
        }));
        block
    }

    fn close_first_row(&self, out: &mut Builder, item: &Value, tile: &Value) -> Block {
        let Self { path, reducer, dense, .. } = self;
        let mut block = Block::new();
        let row = out.named(&mut block, path.first_row(tile.clone()));
        let totals = out.like(&reducer.totals);
        let mut close = self.opening.read(item, &totals);
        close.extend(out.strided(path.tile_of(row.clone())..tile.clone(), CARRIES.into(), |out, first| {
            let mut batch = Block::new();
            let some = reducer.started(out, &mut batch);
            batch.extend(out.strided(
                first.clone()..(first.clone() + CARRIES).min(tile.clone()),
                1.into(),
                |_, earlier| {
                    let at = earlier.clone() * dense.width.clone() + Value::var(dense.var, Type::Usize);
                    [self.carried.read(&at, &reducer.parts), reducer.merge(&some, &reducer.parts)].concat()
                },
            ));
            [batch, reducer.merge(&totals, &some)].concat()
        }));
        close.extend(path.closing(row.clone(), reducer.merge(&reducer.totals, &totals)));
        block.push(when(row.below(&path.first_row(tile.clone() + 1)), close));
        block
    }
}
