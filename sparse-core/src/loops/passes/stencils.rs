//! Runs the rows of a compressed matrix abreast, once its pattern is known to be [a stencil](sparse_levels::is_stencil).
//!
//! Each row has one lane. Only the first row of a run loads its coordinates, and the lanes read neighbours in a dense operand.
//! The terms are grouped exactly as [`lanes`] groups those of a row alone, so the bits of a result do not depend on whether
//! the pattern has been examined yet.

use super::lanes::{self, Addition};
use super::{Vars, abreast, declared, jams, new_var, renamed, tiles};
use crate::expr::{Op, Type};
use crate::format::{Container, LevelKind};
use crate::ids::VarId;
use crate::kernel::{Kernel, Role};
use crate::loops::{Array, Block, Effect, Part, Query, Shape, Stmt, Value, ValueKind, each_value};
use crate::tuning::{AHEAD_IN_LANES, LARGEST_STENCIL_STEP, SPARSE_LANES};
use sparse_levels::{LONGEST_STENCIL, STENCIL_ROWS};
use std::ops::Range;

pub fn find(kernel: &Kernel, block: &mut Block, vars: &mut Vars) {
    for mut stmt in std::mem::take(block) {
        match &mut stmt {
            Stmt::Region(region) => in_region(kernel, &mut region.body, block, vars),
            other => other.blocks_mut().into_iter().for_each(|inner| find(kernel, inner, vars)),
        }
        block.push(stmt);
    }
}

/// The question about a pattern goes `before` the region, so that it is asked once.
fn in_region(kernel: &Kernel, body: &mut Block, before: &mut Block, vars: &mut Vars) {
    for mut stmt in std::mem::take(body) {
        match &mut stmt {
            Stmt::While(_, blocks_of_rows) => in_region(kernel, blocks_of_rows, before, vars),
            Stmt::For { var, range, body: step, shape: Shape::Plain } => {
                let loops = Row::of(kernel, *var, step).and_then(|row| row.loops(range, before, vars));
                if let Some(loops) = loops {
                    body.extend(loops);
                    continue;
                }
            }
            _ => {}
        }
        body.push(stmt);
    }
}

/// A step that has one loop, which sums along a row of a matrix.
struct Row<'a> {
    var: VarId,
    whole: &'a Block,
    head: &'a [Stmt],
    tail: &'a [Stmt],
    positions: Array,
    coordinates: Array,
    /// The variable of the sum's loop, and the arrays that it steps through.
    at: VarId,
    streams: Vec<Array>,
    addition: Addition<'a>,
}

/// The run that a group of rows lies in.
struct Run {
    first_row: Value,
    start: Value,
    length: Value,
}

impl<'a> Row<'a> {
    fn of(kernel: &Kernel, var: VarId, whole: &'a Block) -> Option<Self> {
        let (head, [sum, tail @ ..]) = whole.split_at(whole.iter().position(|stmt| !matches!(stmt, Stmt::Let(..)))?)
        else {
            return None;
        };
        let Stmt::For { var: at, range, body, shape: Shape::Sum { running, streams, .. } } = sum else { return None };
        let coordinates = *streams.first().filter(|array| array.part == Part::Coordinates(1))?;
        let positions = Array { part: Part::Positions(1), ..coordinates };
        let matrix = &kernel.tensors[coordinates.tensor];
        let is_plain_matrix =
            matrix.format.levels.iter().map(|it| it.kind).eq([LevelKind::Dense, LevelKind::Compressed])
                && matrix.format.blocks.is_empty()
                && matrix.format.container != Container::View
                && matches!(matrix.role, Role::Operand(_));

        let defines = |variable: Option<VarId>, test: &dyn Fn(&Value) -> bool| {
            head.iter().any(|stmt| matches!(stmt, Stmt::Let(var, value) if Some(*var) == variable && test(value)))
        };
        let row = Value::var(var, Type::Usize);
        let is_over_the_row = defines(range.start.variable(), &|it| *it == Value::index(positions, row.clone()))
            && defines(range.end.variable(), &|it| *it == Value::index(positions, row.clone() + 1));
        let mut size = 0;
        each_value(&mut body.clone(), &mut |_| size += 1);
        let gains = super::loads(body, coordinates) && size <= LARGEST_STENCIL_STEP;
        let addition = Addition::of(body, *running)?;
        let streams = lanes::loaded(&streams[1..], body);
        (is_plain_matrix && is_over_the_row && gains && defines(Some(*running), &|_| true)).then_some(Self {
            var,
            whole,
            head,
            tail,
            positions,
            coordinates,
            at: *at,
            streams,
            addition,
        })
    }

