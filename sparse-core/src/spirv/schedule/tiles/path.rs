//! The path of a nest, cut into tiles.

use super::nest::Nest;
use crate::expr::Type;
use crate::loops::{Array, Block, Part, Query, Search, Stmt, Value, bisect, prune};
use crate::spirv::schedule::{Builder, Phase, Step, declare, offset, pieces, store};
use std::ops::Range;

pub struct Path<'a> {
    nest: &'a Nest,
    /// The items of a tile.
    pub size: Value,
    pub tiles: Value,
    /// For each tile and one more, the rows that are closed before it.
    firsts: Array,
}

/// Entries are numbered through all the rows.
pub struct Tile {
    /// Those that it closes. It may also have entries of the next.
    pub rows: Range<Value>,
    pub entries: Range<Value>,
}

impl Tile {
    pub fn entry_count(&self) -> Value {
        self.entries.end.clone() - self.entries.start.clone()
    }
}

/// No path is longer. It is exact unless the loop leaves some of a matrix's rows out.
pub fn length(nest: &Nest) -> Value {
    let count = |positions: &Array| Value::ask(Query::Count(Array { part: Part::Coordinates(1), ..*positions }));
    Value::sum(nest.positions.iter().map(count)) + nest.rows.clone()
}

impl<'a> Path<'a> {
    pub fn new(out: &mut Builder, nest: &'a Nest, size: Value) -> Self {
        let tiles = out.on_host(pieces(length(nest), size.clone()));
        let path = Self { nest, size, tiles, firsts: out.array(Type::Usize) };
        let tile = out.var(Type::Usize);
        let reaches = |row: &Value| path.tile_start(&tile).below(&path.row_start(row.clone() + 1));
        let Search { block: search, found } = bisect(&mut out.vars, "", 0.into()..nest.rows.clone(), reaches);
        let work = [search, vec![store(path.firsts, tile.clone(), found)]].concat();
        let count = path.tiles.clone() + 1;
        let phase = Phase::new("finds the first row of each tile", &tile, count.clone(), work);
        out.steps.push(Step::Kept {
            array: path.firsts,
            patterns: nest.positions.clone(),
            numbers: vec![path.size.clone(), nest.rows.clone()],
            steps: vec![
                Step::Reserve(path.firsts, count),
                Step::Run(Phase { stands_alone: true, is_bounded: true, ..phase }),
            ],
        });
        path
    }

    pub fn entries_before(&self, row: Value) -> Value {
        Value::sum(self.nest.positions.iter().map(|&positions| offset(positions, row.clone())))
    }

    pub fn row_start(&self, row: Value) -> Value {
        self.entries_before(row.clone()) + row
    }

    pub fn tile_start(&self, tile: &Value) -> Value {
        tile.clone() * self.size.clone()
    }

    /// The row that is open where a tile starts.
    pub fn first_row(&self, tile: Value) -> Value {
        offset(self.firsts, tile)
    }

    /// The tile in which a row starts.
    pub fn tile_of(&self, row: Value) -> Value {
        self.row_start(row) / self.size.clone()
    }

    pub fn tile(&self, out: &mut Builder, block: &mut Block, number: &Value) -> Tile {
        let end = out.named(block, self.row_start(self.nest.rows.clone()));
        let [first, next] = [number.clone(), number.clone() + 1].map(|tile| {
            let row = out.named(block, self.first_row(tile.clone()));
            (row.clone(), out.named(block, self.tile_start(&tile).min(end.clone()) - row))
        });
        Tile { rows: first.0..next.0, entries: first.1..next.1 }
    }

    /// Finds the row of one of a tile's entries.
    pub fn row_of(&self, out: &mut Builder, tile: &Tile, entry: &Value) -> Search {
        bisect(&mut out.vars, "", tile.rows.clone(), |row| entry.below(&self.entries_before(row.clone() + 1)))
    }

    /// Declares what the body of the inner loop may use, for an entry of this row.
    pub fn entering(&self, row: &Value, entry: &Value) -> Block {
        let Nest { head, before_entries, .. } = self.nest;
        [&[Stmt::Let(self.nest.row, row.clone())], &head[..], before_entries, &[self.stepping(row, entry)]].concat()
    }

    /// Declares the variable of the inner loop.
    pub fn stepping(&self, row: &Value, entry: &Value) -> Stmt {
        let entries = &self.nest.entries;
        let along = entries.range.start.clone() + (entry.clone() - self.entries_before(row.clone()));
        declare(&Value::var(entries.var, Type::Usize), if self.nest.is_over_positions { entry.clone() } else { along })
    }

    /// Runs `body` for one of a tile's entries. `kept` are the variables that outlive it.
    pub fn at_entry(&self, out: &mut Builder, tile: &Tile, entry: &Value, mut body: Block, kept: &[Value]) -> Block {
        let kept = Vec::from_iter(kept.iter().filter_map(Value::variable));
        prune(&mut body, &kept);
        if !self.nest.needs_row(&body) {
            return [vec![Stmt::Let(self.nest.entries.var, entry.clone())], body].concat();
        }
        let Search { block: search, found: row } = self.row_of(out, tile, entry);
        let mut block = [search, self.entering(&row, entry), body].concat();
        prune(&mut block, &kept);
        block
    }

    /// Ends a row, once `arrive` has merged the reduction of its entries into its totals.
    pub fn closing(&self, row: Value, arrive: Block) -> Block {
        let mut block = [&[Stmt::Let(self.nest.row, row)], &self.nest.head[..], &arrive, &self.nest.tail].concat();
        prune(&mut block, &[]);
        block
    }
}
