//! Builds a tensor from a list of its entries: sorts the list if it is out of order, and then writes each level's
//! arrays, outermost level first.

use super::lists::{Built, List, Tier};
use super::spaces::Flattener;
use super::{Builder, Step, index_parts, offset, product, store, when};
use crate::expr::{Op, Type};
use crate::format::LevelKind;
use crate::ids::TensorId;
use crate::kernel::Role;
use crate::loops::{Array, Part, Value, bisect};

/// Where each entry lies in the levels that have been built.
struct Slots {
    count: Value,
    /// How many slots of the last sparse level start before each entry. `None` above the first.
    ranks: Option<Ranks>,
    /// The key and the size of each dense level since.
    dense: Vec<(Array, Value)>,
}

#[derive(Clone, Copy)]
enum Ranks {
    /// Each entry has a slot to itself.
    Identity,
    Scanned(Array),
}

impl Ranks {
    fn before(self, entry: Value) -> Value {
        if let Self::Scanned(array) = self { offset(array, entry) } else { entry }
    }
}

impl Slots {
    fn of(&self, entry: &Value) -> Value {
        let above = self.ranks.map_or(0.into(), |ranks| ranks.before(entry.clone() + 1) - 1);
        self.dense.iter().fold(above, |slot, (key, size)| slot * size.clone() + offset(*key, entry.clone()))
    }
}

impl Flattener<'_> {
    /// Builds `tensor` from its list.
    pub fn drain(&mut self, tensor: TensorId) {
        let list = self.lists.remove(&tensor).expect("it has been allocated");
        let format = &self.kernel.tensors[tensor].format;
        let repacking = format.is_repacked().then(|| {
            let arrays = index_parts(format.rank()).chain([Part::Values]).map(|part| Array { tensor, part });
            Step::Repack(tensor, arrays.collect(), self.out.on_host(list.fill.clone()))
        });
        match list.built {
            Built::No => self.assemble(tensor, list),
            Built::Perhaps => {
                let is_built = list.is_built.clone();
                let assembly = self.steps(|flattener| flattener.assemble(tensor, list));
                self.out.steps.push(Step::If(!is_built, assembly, Vec::new()));
            }
            Built::Surely => {}
        }
        self.out.steps.extend(repacking);
    }

    /// A dense level only multiplies the count of slots. A sparse one gets a coordinate for each run of entries with equal
    /// keys, and positions for the slots above it. The values are moved last, unless the list already wrote them in place.
    fn assemble(&mut self, tensor: TensorId, list: List) {
        let assembled = &self.kernel.tensors[tensor];
        let out = &mut self.out;
        let entries = list.count.clone();
        if list.unsorted > 0 {
            out.sort(&list, &entries, assembled.element);
        }
        let mut slots = Slots { count: 1.into(), ranks: None, dense: Vec::new() };
        let mut next = 0;
        for tiers in list.tiers.chunk_by(|_, later| later.kind.properties().is_branchless) {
            let keys = &list.columns[next..][..tiers.len()];
            next += tiers.len();
            if tiers[0].kind.properties().is_full {
                let size = out.on_host(tiers[0].size.clone());
                slots.count = out.on_host(product(slots.count, size.clone()));
                slots.dense.push((keys[0], size));
                continue;
            }
            let (ranks, count) = match keys[0].tensor == tensor {
                true => (Ranks::Identity, entries.clone()),
                false => out.coordinates(tensor, tiers, keys, &slots, &entries),
            };
            out.steps.extend((assembled.role == Role::Result).then(|| Step::Fits(tensor, count.clone())));
            let positions = Array { tensor, part: Part::Positions(tiers[0].level) };
            out.positions(positions, tiers[0].kind, &slots, &entries, ranks);
            slots = Slots { count, ranks: Some(ranks), dense: Vec::new() };
        }
        let listed = list.columns[next];
        let values = Array { tensor, part: Part::Values };
        if listed == values {
            return;
        }
        out.steps.push(Step::Reserve(values, slots.count.clone()));
        if let Some(terms) = list.terms {
            return out.positions(
                Array { tensor: terms, part: Part::Positions(0) },
                LevelKind::Compressed,
                &slots,
                &entries,
                Ranks::Identity,
            );
        }
        let fill = out.on_host(list.fill);
        out.run("fills the slots of a tensor", slots.count.clone(), |_, slot| vec![store(values, slot.clone(), fill)]);
        out.run("moves values to their slots", entries, |_, entry| {
            vec![store(values, slots.of(entry), Value::load(listed, assembled.element, entry.clone(), true.into()))]
        });
    }
}

