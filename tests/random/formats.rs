//! Element types, formats, and the data that fills them.

use crate::draw::Draw;
use std::collections::{BTreeMap, BTreeSet};

/// Every value of these types is exact in `f64`, which is how the oracle holds them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ty {
    Bool,
    U8,
    I32,
    F32,
    F64,
}

/// What the floats of one trial are like.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Numbers {
    /// Small halves, whose sums are exact.
    Halves,
    /// Those, with NaN, infinities and the extremes of `i32` among them.
    Wild,
    /// All their digits are in use, so every sum rounds.
    Rounding,
}

impl Ty {
    pub const NUMBERS: [Self; 7] = [Self::F64, Self::F64, Self::F64, Self::F32, Self::I32, Self::I32, Self::U8];

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// What `as` gives for an integer.
    pub fn wrapped(self, x: i64) -> f64 {
        match self {
            Self::U8 => (x as u8).into(),
            Self::I32 => (x as i32).into(),
            _ => self.rounded(x as f64),
        }
    }

    /// What `as` gives for a float.
    pub fn rounded(self, x: f64) -> f64 {
        match self {
            Self::Bool => (x != 0.0).into(),
            Self::U8 => (x as u8).into(),
            Self::I32 => (x as i32).into(),
            Self::F32 => (x as f32).into(),
            Self::F64 => x,
        }
    }

