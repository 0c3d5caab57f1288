//! A matrix whose entries the steps of a nest list in order, in three dispatches.
//!
//! The first notes which steps keep an entry, and counts them for each tile. The second scans those counts. The third
//! computes only what is kept, and writes it in place with the rows' positions. So each reads only the arrays that it needs:
//! for `a + b` the first reads no value, and for `a < b` the third reads none.

use super::nest::{Nest, insertions};
use super::path::Path;
use crate::expr::{Op, Type};
use crate::kernel::Role;
use crate::loops::{Array, Block, Effect, Part, Stmt, Value, each_stmt};
use crate::spirv::schedule::groups::add;
use crate::spirv::schedule::lists::Listed;
use crate::spirv::schedule::spaces::{Flattener, has};
use crate::spirv::schedule::{Builder, GROUP, Meeting, Phase, Step, declare, load, offset, pieces, store, when};

/// A *note* has a bit for each of this many steps, and above those how many the tile has kept before them.
const NOTED: usize = 8;
const TILE: usize = GROUP * NOTED;

struct Merges<'a> {
    nest: &'a Nest,
    path: Path<'a>,
    notes: Array,
    /// For each tile, what it keeps. They are then scanned, and their total follows.
    counts: Array,
}

pub fn schedule(flattener: &mut Flattener<'_>, mut nest: Nest) -> bool {
    let Some(Listed { tensor, coordinate, value }) = flattener.listed_by_rows(&nest) else { return false };
    let is_plain = |stmt: &Stmt| {
        matches!(stmt, Stmt::Let(..) | Stmt::Set(..) | Stmt::If(..) | Stmt::While(..))
            || matches!(stmt, Stmt::Do(Effect::Insert { .. } | Effect::Check { .. }))
    };
    if !nest.tail.is_empty() || has(&mut nest.entries.body, |stmt| !is_plain(stmt)) {
        return false;
    }
    nest.describe_failures(flattener);
    let out = &mut flattener.out;
    let path = Path::new(out, &nest, TILE.into());
    let notes = out.reserved(Type::U32, path.tiles.clone() * GROUP);
    let counts = out.reserved(Type::Usize, path.tiles.clone() + 1);
    let merges = Merges { nest: &nest, path, notes, counts };
    let count = merges.count(out);
    out.run_alone(count);
    // The total may be larger than any array so far, so this is never narrow.
    let scan = merges.scan(out);
    out.steps.push(Step::Run(scan));
    let total = out.on_host(offset(counts, merges.path.tiles.clone()));
    out.steps
        .extend((flattener.kernel.tensors[tensor].role == Role::Result).then(|| Step::Fits(tensor, total.clone())));
    let [positions, coordinates, values] =
        [Part::Positions(1), Part::Coordinates(1), Part::Values].map(|part| Array { tensor, part });
    out.steps.extend([coordinates, values].map(|array| Step::Reserve(array, total.clone())));
    out.steps.push(Step::Reserve(positions, nest.rows.clone() + 1));
    out.steps.push(Step::If(nest.rows.compare(Op::Eq, &0.into()), vec![Step::Zero(positions)], Vec::new()));
    let fill = merges.fill(out, positions, &|slot| {
        vec![store(coordinates, slot.clone(), coordinate.clone()), store(values, slot.clone(), value.clone())]
    });
    out.run_alone(fill);
    flattener.built(tensor);
    true
}

