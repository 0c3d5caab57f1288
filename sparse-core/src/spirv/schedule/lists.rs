//! Collects a tensor's entries in a list, side by side and in the order of the items that insert them.
//!
//! If only some items insert, this is a stream compaction: one phase counts, a scan turns the counts into offsets, and
//! a second phase fills the list.

use super::spaces::Flattener;
use super::tiles::nest::{Nest, insertions};
use super::{GROUP, Phase, Step, offset, pieces, store, when};
use crate::expr::Type;
use crate::format::LevelKind;
use crate::ids::TensorId;
use crate::loops::{Array, Effect, Part, Stmt, Value};

/// One key of a list: a level, a block, or the item that a temporary is filled for.
pub(super) struct Tier {
    pub kind: LevelKind,
    pub size: Value,
    pub level: usize,
    key: Key,
}

enum Key {
    Context(Value),
    /// Of a dimension's coordinate, and the size of its blocks.
    Quotient(usize, usize),
    Remainder(usize, usize),
}

pub(super) struct List {
    pub tiers: Vec<Tier>,
    pub fill: Value,
    pub terms: Option<TensorId>,
    /// Where the keys and then the values lie once they are in order.
    pub columns: Vec<Array>,
    /// Where they are first written, and how many of those they have to be sorted by.
    pub written: Vec<Array>,
    pub unsorted: usize,
    /// A variable of the host's.
    pub count: Value,
    pub built: Built,
    /// The host's variable for that.
    pub is_built: Value,
    /// The host's branches that are around its allocation.
    branches: usize,
}

/// Whether a schedule has written the tensor's own arrays, in place of the list.
#[derive(Clone, Copy)]
pub(super) enum Built {
    No,
    Perhaps,
    Surely,
}

pub(super) struct Listed {
    pub tensor: TensorId,
    pub coordinate: Value,
    pub value: Value,
}

