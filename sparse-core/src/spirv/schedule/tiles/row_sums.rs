//! A reduction along each row, in two dispatches.
//!
//! A group takes a tile. Neighbouring invocations compute the terms of neighbouring entries, and leave them in shared memory.
//! Each then walks a short stretch of the path, and a scan joins the stretches that share a row. The first row of a tile may
//! have started in an earlier one, so the second dispatch closes it.

use super::nest::Nest;
use super::path::{Path, Tile};
use crate::expr::{Op, Type};
use crate::loops::{Block, Search, Stmt, Value, bisect, each_value};
use crate::spirv::schedule::groups::Columns;
use crate::spirv::schedule::reducer::Reducer;
use crate::spirv::schedule::spaces::Flattener;
use crate::spirv::schedule::{Builder, GROUP, Meeting, Phase, declare, pieces, when};

/// The items that an invocation walks. An odd number keeps neighbours in different banks of shared memory.
const STRETCH: usize = 7;
/// For totals of more bytes than this, a tile of long stretches would not fit the 16 KiB that every device has.
const SMALL_TOTALS: usize = 12;
const SHORT_STRETCH: usize = 3;
/// A body of no more values than this is repeated for each of an invocation's entries, so that all their loads overlap.
const REPEATED_VALUES: usize = 64;

struct RowSums<'a> {
    nest: &'a Nest,
    path: Path<'a>,
    reducer: Reducer,
    stretch: usize,
    /// For each tile, its terms of its first row if it closes that, and of the row that it leaves open.
    opening: Columns,
    carried: Columns,
}

pub fn schedule(flattener: &mut Flattener<'_>, mut nest: Nest) -> bool {
    let Some(reducer) = flattener.tile_reducer(&mut nest.entries) else { return false };
    nest.describe_failures(flattener);
    let out = &mut flattener.out;
    let stretch = if reducer.size() <= SMALL_TOTALS { STRETCH } else { SHORT_STRETCH };
    let path = Path::new(out, &nest, (GROUP * stretch).into());
    let [opening, carried] = [(); 2].map(|()| out.columns(&reducer.totals, &path.tiles));
    let sums = RowSums { nest: &nest, path, reducer, stretch, opening, carried };
    for phase in [sums.tiles(out), sums.first_rows(out)] {
        out.run_alone(phase);
    }
    true
}

