//! Carries out an effect. Its operands go in, and a changed store, a failure or the kernel's result comes out.

use super::fragment::Fragment;
use super::store::Store;
use super::{Building, Data, Exit, Fault, List, Machine, Workspace};
use crate::expr::Constant;
use crate::format::Container;
use crate::ids::TensorId;
use crate::loops::{Allocation, Effect, Finish, Part};
use std::collections::BTreeMap;

fn numbers(operands: &[Constant]) -> Vec<usize> {
    operands.iter().map(|operand| operand.int() as usize).collect()
}

impl Machine<'_> {
    pub(super) fn effect(&mut self, effect: Effect, operands: &[Constant]) -> Result<(), Exit> {
        let first = operands.first().map_or(0, |operand| operand.int() as usize);
        match effect {
            Effect::Store(_) if operands.get(2).is_some_and(|when| when.is_zero()) => {}
            Effect::Store(array) => {
                let store = self.stores.get_mut(&array.tensor).expect("it has been allocated");
                if array.part == Part::Flags {
                    store.flags[first] = true
                } else {
                    store.values[first] = Some(operands[1])
                }
            }
            Effect::Prefetch(_) => {}
            Effect::Check(_) if operands[0].is_zero() => {}
            Effect::Check(id) => return Err(Exit::Finish(Err(Fault::Failure(self.program.failures[id].variant)))),
            Effect::Allocate(tensor, allocation) => self.allocate(tensor, allocation, operands),
            Effect::Open(level) => self.building().fragment.open(level, first),
            Effect::Keep(level) => self.building().fragment.coordinates[level].push(first),
            Effect::Put => self.building().fragment.put(first, operands[1]),
            Effect::Push if operands[2].is_zero() => {}
            Effect::Push => {
                let Building { fragment, room: (level, room), .. } = self.building();
                *room = room.checked_sub(1).expect("more entries are pushed than there is room for");
                fragment.coordinates[*level].push(first);
                fragment.values.push(operands[1]);
            }
            Effect::Insert(tensor) => {
                let (value, at) = operands.split_last().expect("there is a value");
                if let Some(list) = self.lists.get_mut(&tensor) {
                    list.entries.push((numbers(at), *value));
                    return Ok(());
                }
                let slots = &mut self.workspaces.get_mut(&tensor).expect("it has been allocated").slots;
                assert!(slots.insert(numbers(at), *value).is_none(), "a place is inserted twice");
            }
            Effect::Drain(tensor) if self.lists.contains_key(&tensor) => self.sort(tensor),
            Effect::Drain(tensor) => {
                let Workspace { shape, identity, slots } =
                    self.workspaces.get_mut(&tensor).expect("it has been allocated");
                let sorted = Store::of(&self.kernel.tensors[tensor].format, shape, *identity, std::mem::take(slots));
                self.stores.insert(tensor, sorted);
            }
            Effect::Finish(finish) => return Err(Exit::Finish(Ok(self.finish(finish, operands)))),
        }
        Ok(())
    }

    fn sort(&mut self, tensor: TensorId) {
        let List { shape, fill, unsorted, terms, mut entries } = self.lists.remove(&tensor).expect("it is a list");
        let format = &self.kernel.tensors[tensor].format;
        entries.sort_by_key(|entry| format.in_level_order(&entry.0)[..unsorted].to_vec());
        assert!(entries.is_sorted_by_key(|entry| format.in_level_order(&entry.0)), "a list is out of order");
        let runs = Vec::from_iter(entries.chunk_by(|x, y| x.0 == y.0));
        let mut store = Store::of(format, &shape, fill, runs.iter().map(|run| run[0].clone()));
        if let Some(terms) = terms {
            let mut all = Store::of(&self.kernel.tensors[terms].format, &[0], fill, []);
            all.positions[0] = vec![0];
            for slot in 0..store.values.len() {
                all.values.extend(runs.get(slot).into_iter().copied().flatten().map(|entry| Some(entry.1)));
                all.positions[0].push(all.values.len());
            }
            self.stores.insert(terms, all);
            store = store.unwritten(format, &shape);
        } else {
            assert_eq!(runs.len(), entries.len(), "a place is inserted twice");
        }
        self.stores.insert(tensor, store);
    }

    fn allocate(&mut self, tensor: TensorId, allocation: Allocation, operands: &[Constant]) {
        let own = &self.kernel.tensors[tensor];
        let (shape, rest) = operands.split_at(own.format.rank());
        let (shape, start) = (numbers(shape), rest.first().copied());
        let fill = start.unwrap_or(Constant::zero(own.element));
        let blank = || Store::of(&own.format, &shape, fill, []);
        let store = match allocation {
            Allocation::Dense => blank().unwritten(&own.format, &shape),
            Allocation::Accumulators { flagged } => {
                let mut store = blank();
                store.flags = vec![false; if flagged { store.values.len() } else { 0 }];
                store
            }
            Allocation::Like(model) => self.stores[&model].clone().unwritten(&own.format, &shape),
            Allocation::Builder => {
                self.building = Some(Building {
                    fragment: Fragment::empty(&own.format.levels, &shape, fill),
                    entries: Vec::new(),
                    room: (0, 0),
                });
                return;
            }
            Allocation::List { unsorted, terms } => {
                self.lists.insert(tensor, List { shape, fill, unsorted, terms, entries: Vec::new() });
                return;
            }
            Allocation::Workspace => {
                self.workspaces.insert(tensor, Workspace { shape, identity: fill, slots: BTreeMap::new() });
                return;
            }
        };
        self.stores.insert(tensor, store);
    }

    fn finish(&mut self, finish: Finish, operands: &[Constant]) -> Data {
        let Some(output) = self.kernel.output else {
            return Data { shape: Vec::new(), entries: Vec::new(), fill: operands[0] };
        };
        let own = &self.kernel.tensors[output];
        let fill = operands
            .last()
            .copied()
            .filter(|_| own.format.container == Container::Filled)
            .unwrap_or(Constant::zero(own.element));
        let (shape, entries) = match (finish, self.building.take()) {
            (_, Some(Building { fragment, entries, .. })) => (fragment.shape, entries),
            (Finish::Like(_), _) if operands[0].is_zero() => (self.stores[&output].shape.clone(), Vec::new()),
            _ => (self.stores[&output].shape.clone(), self.stores[&output].entries()),
        };
        Data { shape, entries, fill }
    }
}