impl Builder {
    fn sort(&mut self, list: &List, entries: &Value, element: Type) {
        let order = self.array(Type::Usize);
        let keys = list.written.iter().zip(&list.tiers).take(list.unsorted);
        self.steps.push(Step::Sort { keys: keys.map(|(&key, tier)| (key, tier.size.clone())).collect(), order });
        self.steps.extend(list.columns.iter().map(|&array| Step::Reserve(array, entries.clone())));
        self.run("puts a list in order", entries.clone(), |_, entry| {
            let source = offset(order, entry.clone()) & u32::MAX as usize;
            let types = list.tiers.iter().map(|_| Type::Usize).chain([element]);
            let moved =
                list.written.iter().zip(types).map(|(&from, ty)| Value::load(from, ty, source.clone(), true.into()));
            list.columns.iter().zip(moved).map(|(&to, item)| store(to, entry.clone(), item)).collect()
        });
    }

    /// Writes a sparse level's coordinates: the keys of the first entry of each run that shares a slot. Gives the
    /// entries' ranks, and the count of slots.
    fn coordinates(
        &mut self,
        tensor: TensorId,
        tiers: &[Tier],
        keys: &[Array],
        above: &Slots,
        entries: &Value,
    ) -> (Ranks, Value) {
        let heads = self.reserved(Type::Usize, entries.clone() + 1);
        self.run("finds where coordinates change", entries.clone(), |_, entry| {
            let before = entry.clone().max(1.into()) - 1;
            let pairs = keys.iter().map(|&key| [entry, &before].map(|at| offset(key, at.clone())));
            let pairs = pairs.chain([[above.of(entry), above.of(&before)]]);
            let is_head =
                pairs.fold(entry.compare(Op::Eq, &before), |any, [key, previous]| any | key.compare(Op::Ne, &previous));
            vec![store(heads, entry.clone(), is_head.as_count())]
        });
        let count = self.scan(heads, entries.clone());
        let levels = Vec::from_iter(tiers.iter().map(|tier| Array { tensor, part: Part::Coordinates(tier.level) }));
        self.steps.extend(levels.iter().map(|&array| Step::Reserve(array, count.clone())));
        self.run("writes coordinates", entries.clone(), |_, entry| {
            let [slot, next] = [0, 1].map(|side| offset(heads, entry.clone() + side));
            let stores = levels.iter().zip(keys).map(|(&to, &key)| store(to, slot.clone(), offset(key, entry.clone())));
            vec![when(slot.below(&next), stores.collect())]
        });
        (Ranks::Scanned(heads), count)
    }

    /// Each position is found by a search, so that a long stretch of empty segments is shared out too.
    fn positions(&mut self, array: Array, kind: LevelKind, above: &Slots, entries: &Value, ranks: Ranks) {
        // No device has room for this many, and the cap keeps the count from wrapping.
        let segments = above.count.clone().min(Value::past() / 4);
        let count = self.on_host(kind.boundary_count(segments));
        self.steps.push(Step::Reserve(array, count.clone()));
        self.run("writes positions", count, |builder, at| {
            let parent = kind.segments_before(at.clone());
            let is_reached = |entry: &Value| parent.compare(Op::Le, &above.of(entry));
            let search = bisect(&mut builder.vars, "", 0.into()..entries.clone(), is_reached);
            [search.block, vec![store(array, at.clone(), ranks.before(search.found))]].concat()
        });
    }
}