    fn position(&self, row: Value) -> Value {
        Value::index(self.positions, row)
    }

    fn loops(&self, rows: &Range<Value>, before: &mut Block, vars: &mut Vars) -> Option<Block> {
        let [(base_var, base), (next_var, next), (first_var, first_row), (start_var, start), (length_var, length)] =
            ["base", "next", "first_row", "start", "length"].map(|name| new_var(vars, name, Type::Usize));
        let run = Run { first_row, start, length };
        let head = [self.head, &self.sum(&run, &base, vars)].concat();
        if !abreast::is_separable(&head, &self.tail.to_vec()) {
            return None;
        }
        let mut group = tiles::one_tile(self.var, &base, STENCIL_ROWS, &head, &self.tail.to_vec(), vars)?;
        group.push(Stmt::Set(base.clone(), base.clone() + STENCIL_ROWS));

        let (goes_on_var, goes_on) = new_var(vars, "goes_on", Type::Bool);
        let look = Stmt::If(
            (base.clone() + STENCIL_ROWS).compare(Op::Le, &rows.end),
            vec![Stmt::Set(goes_on.clone(), self.has_group(&run, &base))],
            vec![Stmt::Set(goes_on.clone(), false.into())],
        );
        // A row that ends before the first whole step is not summed in lanes.
        let suits = Value::from(SPARSE_LANES).compare(Op::Le, &run.start)
            & (run.length.clone() - 1).below(&LONGEST_STENCIL.into());
        group.push(look.clone());
        group.push(self.ask_for_next_run(&run, &base));
        let in_run = vec![
            Stmt::Let(first_var, base.clone()),
            Stmt::Let(start_var, self.position(base.clone())),
            Stmt::Let(length_var, self.position(base.clone() + 1) - run.start.clone()),
            Stmt::Let(goes_on_var, false.into()),
            Stmt::If(suits, vec![look, Stmt::While(goes_on, group)], Vec::new()),
            Stmt::Set(next.clone(), (base.clone() + 1).min(rows.end.clone())),
        ];

        let (known_var, is_stencil) = new_var(vars, "is_stencil", Type::Bool);
        let asked = Value::new(ValueKind::Ask(Query::IsStencil(self.coordinates.tensor)), Type::Bool, Vec::new());
        before.push(Stmt::Let(known_var, asked & !lanes::are_short(self.coordinates)));
        let each = vec![
            Stmt::Let(next_var, rows.end.clone()),
            Stmt::If(Value::tuned() & is_stencil, in_run, Vec::new()),
            Stmt::counted(self.var, base.clone()..next.clone(), self.whole.clone()),
            Stmt::Set(base.clone(), next),
        ];
        Some(vec![Stmt::Let(base_var, rows.start.clone()), Stmt::While(base.below(&rows.end), each)])
    }

    /// The rows after a run need their coordinates, which nothing has read ahead. So those are asked for once its end is near.
    fn ask_for_next_run(&self, run: &Run, base: &Value) -> Stmt {
        let last = Value::ask(Query::Count(self.positions)) - 1;
        let soon = (base.clone() + 2 * STENCIL_ROWS).min(last);
        let ask = |rows: usize| {
            let count = run.length.clone() * (STENCIL_ROWS / 2);
            Stmt::Do(Effect::Prefetch { array: self.coordinates, at: run.start_of(base.clone() + rows), count })
        };
        let asks = (STENCIL_ROWS..2 * STENCIL_ROWS).step_by(STENCIL_ROWS / 2).map(ask).collect();
        Stmt::If(self.position(soon.clone()).compare(Op::Ne, &run.start_of(soon)), asks, Vec::new())
    }