impl Merges<'_> {
    fn phase(&self, out: &mut Builder, purpose: &'static str, groups: Value, own: &[Stmt]) -> Phase {
        Phase { steps: NOTED.into(), ..Phase::of_groups(purpose, &out.var(Type::Usize), groups, own) }
    }

    fn count(&self, out: &mut Builder) -> Phase {
        let mut phase = self.phase(out, "notes what each tile keeps", self.path.tiles.clone(), &self.nest.own_code());
        let [number, place] = [phase.group(), phase.place()];
        let tile = self.path.tile(out, phase.block(), &number);
        let keeps = [out.var(Type::Bool)];
        let flags = out.shared(&mut phase, &keeps, TILE);
        let mut body = self.nest.entries.body.clone();
        each_stmt(&mut body, &mut |stmt| {
            if let Stmt::Do(Effect::Insert { .. }) = stmt {
                *stmt = Stmt::Set(keeps[0].clone(), true.into());
            }
        });
        let steps = out.strided(place.clone()..TILE.into(), GROUP.into(), |out, step| {
            let look = self.path.at_entry(out, &tile, &(tile.entries.start.clone() + step.clone()), body, &keeps);
            [
                vec![declare(&keeps[0], false.into()), when(step.below(&tile.entry_count()), look)],
                flags.write(step, &keeps),
            ]
            .concat()
        });
        phase.block().extend(steps);
        phase.meet(Meeting::Barrier);

        let bit = |bit: usize| load(flags.0[0], Type::Usize, place.clone() * NOTED + bit) * (1 << bit);
        let bits = out.named(phase.block(), Value::sum((0..NOTED).map(bit)));
        let kept = [out.named(phase.block(), ones(&bits).cast(Type::U32))];
        out.scan_group(&mut phase, &kept, &|_| true.into(), &add);
        let before = kept[0].as_count() - ones(&bits);
        phase.then(store(self.notes, phase.number(), before * (1 << NOTED) + bits));
        phase.then(when(phase.is_last_of_group(), vec![store(self.counts, number, kept[0].as_count())]));
        phase
    }

    /// One group is enough for so few counts.
    fn scan(&self, out: &mut Builder) -> Phase {
        let tiles = &self.path.tiles;
        let mut phase = self.phase(out, "adds up the tiles' counts", 1.into(), &[]);
        let share = out.on_host(pieces(tiles.clone(), GROUP));
        let first = phase.place() * share.clone();
        let own = first.clone()..(first + share).min(tiles.clone());
        let sum = out.named(phase.block(), 0.into());
        let adding = |tile: &Value| Stmt::Set(sum.clone(), sum.clone() + offset(self.counts, tile.clone()));
        let summed = out.strided(own.clone(), 1.into(), |_, tile| vec![adding(tile)]);
        phase.block().extend(summed);
        let through = [out.named(phase.block(), sum.clone())];
        out.scan_group(&mut phase, &through, &|_| true.into(), &add);
        phase.then(Stmt::Set(sum.clone(), through[0].clone() - sum.clone()));
        let written = out.strided(own, 1.into(), |out, tile| {
            let mut step = Block::new();
            let before = out.named(&mut step, sum.clone());
            [step, vec![adding(tile), store(self.counts, tile.clone(), before)]].concat()
        });
        phase.block().extend(written);
        phase.then(when(phase.is_last_of_group(), vec![store(self.counts, tiles.clone(), through[0].clone())]));
        phase
    }

    /// An invocation for each item of the path. Those of a tile take its steps first, and then its rows.
    fn fill(&self, out: &mut Builder, positions: Array, write: &dyn Fn(&Value) -> Block) -> Phase {
        // Its loops are among those that the first dispatch has been through.
        let mut phase = self.phase(out, "writes the entries that are kept", self.path.tiles.clone() * NOTED, &[]);
        phase.steps = 1.into();
        let [number, place] = [phase.number() / TILE, phase.number() % TILE];
        let block = phase.block();
        let tile = self.path.tile(out, block, &number);
        let is_step = place.below(&tile.entry_count());
        let row = out.named(block, tile.rows.start.clone() + (place.clone() - tile.entry_count()));
        let step = out.named(block, place.clone());
        let is_row = !is_step.clone() & row.below(&tile.rows.end);
        let row_end = self.path.entries_before(row.clone() + 1) - tile.entries.start.clone();
        block.push(when(is_row.clone(), vec![Stmt::Set(step.clone(), row_end)]));
        let note = out.named(block, offset(self.notes, number.clone() * GROUP + step.clone() / NOTED));
        let bit = out
            .named(block, Value::apply(Op::Shl, Type::Usize, vec![1.into(), (step.clone() % NOTED).cast(Type::U32)]));
        let earlier = out.named(block, note.clone() & (bit.clone() - 1));
        let slot = out.named(block, offset(self.counts, number) + note.clone() / (1 << NOTED) + ones(&earlier));

        let body = where_kept(self.nest.entries.body.clone(), &write(&slot));
        let entry = self.path.at_entry(out, &tile, &(tile.entries.start.clone() + place), body, &[]);
        block.push(when(is_step & Value::from(0).below(&(note & bit)), entry));
        let start = when(row.compare(Op::Eq, &0.into()), vec![store(positions, 0.into(), 0.into())]);
        block.push(when(is_row, vec![start, store(positions, row + 1, slot)]));
        phase
    }
}

/// How many of a byte's bits are set. The product sets them four apart, and the second adds them up.
fn ones(byte: &Value) -> Value {
    let word = |bits: i128| Value::int(bits, Type::U32);
    let spread = (byte.cast(Type::U32) * word(0x0804_0201) / word(8)) & word(0x1111_1111);
    (spread * word(0x1111_1111) / word(1 << 28)).as_count()
}

/// The body for a step that is known to insert, and so to take the branches that lead there and to pass its checks.
fn where_kept(body: Block, write: &Block) -> Block {
    let mut block = Block::new();
    for stmt in body {
        match stmt {
            Stmt::Do(Effect::Insert { .. }) => block.extend(write.iter().cloned()),
            Stmt::If(_, then, _) if !insertions(&then).is_empty() => block.extend(where_kept(then, write)),
            Stmt::If(_, _, otherwise) if !insertions(&otherwise).is_empty() => {
                block.extend(where_kept(otherwise, write))
            }
            other => block.push(other),
        }
    }
    each_stmt(&mut block, &mut |stmt| {
        if let Stmt::Do(Effect::Check { .. }) = stmt {
            *stmt = when(false.into(), Block::new());
        }
    });
    block
}