impl RowSums<'_> {
    fn tiles(&self, out: &mut Builder) -> Phase {
        let Self { path, reducer, .. } = self;
        let mut phase =
            Phase::of_groups("reduces each tile", &out.var(Type::Usize), path.tiles.clone(), &self.nest.own_code());
        phase.steps = self.stretch.into();
        let [number, place] = [phase.group(), phase.place()];
        let tile = path.tile(out, phase.block(), &number);
        // The terms of the entries, and after them the totals of the rows.
        let slots = out.shared(&mut phase, &reducer.totals, GROUP * self.stretch);
        let terms = self.terms(out, &tile, &place, &slots);
        phase.block().extend(terms);
        phase.meet(Meeting::Barrier);

        let start = out.named(phase.block(), path.tile_start(&number) + place.clone() * self.stretch);
        let end = start.clone() + self.stretch;
        let slot_of = |row: &Value| tile.entry_count() + (row.clone() - tile.rows.start.clone());
        let (row, totals) = self.walk(out, phase.block(), &tile, &start, &slots, &slot_of);
        let row_start = out.named(phase.block(), path.row_start(row.clone()));
        let shares_row = |distance: Value| (row_start.clone() + distance * self.stretch).compare(Op::Le, &end);
        out.scan_group(&mut phase, &totals, &shares_row, &|into, from| reducer.merge(into, from));

        // The invocation that closes a row has left its own terms. The one before it adds all the earlier ones.
        let later = out.like(&totals);
        let join =
            [slots.read(&slot_of(&row), &later), reducer.merge(&totals, &later), slots.write(&slot_of(&row), &totals)];
        let is_closed_next = path.row_start(row.clone() + 1).compare(Op::Le, &(end + self.stretch));
        phase.then(when(phase.is_last_of_group(), self.carried.write(&number, &totals)));
        phase.then(when(row.below(&tile.rows.end), vec![when(is_closed_next, join.concat())]));
        phase.meet(Meeting::Barrier);

        let rows = out.strided(tile.rows.start.clone() + place..tile.rows.end.clone(), GROUP.into(), |_, row| {
            let close = path.closing(row.clone(), reducer.merge(&reducer.totals, &later));
            let is_first = row.compare(Op::Eq, &tile.rows.start);
            [slots.read(&slot_of(row), &later), vec![Stmt::If(is_first, self.opening.write(&number, &later), close)]]
                .concat()
        });
        phase.block().extend(rows);
        phase
    }

    fn terms(&self, out: &mut Builder, tile: &Tile, place: &Value, slots: &Columns) -> Block {
        let parts = &self.reducer.parts;
        let [slot, entry] = [(); 2].map(|()| out.var(Type::Usize));
        let mut term = self.path.at_entry(out, tile, &entry, self.nest.entries.body.clone(), parts);
        term.extend(slots.write(&slot, parts));
        let at = |number: Value| {
            // A spare invocation repeats the last entry, which spares all a branch. No term is read from its slot.
            let last = tile.entries.end.clone() - 1;
            let place =
                [declare(&slot, number), declare(&entry, (tile.entries.start.clone() + slot.clone()).min(last))];
            [&place[..], &term].concat()
        };
        let mut size = 0;
        each_value(&mut term.clone(), &mut |_| size += 1);
        if size > REPEATED_VALUES {
            return out.strided(place.clone()..tile.entry_count(), GROUP.into(), |_, number| at(number.clone()));
        }
        let each = (0..self.stretch).flat_map(|round| at(place.clone() + round * GROUP));
        vec![when(tile.entries.start.below(&tile.entries.end), each.collect())]
    }

    /// Walks the stretch from `start`, and leaves the terms that it has of each row that it closes. Gives the row that it
    /// leaves open, and its terms of that.
    fn walk(
        &self,
        out: &mut Builder,
        block: &mut Block,
        tile: &Tile,
        start: &Value,
        slots: &Columns,
        slot_of: &dyn Fn(&Value) -> Value,
    ) -> (Value, Vec<Value>) {
        let Self { path, reducer, .. } = self;
        let Search { block: search, found: row } =
            bisect(&mut out.vars, "", tile.rows.clone(), |row| start.below(&path.row_start(row.clone() + 1)));
        block.extend(search);
        let totals = reducer.started(out, block);
        let parts = out.like(&totals);
        let entry = out.named(block, start.clone() - row.clone());
        // The row that the tile leaves open may be past the last, so its end is not looked up.
        let is_closed = row.below(&tile.rows.end);
        let row_end = path.entries_before(is_closed.clone().select(row.clone() + 1, row.clone()));
        let end = out.named(block, is_closed.clone().select(row_end.clone(), tile.entries.end.clone()));

        let mut take =
            [slots.read(&(entry.clone() - tile.entries.start.clone()), &parts), reducer.merge(&totals, &parts)]
                .concat();
        take.push(Stmt::Set(entry.clone(), entry.clone() + 1));
        let mut close = [slots.write(&slot_of(&row), &totals), reducer.start(&totals)].concat();
        close.push(Stmt::Set(row.clone(), row.clone() + 1));
        close.push(Stmt::Set(end.clone(), is_closed.clone().select(row_end, tile.entries.end.clone())));
        let step = Stmt::If(entry.below(&end), take, vec![when(is_closed, close)]);
        block.extend(out.strided(0.into()..self.stretch.into(), 1.into(), |_, _| vec![step]));
        (row, totals)
    }

    /// An invocation for each tile. Its row may span any number of tiles, so those before the group's first are shared out.
    fn first_rows(&self, out: &mut Builder) -> Phase {
        let Self { path, reducer, .. } = self;
        let groups = pieces(path.tiles.clone(), GROUP);
        let own = [&self.nest.head[..], &self.nest.entries.merge, &self.nest.tail].concat();
        let mut phase = Phase::of_groups("closes the first row of each tile", &out.var(Type::Usize), groups, &own);
        let [tile, place] = [phase.number(), phase.place()];
        let first_tile = tile.clone() - place.clone();
        let carries = |out: &mut Builder, tiles, stride: usize, totals: &[Value]| {
            out.strided(tiles, stride.into(), |_, tile| {
                [self.carried.read(tile, &reducer.parts), reducer.merge(totals, &reducer.parts)].concat()
            })
        };

        let long_row = out.named(phase.block(), path.first_row(first_tile.clone()));
        let earlier = reducer.started(out, phase.block());
        let is_closed_here = long_row.below(&path.first_row((first_tile.clone() + GROUP).min(path.tiles.clone())));
        let shared_out = carries(out, path.tile_of(long_row.clone()) + place..first_tile.clone(), GROUP, &earlier);
        phase.then(when(is_closed_here, shared_out));
        out.reduce_group(&mut phase, &earlier, &|into, from| reducer.merge(into, from));

        let mut exists = Block::new();
        let row = out.named(&mut exists, path.first_row(tile.clone()));
        let totals = out.like(&earlier);
        let mut close = self.opening.read(&tile, &totals);
        close.extend(carries(out, path.tile_of(row.clone()).max(first_tile)..tile.clone(), 1, &totals));
        close.push(when(row.compare(Op::Eq, &long_row), reducer.merge(&totals, &earlier)));
        close.extend(path.closing(row.clone(), reducer.merge(&reducer.totals, &totals)));
        exists.push(when(row.below(&path.first_row(tile.clone() + 1)), close));
        phase.then(when(tile.below(&path.tiles), exists));
        phase
    }
}
