//! A value for each entry of a matrix, in one dispatch.
//!
//! If an entry's value needs a dense reduction, as in a sampled product, a *team* of neighbouring invocations shares that. They
//! then read neighbouring elements of the dense operands.

use super::nest::{Cut, Definitions, Nest, insertions};
use super::path::Path;
use crate::expr::{Op, Type};
use crate::loops::{Array, Block, Effect, GridLoop, Part, Query, Stmt, Value, prune};
use crate::spirv::schedule::lists::Listed;
use crate::spirv::schedule::reducer::Reducer;
use crate::spirv::schedule::spaces::{Flattener, is_wide};
use crate::spirv::schedule::{Builder, GROUP, Meeting, Phase, Step, id, offset, store, when};

/// Eight `f32`s fill the least that a device reads from memory at a time.
const TEAM: usize = 8;
/// For totals of more bytes than this, teams are half as large, so that their parts fit in shared memory.
const SMALL_TOTALS: usize = 12;
/// A longer dense reduction is shared out further, by flattening.
const WIDEST: usize = 1 << 12;

/// The body of an entry, cut at its dense reduction.
struct Sampled {
    before: Block,
    dense: GridLoop,
    after: Block,
}

pub fn schedule(flattener: &mut Flattener<'_>, nest: &Nest, whole: &GridLoop) -> bool {
    if !nest.tail.is_empty() {
        return false;
    }
    if !is_wide(&mut nest.entries.body.clone()) {
        let mut nest = nest.clone();
        nest.describe_failures(flattener);
        each_entry(&mut flattener.out, &nest);
        return true;
    }
    let Some(mut sampled) = Sampled::of(flattener, nest) else { return false };
    let mut suits = sampled.dense.range.end.compare(Op::Le, &WIDEST.into());
    let mut sharing = Vec::new();
    let mut listed = None;
    if !insertions(&sampled.after).is_empty() {
        let Some(Listed { tensor, coordinate, value }) = flattener.listed_by_rows(nest) else { return false };
        let model = nest.positions[0];
        let entry = Value::var(nest.entries.var, Type::Usize);
        let own = offset(Array { part: Part::Coordinates(1), ..model }, entry.clone());
        let items = &flattener.out.items;
        let has_pattern = nest.is_over_positions
            && Definitions::of(&sampled.before).expanded(&coordinate) == own
            && items[&model] == items[&Array { tensor, ..model }];
        if !has_pattern {
            return false;
        }
        let Some(last @ Stmt::Do(Effect::Insert { .. })) = sampled.after.last_mut() else { return false };
        *last = store(Array::values(tensor), entry, value);
        suits = suits & Value::ask(Query::Count(model)).compare(Op::Eq, &(nest.rows.clone() + 1));
        let share = |part| Step::Share { from: Array { part, ..model }, to: Array { tensor, part } };
        sharing.extend([Part::Positions(1), Part::Coordinates(1)].map(share));
        sharing.push(Step::Reserve(Array::values(tensor), Value::entries(model.tensor)));
        listed = Some(tensor);
    }
    if is_wide(&mut sampled.after) {
        return false;
    }
    let in_teams = flattener.branch(|flattener| {
        sampled.dense.body.iter_mut().chain(&mut sampled.after).for_each(|stmt| flattener.describe_failures(stmt));
        flattener.out.steps.extend(sharing);
        sampled.in_teams(&mut flattener.out, nest);
        listed.into_iter().for_each(|tensor| flattener.built(tensor));
    });
    let flattened = flattener.branch(|flattener| flattener.grid(whole.clone(), &true.into()));
    flattener.out.steps.push(Step::If(suits, in_teams, flattened));
    true
}

fn each_entry(out: &mut Builder, nest: &Nest) {
    let path = Path::new(out, nest, GROUP.into());
    let mut phase =
        Phase::of_groups("computes each entry", &out.var(Type::Usize), path.tiles.clone(), &nest.own_code());
    let [number, place] = [phase.group(), phase.place()];
    let tile = path.tile(out, phase.block(), &number);
    let entry = tile.entries.start.clone() + place;
    phase.then(when(entry.below(&tile.entries.end), path.at_entry(out, &tile, &entry, nest.entries.body.clone(), &[])));
    out.run_alone(phase);
}

impl Sampled {
    fn of(flattener: &Flattener<'_>, nest: &Nest) -> Option<Self> {
        let Cut { before, wide: Stmt::Grid(mut dense), after } = Cut::of(&nest.entries.body)? else { return None };
        let suits = !dense.partials.is_empty()
            && dense.range.start == 0.into()
            && flattener.is_uniform(&dense.range.end)
            && flattener.tile_reducer(&mut dense).is_some();
        suits.then_some(Self { before, dense: *dense, after })
    }

    fn in_teams(&self, out: &mut Builder, nest: &Nest) {
        let reducer = Reducer::of(&self.dense);
        let team = if reducer.size() <= SMALL_TOTALS { TEAM } else { TEAM / 2 };
        let path = Path::new(out, nest, GROUP.into());
        let own =
            [&nest.head[..], &nest.before_entries, &self.before, &self.dense.body, &self.dense.merge, &self.after];
        let mut phase = Phase::of_groups(
            "reduces for each entry, in teams",
            &out.var(Type::Usize),
            path.tiles.clone(),
            &own.concat(),
        );
        phase.steps = self.dense.range.end.clone().max(1.into());
        let [number, place] = [phase.group(), phase.place()];
        let tile = path.tile(out, phase.block(), &number);
        let entry = |step: &Value| tile.entries.start.clone() + step.clone();
        let has_entry = place.below(&tile.entry_count());

        let search = path.row_of(out, &tile, &entry(&place));
        let row = [search.found];
        let rows = out.shared(&mut phase, &row, GROUP);
        phase.then(when(has_entry.clone(), [search.block, rows.write(&place, &row)].concat()));
        phase.meet(Meeting::Barrier);
        let entering =
            |step: &Value| [rows.read(step, &row), path.entering(&row[0], &entry(step)), self.before.clone()].concat();

        let parts = out.shared(&mut phase, &reducer.totals, GROUP * team);
        let member = place.clone() % team;
        let teams = out.strided(place.clone() / team..tile.entry_count(), (GROUP / team).into(), |out, step| {
            let mut block = entering(step);
            let totals = reducer.started(out, &mut block);
            block.extend(out.strided(member.clone()..self.dense.range.end.clone(), team.into(), |_, at| {
                let take = reducer.merge(&totals, &reducer.parts);
                [&[Stmt::Let(self.dense.var, at.clone())], &self.dense.body[..], &take].concat()
            }));
            prune(&mut block, &Vec::from_iter(totals.iter().map(id)));
            [block, parts.write(&(member.clone() * GROUP + step.clone()), &totals)].concat()
        });
        phase.block().extend(teams);
        phase.meet(Meeting::Barrier);

        let mut finish = entering(&place);
        for member in 0..team {
            finish.extend(parts.read(&(place.clone() + member * GROUP), &reducer.parts));
            finish.extend(reducer.merge(&reducer.totals, &reducer.parts));
        }
        finish.extend(self.after.iter().cloned());
        prune(&mut finish, &[]);
        phase.then(when(has_entry, finish));
        out.run_alone(phase);
    }
}
