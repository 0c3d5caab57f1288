//! The tensors of a running kernel, and the effects that change them.

use super::fragment::Fragment;
use super::store::Store;
use super::{Data, Entry, count, number};
use crate::expr::Constant;
use crate::format::Container;
use crate::ids::TensorId;
use crate::kernel::Kernel;
use crate::loops::{Allocation, Array, Effect, Finished, Part};
use std::collections::{BTreeMap, HashMap};

pub struct Memory<'a> {
    kernel: &'a Kernel,
    stores: HashMap<TensorId, Store>,
    workspaces: HashMap<TensorId, Workspace>,
    lists: HashMap<TensorId, List>,
    builders: HashMap<TensorId, Builder>,
}

struct Workspace {
    shape: Vec<usize>,
    identity: Constant,
    slots: BTreeMap<Vec<usize>, Constant>,
}

struct List {
    shape: Vec<usize>,
    fill: Constant,
    unsorted: usize,
    terms: Option<TensorId>,
    entries: Vec<Entry>,
}

/// A sparse output or temporary, while it is built.
pub struct Builder {
    /// The present chunk's part, and the coordinate that it starts at.
    pub chunk: Fragment,
    pub origin: usize,
    /// Those of the chunks before it.
    entries: Vec<Entry>,
    /// The level that is being pushed to, and how many more entries it may keep.
    level: usize,
    room: usize,
}

impl Builder {
    pub fn reserve(&mut self, level: usize, room: usize) {
        self.level = level;
        self.room = room;
    }

    pub fn push(&mut self, coordinate: usize, value: Constant) {
        self.room = self.room.checked_sub(1).expect("more entries are pushed than there is room for");
        self.chunk.coordinates[self.level].push(coordinate);
        self.chunk.values.push(value);
    }

    pub fn end_chunk(&mut self, end: usize) {
        let next = Fragment::empty(&self.chunk.levels, &self.chunk.shape, self.chunk.fill);
        let mut chunk = std::mem::replace(&mut self.chunk, next);
        let start = std::mem::replace(&mut self.origin, end);
        let top = chunk.levels[0];
        let offset = if top.is_iterated() { 0 } else { start };
        chunk.shape[top.dimension] = end - offset;
        chunk.close();
        for (mut at, value) in chunk.entries() {
            at[top.dimension] += offset;
            assert!(at[top.dimension] >= start, "a chunk appends outside its range");
            self.entries.push((at, value));
        }
    }
}

fn numbers(values: Vec<Constant>) -> Vec<usize> {
    values.into_iter().map(number).collect()
}

impl<'a> Memory<'a> {
    pub fn new(kernel: &'a Kernel, input: &dyn Fn(&str) -> Data) -> Self {
        let stores = kernel.parameters().map(|(id, tensor)| {
            let Data { shape, entries, fill } = input(&tensor.name);
            let gap = if tensor.format.container == Container::Filled { fill } else { Constant::zero(tensor.element) };
            (id, Store::of(&tensor.format, &shape, gap, entries))
        });
        Self {
            kernel,
            stores: stores.collect(),
            workspaces: HashMap::new(),
            lists: HashMap::new(),
            builders: HashMap::new(),
        }
    }

    /// The slots that an effect has to set, for which no statement runs.
    pub fn slots_written(&self, effect: &Effect<Constant>) -> usize {
        let segments = |tensor: TensorId| match &self.built(tensor).chunk {
            Fragment { levels, shape, .. } if !levels[0].is_iterated() => shape[levels[0].dimension],
            _ => 1,
        };
        match *effect {
            Effect::Allocate { ref shape, allocation: Allocation::Dense | Allocation::Accumulators { .. }, .. } => {
                shape.iter().fold(1, |slots, &size| slots.saturating_mul(number(size)))
            }
            Effect::Transpose { tensor, source } => segments(tensor).saturating_add(self.store(source).values.len()),
            Effect::Seal(tensor) => segments(tensor),
            _ => 0,
        }
    }

    pub fn store(&self, tensor: TensorId) -> &Store {
        &self.stores[&tensor]
    }

    pub fn load(&self, array: Array, at: usize) -> Constant {
        let store = self.store(array.tensor);
        match array.part {
            Part::Positions(level) => count(store.positions[level][at]),
            Part::Coordinates(level) => count(store.coordinates[level][at]),
            Part::Values => store.values[at].expect("a slot is read before it is written"),
            Part::Flags => Constant::Bool(store.flags[at]),
        }
    }

    pub fn built(&self, tensor: TensorId) -> &Builder {
        &self.builders[&tensor]
    }

    pub fn builder(&mut self, tensor: TensorId) -> &mut Builder {
        self.builders.get_mut(&tensor).expect("it has been allocated")
    }

    /// The running value at a place of a workspace.
    pub fn slot(&mut self, tensor: TensorId, at: Vec<usize>) -> &mut Constant {
        let workspace = self.workspace(tensor);
        workspace.slots.entry(at).or_insert(workspace.identity)
    }

    fn workspace(&mut self, tensor: TensorId) -> &mut Workspace {
        self.workspaces.get_mut(&tensor).expect("it has been allocated")
    }

