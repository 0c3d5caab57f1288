//! Recognises a loop over rows with a loop inside whose steps the rows' positions count.

use crate::expr::{Op, Type};
use crate::format::LevelKind;
use crate::ids::VarId;
use crate::loops::{Array, Block, Effect, GridLoop, Part, Stmt, Value, ValueKind, each_stmt};
use crate::spirv::schedule::spaces::{Flattener, has, is_wide};
use crate::spirv::schedule::{assigned, declared, id, mentions, offset, when};
use std::collections::HashMap;
use std::ops::Range;

/// The most nodes of a bound that is looked into.
const LARGEST_BOUND: usize = 100;

#[derive(Clone)]
pub struct Nest {
    pub row: VarId,
    pub rows: Value,
    /// A dense loop between that over the rows and that over their entries.
    pub dense: Option<DenseLoop>,
    /// What a row computes before its entries. It has no effect, so it may run any number of times.
    pub head: Block,
    /// The rest of that, for a row that has entries.
    pub before_entries: Block,
    pub entries: GridLoop,
    pub tail: Block,
    /// A row has as many steps as these positions give it between them.
    pub positions: Vec<Array>,
    /// Whether the variable of `entries` is a position in the only one of those.
    pub is_over_positions: bool,
}

#[derive(Clone)]
pub struct DenseLoop {
    pub var: VarId,
    pub width: Value,
}

/// A block that has one statement with loops, cut at that.
pub struct Cut {
    pub before: Block,
    pub wide: Stmt,
    pub after: Block,
}

impl Cut {
    /// What comes before may only compute.
    pub fn of(block: &Block) -> Option<Self> {
        let mut before = block.clone();
        let place = before.iter_mut().position(|stmt| is_wide(std::slice::from_mut(stmt)))?;
        let after = before.split_off(place + 1);
        let wide = before.pop()?;
        (!has(&mut before, |stmt| matches!(stmt, Stmt::Do(_)))).then_some(Self { before, wide, after })
    }
}

impl Nest {
    pub fn of(flattener: &Flattener<'_>, outer: &GridLoop) -> Option<Self> {
        let is_whole = |grid: &GridLoop| grid.partials.is_empty() && grid.range.start == 0.into();
        let is_dense = |grid: &GridLoop| is_whole(grid) && flattener.is_uniform(&grid.range.end);
        let Cut { before: mut head, mut wide, after: mut tail } = Cut::of(&outer.body).filter(|_| is_dense(outer))?;
        let mut dense = None;
        if let Stmt::Grid(grid) = &wide
            && is_dense(grid)
            && tail.is_empty()
        {
            dense = Some(DenseLoop { var: grid.var, width: grid.range.end.clone() });
            let cut = Cut::of(&grid.body)?;
            head.extend(cut.before);
            (wide, tail) = (cut.wide, cut.after);
        }
        let Stmt::If(has_entries, inside, otherwise) = wide else { return None };
        let Cut { before: before_entries, wide: Stmt::Grid(entries), after } = Cut::of(&inside)? else { return None };
        if !after.is_empty() {
            tail.insert(0, when(has_entries.clone(), [before_entries.clone(), after].concat()));
        }

        let row = Value::var(outer.var, Type::Usize);
        let known = Definitions::of(&[head.clone(), before_entries.clone()].concat());
        let range = known.expanded(&entries.range.start)..known.expanded(&entries.range.end);
        let positions = counted_by(&range, &row)?;
        let segment = |&array: &Array| offset(array, row.clone())..offset(array, row.clone() + 1);
        let any_has_entries = positions.iter().map(segment).map(|it| it.start.below(&it.end)).reduce(|x, y| x | y)?;
        let is_compressed = |array: &Array| {
            let format = &flattener.kernel.tensors[array.tensor].format;
            format.levels.iter().map(|level| level.kind).eq([LevelKind::Dense, LevelKind::Compressed])
                && format.blocks.is_empty()
        };
        let suits = otherwise.is_empty()
            && !is_wide(&mut tail)
            && entries.partials.iter().all(|partial| declared(&mut head).contains(&id(&partial.total)))
            && known.expanded(&has_entries) == any_has_entries
            && positions.iter().all(is_compressed);
        suits.then(|| Self {
            row: outer.var,
            rows: outer.range.end.clone(),
            dense,
            head,
            before_entries,
            is_over_positions: positions.len() == 1 && range == segment(&positions[0]),
            entries: *entries,
            tail,
            positions,
        })
    }

    /// All that the kernel itself says.
    pub fn own_code(&self) -> Block {
        [&self.head[..], &self.before_entries, &self.entries.body, &self.entries.merge, &self.tail].concat()
    }

    /// Tells the host what its checks mean. That comes once, before the code is copied.
    pub fn describe_failures(&mut self, flattener: &mut Flattener<'_>) {
        self.entries.body.iter_mut().chain(&mut self.tail).for_each(|stmt| flattener.describe_failures(stmt));
    }

    /// Whether a block of an entry has to know that entry's row.
    pub fn needs_row(&self, block: &Block) -> bool {
        let of_row =
            [declared(&mut [self.head.clone(), self.before_entries.clone()].concat()), vec![self.row]].concat();
        !self.is_over_positions || mentions(&mut block.clone()).iter().any(|var| of_row.contains(var))
    }
}

/// The values of the variables that a block declares outside its branches, and never changes.
pub struct Definitions(HashMap<VarId, Value>);

impl Definitions {
    pub fn of(block: &Block) -> Self {
        let changing = assigned(&mut block.clone());
        let mut known = Self(HashMap::new());
        for stmt in block {
            if let Stmt::Let(var, value) = stmt
                && !changing.contains(var)
                && !value.any(&|part| part.variable().is_some_and(|var| changing.contains(&var)))
                && let value = known.expanded(value)
                && value.size() <= LARGEST_BOUND
            {
                known.0.insert(*var, value);
            }
        }
        known
    }

    pub fn expanded(&self, value: &Value) -> Value {
        let mut value = value.clone();
        value.each(&mut |part| {
            if let Some(known) = part.variable().and_then(|var| self.0.get(&var)) {
                part.clone_from(known);
            }
        });
        value
    }
}

/// The positions whose segments for this row are, together, as long as the range.
fn counted_by(range: &Range<Value>, row: &Value) -> Option<Vec<Array>> {
    fn lengths(sum: &Value, row: &Value) -> Option<Vec<Array>> {
        match (sum.kind, &sum.operands[..]) {
            (ValueKind::Apply(Op::Add), [left, right]) => Some([lengths(left, row)?, lengths(right, row)?].concat()),
            (ValueKind::Apply(Op::Sub), [end, start @ Value { kind: ValueKind::Load(array), .. }]) => {
                let is_length = *start == offset(*array, row.clone()) && *end == offset(*array, row.clone() + 1);
                (is_length && array.part == Part::Positions(1)).then(|| vec![*array])
            }
            _ => None,
        }
    }
    lengths(&(range.end.clone() - range.start.clone()), row)
}

/// The insertions of a block, at any depth.
pub fn insertions(block: &Block) -> Vec<Effect> {
    let mut found = Vec::new();
    each_stmt(&mut block.clone(), &mut |stmt| {
        if let Stmt::Do(insertion @ Effect::Insert { .. }) = stmt {
            found.push(insertion.clone());
        }
    });
    found
}
