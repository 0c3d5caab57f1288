//! The arrays of a tensor in any format. Whatever no loop may read is poisoned.

use super::layouts::{LaidOut, Segments};
use crate::expr::Constant;
use crate::format::{Container, Format, LevelKind};

/// Coordinates by dimension, and the value there.
pub type Entry = (Vec<usize>, Constant);

/// What the gaps of a loose level hold.
const POISON: usize = usize::MAX / 4;

#[derive(Clone)]
pub struct Store {
    pub format: Format,
    pub shape: Vec<usize>,
    pub positions: Vec<Vec<usize>>,
    pub coordinates: Vec<Vec<usize>>,
    /// `None` until it is written.
    pub values: Vec<Option<Constant>>,
    pub flags: Vec<bool>,
    /// What a dense slot holds unless it is set.
    pub fill: Constant,
    /// What positions count from.
    pub base: usize,
    /// The coordinate in each level, and the position, of every value that is an entry.
    places: Vec<(Vec<usize>, usize)>,
    /// By level, those that have been repacked, each with how many of its segments have been appended.
    laid_out: Vec<Option<(LaidOut, usize)>>,
}

/// A level or a block: the level whose coordinates it splits, and what one step in it is worth.
#[derive(Clone, Copy)]
struct Tier {
    level: usize,
    kind: LevelKind,
    size: usize,
    step: usize,
}

impl Store {
    pub fn of(format: &Format, shape: &[usize], fill: Constant, entries: impl IntoIterator<Item = Entry>) -> Self {
        let sizes = format.in_level_order(shape);
        let mut tiers = Vec::new();
        for (level, level_format) in format.levels.iter().enumerate() {
            tiers.push(Tier {
                level,
                kind: level_format.kind,
                size: sizes[level].div_ceil(format.block(level)),
                step: format.block(level),
            });
            let blocks = format.blocks_after(level).into_iter();
            tiers.extend(blocks.map(|block| Tier {
                level: block.level,
                kind: LevelKind::Dense,
                size: block.size,
                step: 1,
            }));
        }
        let key = |at: Vec<usize>| Vec::from_iter(tiers.iter().map(|tier| at[tier.level] / tier.step % tier.size));
        let mut entries =
            Vec::from_iter(entries.into_iter().map(|(at, value)| (key(format.in_level_order(&at)), value)));
        entries.sort_by(|x, y| x.0.cmp(&y.0));

        // A level that is repacked is first built as a compressed one. Its layout then decides the levels beneath.
        let mut laid_out = vec![None; shape.len()];
        loop {
            let mut store = Self::empty(format, shape, fill, laid_out.clone());
            store.append(&tiers, &entries, vec![0; shape.len()]);
            let is_pending = |tier: &Tier| tier.kind.properties().is_repacked && laid_out[tier.level].is_none();
            let Some(number) = tiers.iter().position(is_pending) else { return store };
            let Tier { level, kind, size, .. } = tiers[number];
            let width: usize = tiers[number + 1..].iter().map(|tier| tier.size).fold(1, usize::saturating_mul);
            let is_blank =
                |position| store.values[position * width..][..width].iter().flatten().all(|&value| value == fill);
            let [positions, coordinates] = [&store.positions[level], &store.coordinates[level]];
            laid_out[level] =
                Some((LaidOut::of(kind, Segments { size, positions, coordinates, is_blank: &is_blank }), 0));
        }
    }

    fn empty(format: &Format, shape: &[usize], fill: Constant, laid_out: Vec<Option<(LaidOut, usize)>>) -> Self {
        let base = if format.container == Container::View { 3 } else { 0 };
        let arrays = format.levels.iter().zip(&laid_out).map(|(level, laid_out)| match laid_out {
            Some((arrays, _)) => (arrays.positions.clone(), arrays.coordinates.clone()),
            None => (vec![base; level.kind.built_as().boundary_count(0)], Vec::new()),
        });
        let (positions, coordinates) = arrays.unzip();
        Self {
            format: format.clone(),
            shape: shape.to_vec(),
            positions,
            coordinates,
            values: Vec::new(),
            flags: Vec::new(),
            fill,
            base,
            places: Vec::new(),
            laid_out,
        }
    }

    /// Appends what lies beneath one position. The keys of `entries` end with one part for each tier.
    fn append(&mut self, tiers: &[Tier], entries: &[Entry], at: Vec<usize>) {
        let Some(&Tier { level, kind, size, .. }) = tiers.first() else {
            let is_entry = at.iter().zip(self.format.in_level_order(&self.shape)).all(|(&index, size)| index < size);
            self.places.extend(is_entry.then_some((at, self.values.len())));
            return self.values.push(is_entry.then(|| entries.first().map_or(self.fill, |entry| entry.1)));
        };
        let slots =
            self.laid_out[level].as_mut().filter(|_| kind.properties().is_repacked).map(|(arrays, appended)| {
                *appended += 1;
                arrays.slots(kind, *appended - 1)
            });
        let slots = slots.or_else(|| kind.properties().is_full.then(|| (0..size).map(Some).collect()));
        let is_listed = slots.is_none();
        let count = 1 + tiers[1..].iter().take_while(|tier| tier.kind.properties().is_branchless).count();
        let part = |entry: &Entry| entry.0[entry.0.len() - tiers.len()..][..count].to_vec();
        let child = |store: &mut Self, coordinates: Vec<usize>, beneath: &[Entry]| {
            let mut at = at.clone();
            for (tier, coordinate) in tiers.iter().zip(coordinates) {
                at[tier.level] = at[tier.level].saturating_add(coordinate.saturating_mul(tier.step));
                store.coordinates[tier.level].extend(is_listed.then_some(coordinate));
            }
            store.append(&tiers[count..], beneath, at);
        };
        if let Some(slots) = slots {
            let from = |coordinate| entries.partition_point(|entry| part(entry)[0] < coordinate);
            return slots.into_iter().map(|slot| slot.unwrap_or(POISON)).for_each(|coordinate| {
                child(self, vec![coordinate], &entries[from(coordinate)..from(coordinate + 1)])
            });
        }
        if !kind.built_as().properties().is_compact {
            child(self, vec![POISON], &[]);
            self.positions[level].push(self.coordinates[level].len());
        }
        entries.chunk_by(|x, y| part(x) == part(y)).for_each(|beneath| child(self, part(&beneath[0]), beneath));
        self.positions[level].push(self.base + self.coordinates[level].len());
    }

    /// The same arrays in another format and shape, with no value written.
    pub fn unwritten(self, format: &Format, shape: &[usize]) -> Self {
        Self { format: format.clone(), shape: shape.to_vec(), values: vec![None; self.values.len()], ..self }
    }

    /// The positions of the first values on the diagonal of a matrix, with `usize::MAX` for those that are absent.
    pub fn diagonal(&self, most: usize) -> Vec<usize> {
        let position =
            |row: usize| self.places.iter().find(|(at, _)| *at == [row, row]).map_or(usize::MAX, |place| place.1);
        (0..self.shape.iter().copied().fold(most, usize::min)).map(position).collect()
    }

    pub fn entries(&self) -> Vec<Entry> {
        let entry = |(in_levels, position): &(Vec<usize>, usize)| {
            let mut at = in_levels.clone();
            self.format.levels.iter().zip(in_levels).for_each(|(level, &coordinate)| at[level.dimension] = coordinate);
            (at, self.values[*position].expect("a slot was never written"))
        };
        self.places.iter().map(entry).collect()
    }
}