impl Flattener<'_> {
    /// Chooses the arrays of a list: a column for each key, and one for the values. The entries may be out of order in
    /// their first `unsorted` levels.
    pub fn open_list(
        &mut self,
        tensor: TensorId,
        shape: &[Value],
        fill: Value,
        unsorted: usize,
        terms: Option<TensorId>,
    ) {
        let listed = &self.kernel.tensors[tensor];
        let mut tiers = Vec::new();
        let dense = |size: Value, key: Key| Tier { kind: LevelKind::Dense, size, level: 0, key };
        tiers.extend(self.open.last().map(|space| dense(space.count.clone(), Key::Context(space.item.clone()))));
        let format = &listed.format;
        let contexts = tiers.len();
        for (level, level_format) in format.levels.iter().enumerate() {
            let size = shape[level_format.dimension].clone();
            let block = format.block(level);
            tiers.push(Tier {
                kind: if format.is_repacked() && level_format.is_iterated() {
                    LevelKind::Compressed
                } else {
                    level_format.kind
                },
                size: pieces(size, block),
                level,
                key: Key::Quotient(level_format.dimension, block),
            });
            tiers.extend(format.blocks_after(level).into_iter().map(|block| {
                dense(block.size.into(), Key::Remainder(format.levels[block.level].dimension, block.size))
            }));
        }
        let unsorted = match unsorted {
            _ if !format.blocks.is_empty() => tiers.len(),
            0 => 0,
            levels => contexts + levels,
        };

        // If each entry has a slot of the last level to itself, its columns are that level's arrays.
        let last = tiers.iter().rposition(|tier| !tier.kind.properties().is_branchless);
        let kept = last.filter(|&last| terms.is_none() && !tiers[last].kind.properties().is_full);
        let mut columns = Vec::from_iter(tiers.iter().enumerate().map(|(number, tier)| match kept {
            Some(first) if number >= first => Array { tensor, part: Part::Coordinates(tier.level) },
            _ => self.out.array(Type::Usize),
        }));
        let holder = terms.or(kept.map(|_| tensor));
        columns
            .push(holder.map_or_else(|| self.out.array(listed.element), |tensor| Array { tensor, part: Part::Values }));
        let types = tiers.iter().map(|_| Type::Usize).chain([listed.element]);
        let written = if unsorted == 0 { columns.clone() } else { types.map(|ty| self.out.array(ty)).collect() };
        // It stays empty if the host does not reach the loops that fill it.
        self.out.steps.extend(written.iter().map(|&array| Step::Reserve(array, 0.into())));
        let count = self.out.on_host(0.into());
        let is_built = self.out.on_host(false.into());
        let branches = self.branches;
        let list = List { tiers, fill, terms, columns, written, unsorted, count, built: Built::No, is_built, branches };
        self.lists.insert(tensor, list);
    }

    /// If the steps of a nest list all of a compressed matrix in order, and each row of theirs is one of its own, gives that
    /// with the coordinate and the value of an entry.
    pub fn listed_by_rows(&self, nest: &Nest) -> Option<Listed> {
        let [Effect::Insert { tensor, ref at, ref value }] = insertions(&nest.entries.body)[..] else { return None };
        let list = self.lists.get(&tensor)?;
        let format = &self.kernel.tensors[tensor].format;
        let [rows, columns] = &format.levels[..] else { return None };
        let suits = (rows.kind, columns.kind) == (LevelKind::Dense, LevelKind::Compressed)
            && list.tiers.len() == 2
            && (list.unsorted, list.terms) == (0, None)
            && list.tiers[0].size == nest.rows
            && at[rows.dimension] == Value::var(nest.row, Type::Usize)
            && self.inserted.iter().filter(|&&other| other == tensor).count() == 1;
        suits.then(|| Listed { tensor, coordinate: at[columns.dimension].clone(), value: value.clone() })
    }

    /// Notes that the steps so far have written the tensor's own arrays.
    pub fn built(&mut self, tensor: TensorId) {
        let list = self.lists.get_mut(&tensor).expect("it has been allocated");
        list.built = if list.branches == self.branches { Built::Surely } else { Built::Perhaps };
        self.out.steps.push(Step::Host(Stmt::Set(list.is_built.clone(), true.into())));
    }

    /// Nothing follows an insertion, so it ends its space's phase.
    pub fn insert(&mut self, tensor: TensorId, at: Vec<Value>, value: Value, mask: &Value) {
        let at = Vec::from_iter(at.into_iter().map(|coordinate| self.name(coordinate, mask)));
        let value = self.name(value, mask);
        let mut phase = self.cut();
        let (count, slot) = match mask.known() {
            Some(_) => (phase.count.clone(), Value::var(phase.item, Type::Usize)),
            None => self.compact(&mut phase, mask),
        };
        let list = &self.lists[&tensor];
        let keys = list.tiers.iter().map(|tier| match tier.key {
            Key::Context(ref item) => item.clone(),
            Key::Quotient(dimension, block) => at[dimension].clone() / block,
            Key::Remainder(dimension, block) => at[dimension].clone() % block,
        });
        let stores =
            list.written.iter().zip(keys.chain([value])).map(|(&array, item)| store(array, slot.clone(), item));
        match mask.known() {
            Some(_) => phase.work.extend(stores),
            // The two phases could disagree only if the device cut a loop short.
            None => phase.then(when(mask.clone() & slot.below(&count), stores.collect())),
        }
        self.out.steps.extend(list.written.iter().map(|&array| Step::Reserve(array, count.clone())));
        self.out.steps.push(Step::Run(phase));
        self.out.steps.extend(mask.known().is_none().then_some(Step::Check));
        self.out.steps.push(Step::Host(Stmt::Set(list.count.clone(), count)));
    }

    /// Runs a copy of the phase that only counts. Gives the total, and the slot of each item that is kept.
    fn compact(&mut self, phase: &mut Phase, mask: &Value) -> (Value, Value) {
        let groups = self.out.on_host(pieces(phase.count.clone(), GROUP));
        let counts = self.out.reserved(Type::Usize, groups.clone() + 1);
        let rank = self.out.sum_group(phase, &[mask.cast(Type::U32)]).remove(0).as_count();
        let mut counting = Phase { is_count_pass: true, ..phase.clone() };
        counting.then(when(phase.is_last_of_group(), vec![store(counts, phase.group(), rank.clone())]));
        self.out.steps.push(Step::Run(counting));
        (self.out.scan(counts, groups), offset(counts, phase.group()) + rank - 1)
    }
}
