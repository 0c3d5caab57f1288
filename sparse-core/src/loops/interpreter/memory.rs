//! The tensors of a running kernel, and the effects that change them.

use super::fragment::Fragment;
use super::store::Store;
use super::{Data, Entry, count, number};
use crate::expr::Constant;
use crate::format::Container;
use crate::ids::TensorId;
use crate::kernel::{Kernel, Returned};
use crate::loops::{Allocation, Array, Effect, Finished, Part};
use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap};

/// The table of a diagonal stops here, so that the search for what it lacks is run too.
const MOST_DIAGONAL_ENTRIES: usize = 3;

pub struct Memory<'a> {
    kernel: &'a Kernel,
    stores: HashMap<TensorId, Store>,
    workspaces: HashMap<TensorId, Workspace>,
    lists: HashMap<TensorId, List>,
    builders: HashMap<TensorId, Builder>,
    /// How often each target has been rebuilt.
    rebuilt: HashMap<TensorId, usize>,
    /// What the pattern of each follows from, where that is known.
    keys: HashMap<TensorId, Vec<Constant>>,
}

struct Workspace {
    /// How many of its entries are kept, if only the largest are.
    best: Option<usize>,
    is_sorted: bool,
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
    /// Whether `entries` has them all, unless another chunk follows.
    is_ended: bool,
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
        if !top.is_iterated() {
            chunk.shape[top.dimension] = end - start;
        }
        chunk.close();
        let past = self.entries.last().map_or(0, |last| last.0[top.dimension] + 1);
        for (mut at, value) in chunk.entries() {
            at[top.dimension] += offset;
            assert!(at[top.dimension] >= past, "a chunk appends before the end of the last");
            self.entries.push((at, value));
        }
        self.is_ended = true;
    }
}

