//! One chunk of a sparse output, with every sparse level compressed. It gives up its entries only once its arrays are
//! seen to be a valid tensor's.

use super::Entry;
use crate::expr::Constant;
use crate::format::Level;

pub struct Fragment {
    pub levels: Vec<Level>,
    pub shape: Vec<usize>,
    pub positions: Vec<Vec<usize>>,
    pub coordinates: Vec<Vec<usize>>,
    pub values: Vec<Constant>,
    /// What a dense slot holds unless it is set.
    pub fill: Constant,
}

impl Fragment {
    pub fn empty(levels: &[Level], shape: &[usize], fill: Constant) -> Self {
        let none = vec![Vec::new(); levels.len()];

        Self {
            levels: levels.to_vec(),
            shape: shape.to_vec(),
            positions: none.clone(),
            coordinates: none,
            values: Vec::new(),
            fill,
        }
    }

    fn size(&self, level: usize) -> usize {
        self.shape[self.levels[level].dimension]
    }

    pub fn open(&mut self, level: usize, parent: usize) {
        // Every block of a pass opens the first level's one segment.
        if level == 0 && parent == 0 && !self.positions[0].is_empty() {
            return;
        }
        let start = self.coordinates[level].len();
        self.positions[level].resize(parent, start);
        self.positions[level].push(start);
    }

    pub fn put(&mut self, position: usize, value: Constant) {
        assert!(position >= self.values.len(), "slots are put out of order");
        self.values.resize(position, self.fill);
        self.values.push(value);
    }

    pub fn close(&mut self) {
        let mut slots = 1;
        for level in 0..self.levels.len() {
            if self.levels[level].is_iterated() {
                self.open(level, slots);
                slots = self.coordinates[level].len();
            } else {
                slots *= self.size(level);
            }
        }
        assert!(self.values.len() <= slots, "there are more values than slots");
        self.values.resize(slots, self.fill);
    }

    /// In storage order. Panics unless the arrays are those of a valid tensor.
    pub fn entries(&self) -> Vec<Entry> {
        let mut entries = Vec::new();
        self.collect(0, 0, &mut vec![0; self.shape.len()], &mut entries);
        assert_eq!(entries.len(), self.values.len(), "some values belong to no segment");
        entries
    }

    fn collect(&self, level: usize, parent: usize, at: &mut Vec<usize>, entries: &mut Vec<Entry>) {
        let Some(level_format) = self.levels.get(level) else {
            return entries.push((at.clone(), self.values[parent]));
        };
        let size = self.size(level);
        let slots = match level_format.is_iterated() {
            true => Vec::from_iter(
                (self.positions[level][parent]..self.positions[level][parent + 1])
                    .map(|p| (p, self.coordinates[level][p])),
            ),
            false => Vec::from_iter((0..size).map(|coordinate| (parent * size + coordinate, coordinate))),
        };
        assert!(
            slots.is_sorted_by(|x, y| x.1 < y.1) && slots.iter().all(|slot| slot.1 < size),
            "a segment is not sorted within the shape"
        );
        for (position, coordinate) in slots {
            let before = entries.len();
            at[level_format.dimension] = coordinate;
            self.collect(level + 1, position, at, entries);
            assert!(entries.len() > before || !level_format.is_iterated(), "a coordinate has nothing beneath it");
        }
    }
}