    pub fn value(self, draw: &mut Draw, numbers: Numbers) -> f64 {
        let small = draw.below(7) as i64 - 3;
        let is_wild = numbers == Numbers::Wild;
        match self {
            Self::Bool => draw.chance(70).into(),
            Self::I32 if is_wild && draw.chance(15) => draw.pick(&[i32::MIN, i32::MAX]).into(),
            Self::U8 | Self::I32 => self.wrapped(small),
            _ if is_wild && draw.chance(15) => draw.pick(&[f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0]),
            _ if numbers == Numbers::Rounding => self.rounded(draw.below(1 << 53) as f64 / (1_u64 << 51) as f64 - 1.5),
            _ => small as f64 / 2.0,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Level {
    Dense,
    Compressed,
    Loose,
    NonUnique,
    Singleton,
    Block(usize),
    Bitmap,
    Band,
    Diagonals,
    Structured(usize, usize),
}

impl Level {
    fn is_sparse(self) -> bool {
        !matches!(self, Self::Dense | Self::Block(_))
    }

    fn pads(self) -> bool {
        matches!(self, Self::Band | Self::Diagonals | Self::Structured(..))
    }
}

/// Puts bitmaps and levels that pad in the place of some compressed ones.
fn specialise(draw: &mut Draw, levels: &mut [(Level, usize)], is_operand: bool) {
    let last = levels.iter().rposition(|level| level.0.is_sparse());
    for depth in 0..levels.len() {
        if levels[depth].0 != Level::Compressed || !draw.chance(30) {
            continue;
        }
        let group = draw.pick(&[2, 3, 4, 4]);
        // A result could have too many entries for any other.
        let kept = if is_operand { 1 + draw.below(group - 1) } else { group };
        let mut choices = vec![Level::Bitmap];
        if Some(depth) == last {
            choices.extend([Level::Band, Level::Structured(kept, group)]);
            choices.extend([Level::Diagonals; 2].into_iter().filter(|_| depth == 1 && levels[0].0 == Level::Dense));
        }
        levels[depth].0 = draw.pick(&choices);
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Format {
    Scalar,
    Vec,
    Array(usize),
    View(&'static str),
    Tensor { levels: Vec<(Level, usize)>, index: &'static str, is_filled: bool },
}

/// An operand or a result. A scalar has no dimensions, and is its fill.
#[derive(Clone, Debug, Default)]
pub struct Data {
    pub shape: Vec<usize>,
    pub entries: BTreeMap<Vec<usize>, f64>,
    pub fill: f64,
}

impl Data {
    pub fn at(&self, at: &[usize]) -> f64 {
        self.entries.get(at).copied().unwrap_or(self.fill)
    }
}

/// Every place in a shape, in row-major order.
pub fn places(shape: &[usize]) -> Vec<Vec<usize>> {
    let longer = |all: Vec<Vec<usize>>, &size| {
        all.iter().flat_map(|at| (0..size).map(move |k| [at, &[k][..]].concat())).collect()
    };
    shape.iter().fold(vec![Vec::new()], longer)
}

impl Format {
    pub fn draw(draw: &mut Draw, rank: usize, is_operand: bool) -> Self {
        if is_operand && rank == 2 && draw.chance(8) {
            return Self::View(draw.pick(&["CsrView", "CscView"]));
        }
        if rank == 0 || draw.chance(25) {
            return match rank {
                0 => Self::Scalar,
                1 if draw.chance(70) => Self::Vec,
                _ => Self::Array(rank),
            };
        }
        let order = if draw.chance(75) { (0..rank).collect() } else { draw.shuffled((0..rank).collect()) };
        let level = |(depth, dimension)| {
            (
                if draw.chance(if depth + 1 == rank { 88 } else { 45 }) { Level::Compressed } else { Level::Dense },
                dimension,
            )
        };
        let mut levels = Vec::from_iter(order.into_iter().enumerate().map(level));
        if draw.chance(12) {
            levels[draw.below(rank)].0 = Level::Loose;
        }
        if rank > 1 && draw.chance(20) {
            let first = draw.below(rank - 1);
            let list = &mut levels[first..first + 2 + draw.below(rank - 1 - first)];
            list.iter_mut().for_each(|level| level.0 = Level::Singleton);
            list[0].0 = Level::NonUnique;
        }
        let share = draw.pick(&[0, 0, 0, 0, 70]);
        for dimension in Vec::from_iter((0..rank).filter(|_| draw.chance(share))) {
            let owner = levels.iter().position(|level| level.1 == dimension).unwrap();
            let places =
                (owner + 1..=levels.len()).filter(|&at| levels.get(at).is_none_or(|next| next.0 != Level::Singleton));
            let at = if draw.chance(70) { levels.len() } else { draw.pick(&Vec::from_iter(places)) };
            levels.insert(at, (Level::Block(draw.pick(&[1, 2, 2, 3, 4])), dimension));
        }
        specialise(draw, &mut levels, is_operand);
        let index = draw.pick(&["u32", "u32", "u32", "u32", "u32", "u16", "u64", "usize"]);
        Self::Tensor { levels, index, is_filled: is_operand && draw.chance(12) }
    }

    /// A few tensor formats of this rank, which change with the first seed.
    pub fn listed(rank: usize, is_filled: bool) -> Vec<Self> {
        let mut draw = Draw(crate::draw::seeds("SPARSE_JIT", 0).start);
        let mut formats = Vec::new();
        while formats.len() < [6, 18, 10][rank - 1] {
            if let Self::Tensor { levels, index, .. } = Self::draw(&mut draw, rank, false) {
                formats
                    .extend(Some(Self::Tensor { levels, index, is_filled }).filter(|format| !formats.contains(format)));
            }
        }
        formats
    }

    /// One that has no dense level, and so can have any shape.
    pub fn hypersparse(self, rank: usize) -> Self {
        let (mut levels, is_filled) = match self {
            Self::Scalar => return self,
            Self::Tensor { levels, is_filled, .. } => (levels, is_filled),
            _ => ((0..rank).map(|dimension| (Level::Compressed, dimension)).collect(), false),
        };
        let needs_small_sizes = |level: Level| matches!(level, Level::Dense | Level::Bitmap) || level.pads();
        levels.iter_mut().filter(|level| needs_small_sizes(level.0)).for_each(|level| level.0 = Level::Compressed);
        Self::Tensor { levels, index: "u64", is_filled }
    }

    pub fn spelled(&self, ty: Ty) -> String {
        let element = ty.name();
        match self {
            Self::Scalar => element,
            Self::Vec => format!("Vec<{element}>"),
            Self::View(name) => format!("{name}<{element}>"),
            Self::Array(rank) => format!("Array{rank}<{element}>"),
            Self::Tensor { levels, index, is_filled } => {
                let levels = String::from_iter(levels.iter().map(|(level, dimension)| match level {
                    Level::Block(size) => format!("Block<{dimension}, {size}>, "),
                    Level::Structured(kept, group) => format!("Structured<{dimension}, {kept}, {group}>, "),
                    _ => format!("{level:?}<{dimension}>, "),
                }));
                let tensor = format!("Tensor<{element}, ({levels}), {index}>");
                if *is_filled { format!("Filled<{tensor}>") } else { tensor }
            }
        }
    }

    pub fn is_filled(&self) -> bool {
        matches!(self, Self::Tensor { is_filled: true, .. })
    }

    pub fn is_sparse(&self) -> bool {
        !self.deciding(&[0; 6]).is_empty()
    }

    /// Whether it stores each place on its own, with no dense slots around it.
    pub fn is_exact(&self) -> bool {
        matches!(self, Self::Tensor { levels, .. } if self.deciding(&[0; 6]).len() == levels.len() && !levels.iter().any(|level| level.0.pads()))
    }

    /// The coordinates that decide whether a place is stored: those down to the last sparse level.
    fn deciding(&self, at: &[usize]) -> Vec<usize> {
        let levels = match self {
            Self::Tensor { levels, .. } => levels,
            Self::View(_) => return at.to_vec(),
            _ => return Vec::new(),
        };
        let block = |dimension| {
            levels.iter().find_map(|&level| {
                if let (Level::Block(size), true) = (level.0, level.1 == dimension) { Some(size) } else { None }
            })
        };
        let coordinate = |&(level, dimension): &(Level, usize)| match level {
            Level::Block(size) => at[dimension] % size,
            _ => at[dimension] / block(dimension).unwrap_or(1),
        };
        let depth = levels.iter().rposition(|level| level.0.is_sparse());
        levels[..depth.map_or(0, |last| last + 1)].iter().map(coordinate).collect()
    }

    pub fn data(&self, draw: &mut Draw, ty: Ty, shape: Vec<usize>, numbers: Numbers, densities: &[usize]) -> Data {
        let fill = if self.is_filled() || *self == Self::Scalar {
            ty.value(draw, Numbers::Halves) * f64::from(draw.chance(70)) + 0.0
        } else {
            0.0
        };
        let density = draw.pick(densities);
        let all = Vec::from_iter(places(&shape).into_iter().filter(|_| *self != Self::Scalar));
        let keys = BTreeSet::from_iter(all.iter().map(|at| self.deciding(at)));
        let drawn = keys.iter().filter(|_| !self.is_sparse() || draw.chance(density)).cloned().collect();
        let stored = self.with_padding(draw, &keys, drawn);
        let mut entries = BTreeMap::new();
        let is_blank = !self.is_sparse() && draw.chance(15);
        for at in all.into_iter().filter(|at| stored.contains(&self.deciding(at))) {
            entries.insert(at, if is_blank { 0.0 } else { ty.value(draw, numbers) });
        }
        Data { shape, entries, fill }
    }

    /// Some of `all` the deciding coordinates, which the format stores as they are, and which are much like those `drawn`.
    fn with_padding(&self, draw: &mut Draw, all: &Keys, drawn: Keys) -> Keys {
        let Self::Tensor { levels, .. } = self else { return drawn };
        let Some(depth) = levels.iter().position(|level| level.0.pads()) else { return drawn };
        let mut segments = BTreeMap::<&[usize], Vec<&Vec<usize>>>::new();
        all.iter().for_each(|key| segments.entry(&key[..depth]).or_default().push(key));
        let mut stored = Vec::<&Vec<usize>>::new();
        match levels[depth].0 {
            Level::Band => {
                for segment in segments.values().filter(|segment| segment.iter().any(|&key| drawn.contains(key))) {
                    let first = draw.below(segment.len());
                    stored.extend(&segment[first..=first + draw.below(segment.len() - first)]);
                }
            }
            Level::Diagonals => {
                let offset = |key: &Vec<usize>| key[1].wrapping_sub(key[0]);
                let offsets = BTreeSet::from_iter(drawn.iter().filter(|key| key.contains(&0)).map(offset));
                stored.extend(all.iter().filter(|key| offsets.contains(&offset(key))));
            }
            Level::Structured(kept, group) => {
                let owner = levels[..depth].iter().rposition(|level| level.0.is_sparse()).map_or(0, |at| at + 1);
                let owners = BTreeSet::from_iter(drawn.iter().map(|key| &key[..owner]));
                for (_, segment) in segments.iter().filter(|(above, _)| owner == 0 || owners.contains(&above[..owner]))
                {
                    for keys in segment.chunks(group) {
                        stored
                            .extend(draw.shuffled((0..keys.len()).collect()).into_iter().take(kept).map(|at| keys[at]));
                    }
                }
            }
            _ => unreachable!("no other pads"),
        }
        stored.into_iter().cloned().collect()
    }
}

type Keys = BTreeSet<Vec<usize>>;