fn by_value(x: Constant, y: Constant) -> Ordering {
    match (x, y) {
        (Constant::Int(x), Constant::Int(y)) => x.cmp(&y),
        _ => x.float().partial_cmp(&y.float()).expect("neither is NaN"),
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
            rebuilt: HashMap::new(),
            keys: HashMap::new(),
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
            Effect::Transpose { tensor, source, .. } => {
                segments(tensor).saturating_add(self.store(source).values.len())
            }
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

    pub fn identity(&self, tensor: TensorId) -> usize {
        self.rebuilt.get(&tensor).copied().unwrap_or(0)
    }

    pub fn recalls(&self, tensor: TensorId, key: &[Constant]) -> bool {
        self.keys.get(&tensor).is_some_and(|known| known == key)
    }

    /// The targets and the results, given those that are scalars.
    pub fn outputs(&self, scalars: Vec<Constant>) -> Vec<Data> {
        let mut scalars = scalars.into_iter();
        let targets =
            self.kernel.parameters().filter(|(_, tensor)| tensor.is_target()).map(|(id, _)| Returned::Tensor(id));
        let each = targets.chain(self.kernel.results.iter().copied()).map(|output| match output {
            Returned::Tensor(tensor) => {
                let store = self.store(tensor);
                Data { shape: store.shape.clone(), entries: store.entries(), fill: store.fill }
            }
            Returned::Variable(_) => {
                Data { shape: Vec::new(), entries: Vec::new(), fill: scalars.next().expect("each is given") }
            }
        });
        each.collect()
    }

    pub fn apply(&mut self, effect: Effect<Constant>) {
        match effect {
            Effect::Prefetch { .. }
            | Effect::Batch { .. }
            | Effect::Check { .. }
            | Effect::Return(_)
            | Effect::Reopen(_) => {}
            Effect::Free(tensor) => drop(self.stores.remove(&tensor)),
            Effect::Remember { tensor, key } => drop(self.keys.insert(tensor, key)),
            Effect::FindDiagonal { table, source } => {
                let positions = self.store(source).diagonal(MOST_DIAGONAL_ENTRIES);
                let entries = positions.iter().enumerate().map(|(row, &position)| (vec![row], count(position)));
                self.stores.insert(
                    table,
                    Store::of(&self.kernel.tensors[table].format, &[positions.len()], count(0), entries),
                );
            }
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
                let Workspace { best, is_sorted, shape, identity, slots } = self.workspace(tensor);
                let mut entries = Vec::from_iter(std::mem::take(slots));
                if let Some(count) = *best {
                    entries.retain(|entry| !entry.1.float().is_nan());
                    entries.sort_by(|x, y| by_value(y.1, x.1));
                    entries.truncate(count);
                }
                let mut drained = Store::of(format, shape, *identity, entries);
                // So that a loop which needs the order goes wrong.
                if !*is_sorted {
                    drained.coordinates[0].reverse();
                    drained.values.reverse();
                }
                self.stores.insert(tensor, drained);
            }
            Effect::Transpose { tensor, source, .. } => self.transpose(tensor, source),
            Effect::Seal(tensor) => self.seal(tensor),
            Effect::Finish { tensor, source, fill } => self.finish(tensor, source, fill),
        }
    }

    fn seal(&mut self, tensor: TensorId) {
        let mut builder = self.builders.remove(&tensor).expect("it has been allocated");
        let shape = builder.chunk.shape.clone();
        if !builder.is_ended {
            builder.end_chunk(shape[builder.chunk.levels[0].dimension]);
        }
        self.stores.insert(
            tensor,
            Store::of(&self.kernel.tensors[tensor].format, &shape, builder.chunk.fill, builder.entries),
        );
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
        self.builder(tensor).is_ended = true;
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
            Allocation::Window(count) => {
                let zero = Constant::zero(self.kernel.tensors[tensor].element);
                let mut store = Store::of(format, &vec![0; shape.len()], zero, []);
                store.values = vec![None; number(count)];
                self.stores.insert(tensor, store);
            }
            Allocation::Best(count) => {
                let identity = Constant::zero(self.kernel.tensors[tensor].element);
                self.workspaces.insert(
                    tensor,
                    Workspace { is_sorted: true, best: Some(number(count)), shape, identity, slots: BTreeMap::new() },
                );
            }
            Allocation::Accumulators { identity, is_flagged } => {
                let mut store = Store::of(format, &shape, identity, []);
                store.flags = vec![false; if is_flagged { store.values.len() } else { 0 }];
                self.stores.insert(tensor, store);
            }
            Allocation::Builder { fill, .. } => {
                let chunk = Fragment::empty(&format.levels, &shape, fill);
                self.builders.insert(
                    tensor,
                    Builder { chunk, origin: 0, entries: Vec::new(), level: 0, room: 0, is_ended: false },
                );
            }
            Allocation::List { fill, unsorted, terms } => {
                self.lists.insert(tensor, List { shape, fill, unsorted, terms, entries: Vec::new() });
            }
            Allocation::Workspace { identity, is_sorted, .. } => {
                self.workspaces
                    .insert(tensor, Workspace { best: None, is_sorted, shape, identity, slots: BTreeMap::new() });
            }
        }
    }

    fn finish(&mut self, tensor: TensorId, source: Finished<Constant>, fill: Option<Constant>) {
        let fill = fill.unwrap_or(Constant::zero(self.kernel.tensors[tensor].element));
        match source {
            Finished::Built => self.seal(tensor),
            Finished::Inserted => {
                let old = self.store(tensor).entries();
                self.seal(tensor);
                let Store { format, shape, .. } = self.store(tensor);
                let all = BTreeMap::from_iter(old.into_iter().chain(self.store(tensor).entries()));
                self.stores.insert(tensor, Store::of(format, shape, fill, all));
            }
            Finished::Like { is_written, .. } if is_written.is_zero() => {
                let empty = Store::of(&self.kernel.tensors[tensor].format, &self.store(tensor).shape, fill, []);
                self.stores.insert(tensor, empty);
            }
            Finished::Like { .. } | Finished::Stored => {}
        }
        self.stores.get_mut(&tensor).expect("it has been allocated").fill = fill;
        *self.rebuilt.entry(tensor).or_default() += 1;
        self.keys.remove(&tensor);
    }
}