    /// Gives the kernel's result, if the effect ends it.
    pub fn apply(&mut self, effect: Effect<Constant>) -> Option<Data> {
        match effect {
            Effect::Prefetch { .. } | Effect::Check { .. } => {}
            Effect::Store { when: Some(condition), .. } | Effect::Push { keep: condition, .. }
                if condition.is_zero() => {}
            Effect::Store { array, at, value, .. } => {
                let store = self.stores.get_mut(&array.tensor).expect("it has been allocated");
                match array.part {
                    Part::Flags => store.flags[number(at)] = !value.is_zero(),
                    _ => store.values[number(at)] = Some(value),
                }
            }
            Effect::Allocate { tensor, shape, allocation } => self.allocate(tensor, numbers(shape), allocation),
            Effect::Open { tensor, level, parent } => self.builder(tensor).chunk.open(level, number(parent)),
            Effect::Keep { tensor, level, coordinate } => {
                self.builder(tensor).chunk.coordinates[level].push(number(coordinate));
            }
            Effect::Put { tensor, position, value } => self.builder(tensor).chunk.put(number(position), value),
            Effect::Push { tensor, coordinate, value, .. } => self.builder(tensor).push(number(coordinate), value),
            Effect::Insert { tensor, at, value } => match self.lists.get_mut(&tensor) {
                Some(list) => list.entries.push((numbers(at), value)),
                None => {
                    let earlier = self.workspace(tensor).slots.insert(numbers(at), value);
                    assert!(earlier.is_none(), "a place is inserted twice");
                }
            },
            Effect::Drain(tensor) if self.lists.contains_key(&tensor) => self.sort(tensor),
            Effect::Drain(tensor) => {
                let format = &self.kernel.tensors[tensor].format;
                let Workspace { shape, identity, slots } = self.workspace(tensor);
                let sorted = Store::of(format, shape, *identity, std::mem::take(slots));
                self.stores.insert(tensor, sorted);
            }
            Effect::Transpose { tensor, source } => self.transpose(tensor, source),
            Effect::Seal(tensor) => {
                let Builder { chunk, entries, .. } = self.builders.remove(&tensor).expect("it has been allocated");
                let built = Store::of(&self.kernel.tensors[tensor].format, &chunk.shape, chunk.fill, entries);
                self.stores.insert(tensor, built);
            }
            Effect::Return(value) => return Some(Data { shape: Vec::new(), entries: Vec::new(), fill: value }),
            Effect::Finish { tensor, source, fill } => return Some(self.finish(tensor, source, fill)),
        }
        None
    }

    fn transpose(&mut self, tensor: TensorId, source: TensorId) {
        let from = self.store(source);
        let format = &self.kernel.tensors[tensor].format;
        // Reordering two dimensions as levels is its own inverse.
        let swapped = |by_dimension: &[usize]| {
            let by_level = from.format.in_level_order(by_dimension);
            format.in_level_order(&[by_level[1], by_level[0]])
        };
        assert_eq!(swapped(&from.shape), self.built(tensor).chunk.shape, "a transpose has the wrong shape");
        let mut entries = Vec::from_iter(from.entries().into_iter().map(|(at, value)| (swapped(&at), value)));
        entries.sort_by_key(|entry| format.in_level_order(&entry.0));
        let earlier = std::mem::replace(&mut self.builder(tensor).entries, entries);
        assert!(earlier.is_empty(), "a transpose goes into a builder that is not new");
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

    fn allocate(&mut self, tensor: TensorId, shape: Vec<usize>, allocation: Allocation<Constant>) {
        let format = &self.kernel.tensors[tensor].format;
        match allocation {
            Allocation::Dense => {
                let zero = Constant::zero(self.kernel.tensors[tensor].element);
                self.stores.insert(tensor, Store::of(format, &shape, zero, []).unwritten(format, &shape));
            }
            Allocation::Like(model) => {
                self.stores.insert(tensor, self.stores[&model].clone().unwritten(format, &shape));
            }
            Allocation::Accumulators { identity, is_flagged } => {
                let mut store = Store::of(format, &shape, identity, []);
                store.flags = vec![false; if is_flagged { store.values.len() } else { 0 }];
                self.stores.insert(tensor, store);
            }
            Allocation::Builder { fill, .. } => {
                let chunk = Fragment::empty(&format.levels, &shape, fill);
                self.builders.insert(tensor, Builder { chunk, origin: 0, entries: Vec::new(), level: 0, room: 0 });
            }
            Allocation::List { fill, unsorted, terms } => {
                self.lists.insert(tensor, List { shape, fill, unsorted, terms, entries: Vec::new() });
            }
            Allocation::Workspace { identity, .. } => {
                self.workspaces.insert(tensor, Workspace { shape, identity, slots: BTreeMap::new() });
            }
        }
    }

    fn finish(&mut self, tensor: TensorId, source: Finished<Constant>, fill: Option<Constant>) -> Data {
        let fill = fill.unwrap_or(Constant::zero(self.kernel.tensors[tensor].element));
        match source {
            Finished::Built => {
                let builder = self.builders.remove(&tensor).expect("it has been allocated");
                Data { shape: builder.chunk.shape, entries: builder.entries, fill }
            }
            Finished::Like { is_written, .. } if is_written.is_zero() => {
                Data { shape: self.store(tensor).shape.clone(), entries: Vec::new(), fill }
            }
            Finished::Like { .. } | Finished::Stored => {
                Data { shape: self.store(tensor).shape.clone(), entries: self.store(tensor).entries(), fill }
            }
        }
    }
}