    /// Whether the rows from `base` on are still in the run.
    fn has_group(&self, run: &Run, base: &Value) -> Value {
        let ends = (1..=STENCIL_ROWS).map(|rows| base.clone() + rows);
        Value::all(ends.map(|row| self.position(row.clone()).compare(Op::Eq, &run.start_of(row))))
    }

    /// The sum along a row of the run, with a variable for each of the lanes that it would have had.
    fn sum(&self, run: &Run, base: &Value, vars: &mut Vars) -> Block {
        let total = self.addition.total;
        let zero = Value::zero(total.ty);
        let (step_var, step) = new_var(vars, "step", Type::Usize);
        let partials = [(); SPARSE_LANES].map(|()| new_var(vars, "partial", total.ty));
        let mut block = vec![Stmt::Let(step_var, 0.into())];
        // Rows that are read side by side look like no stream to the processor, so each step asks for its share of later ones.
        let ahead = run.start_of(base.clone()) + step.clone() * STENCIL_ROWS + AHEAD_IN_LANES;
        let ask =
            |&array: &Array| Effect::Prefetch { array, at: ahead.clone(), count: (SPARSE_LANES * STENCIL_ROWS).into() };
        let mut whole = Block::from_iter(self.streams.iter().map(ask).map(Stmt::Do));
        let mut last = whole.clone();
        for (lane, (var, partial)) in partials.iter().enumerate() {
            block.push(Stmt::Let(*var, if lane == 0 { total.clone() } else { zero.clone() }));
            whole.extend(self.term(run, step.clone() + lane, partial, Rounding::Once, vars));
            let is_new = (step.clone() + SPARSE_LANES).compare(Op::Le, &(run.length.clone() + lane));
            let term = self.term(run, run.length.clone() - (SPARSE_LANES - lane), partial, Rounding::Twice, vars);
            last.push(Stmt::If(is_new, term, vec![Stmt::Set(partial.clone(), partial.clone() + zero.clone())]));
        }
        whole.push(Stmt::Set(step.clone(), step.clone() + SPARSE_LANES));
        block.push(Stmt::While((step + SPARSE_LANES).below(&run.length), whole));
        block.extend(last);
        let [first, second, third, fourth] = partials.map(|(_, partial)| partial);
        block.push(Stmt::Set(total.clone(), (first + third) + (second + fourth)));
        block
    }

    /// Adds the term that is so far along the row.
    fn term(&self, run: &Run, along: Value, partial: &Value, rounding: Rounding, vars: &mut Vars) -> Block {
        let Addition { before, term, found, .. } = self.addition;
        let row = Value::var(self.var, Type::Usize);
        let mut block = [&[Stmt::Let(self.at, run.start_of(row.clone()) + along.clone())], before].concat();
        let term = match rounding {
            Rounding::Once => term.clone(),
            Rounding::Twice => {
                let (var, named) = new_var(vars, "term", term.ty);
                block.push(Stmt::Let(var, term.clone()));
                named
            }
        };
        block.push(Stmt::Set(partial.clone(), partial.clone().accumulate(term)));
        block.extend(found.map(|(found, next)| Stmt::Set(found.clone(), next.clone())));

        let (shared_var, shared) = new_var(vars, "in_first_row", Type::Usize);
        let coordinate = Value::index(self.coordinates, Value::var(self.at, Type::Usize));
        each_value(&mut block, &mut |value| {
            if *value == coordinate {
                *value = shared.clone() + row.clone();
            }
        });
        let names = jams::copies(&declared(&mut block), 1, vars);
        let in_first_row = Value::index(self.coordinates, run.start.clone() + along) - run.first_row.clone();
        [vec![Stmt::Let(shared_var, in_first_row)], renamed(&block, &names[0])].concat()
    }
}

/// How often a product and its addition are rounded. No back end fuses a product that has a name.
#[derive(Clone, Copy)]
enum Rounding {
    Once,
    Twice,
}

impl Run {
    fn start_of(&self, row: Value) -> Value {
        self.start.clone() + (row - self.first_row.clone()) * self.length.clone()
    }
}
