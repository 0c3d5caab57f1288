//! Tensors from nothing but their description: zeros, identities, diagonals and random ones.

use super::draft::Draft;
use super::reshape::Places;
use super::source::Source;
use crate::error::{Outcome, or_panic};
use crate::prelude::*;
use crate::tensor::Layout;
use crate::{Levels, memory};
use fastrand::Rng;

/// Above this density, it is quicker to decide at each place than to draw places until enough differ.
const DENSE: f64 = 0.125;

impl<T: Element, L: Levels, I: IndexType> Tensor<T, L, I> {
    /// A tensor with no entries.
    ///
    /// # Panics
    /// If the index type or memory cannot hold that shape.
    #[track_caller]
    pub fn zeros(shape: L::Shape) -> Self {
        or_panic(Self::from_entries(shape, []).map_err(Box::new))
    }
}

impl<T: Element, L: Levels<Shape = [usize; 2]>, I: IndexType> Tensor<T, L, I> {
    /// The identity matrix with this many rows. For `bool` its diagonal is `true`.
    ///
    /// # Panics
    /// If the index type or memory cannot hold it.
    #[track_caller]
    pub fn eye(size: usize) -> Self {
        let one = T::from_file_integer(1).expect("every element type has a one");
        if const { Source::<T, L, I>::IS_DIRECT } {
            let mut draft = or_panic(Draft::new([size; 2], size));
            draft.positions.extend((1..size + 1).map(I::narrow_index));
            draft.coordinates.extend((0..size).map(I::narrow_index));
            draft.values.resize(size, one);
            // SAFETY: each line has one entry, at its own number.
            return unsafe { draft.finish() };
        }
        or_panic(Self::from_entries([size; 2], (0..size).map(|i| ([i, i], one))).map_err(Box::new))
    }

    /// A matrix with these whole diagonals, each so many columns to the right of the main one. Zeros are stored, and diagonals
    /// with one offset are summed.
    ///
    /// ```
    /// use sparse_runtime::prelude::*;
    ///
    /// let a = Csr::<i32>::from_diagonals([2, 3], &[(0, &[2, 2]), (1, &[-1, -1]), (-1, &[-1])])?;
    /// assert_eq!(a.to_dense(), array![[2, -1, 0], [-1, 2, -1]]);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Shape`] if a diagonal has the wrong length, and [`Error::TooLarge`] as for [`from_entries`](Self::from_entries).
    pub fn from_diagonals(shape: [usize; 2], diagonals: &[(isize, &[T])]) -> Result<Self, Error> {
        let start = |offset: isize| [offset.min(0).unsigned_abs(), offset.max(0).unsigned_abs()];
        for &(offset, values) in diagonals {
            let [row, column] = start(offset);
            let length = shape[0].saturating_sub(row).min(shape[1].saturating_sub(column));
            if values.len() != length {
                let given = values.len();
                let message = format!(
                    "diagonal {offset} of the shape {shape:?} has {length} places, but {given} values are given"
                );
                return Err(Error::Shape { message });
            }
        }
        let count = diagonals.iter().map(|(_, values)| values.len()).sum();
        // In the order that they have within a line.
        let outer = Source::<T, L, I>::OUTER;
        let mut diagonals = diagonals.to_vec();
        diagonals.sort_by_key(|&(offset, _)| if outer == 0 { offset } else { !offset });
        let are_distinct = diagonals.windows(2).all(|pair| pair[0].0 != pair[1].0);
        let placed = diagonals
            .into_iter()
            .filter(|(_, values)| !values.is_empty())
            .map(|(offset, values)| (start(offset), values));
        if const { Source::<T, L, I>::IS_DIRECT } && are_distinct {
            let by_lines = Vec::from_iter(placed.map(|(start, values)| ([start[outer], start[1 - outer]], values)));
            return Ok(Self::from_runs(shape, count, &by_lines)?);
        }
        let entries = placed.flat_map(|([row, column], values)| {
            values.iter().enumerate().map(move |(k, &value)| ([row + k, column + k], value))
        });
        Self::from_entries(shape, entries)
    }

    /// For a direct format. Each diagonal comes with its first line and coordinate, and lies after the one before.
    fn from_runs(shape: [usize; 2], count: usize, diagonals: &[([usize; 2], &[T])]) -> Outcome<Self> {
        let mut draft = Draft::new(shape, count)?;
        // Later diagonals start and end in earlier lines, so those that cross a line are a range of them.
        let mut crossing = diagonals.len()..diagonals.len();
        for line in 0..shape[Source::<T, L, I>::OUTER] {
            while diagonals[..crossing.start].last().is_some_and(|([first, _], _)| *first <= line) {
                crossing.start -= 1;
            }
            while diagonals[crossing.clone()].last().is_some_and(|([first, _], values)| first + values.len() <= line) {
                crossing.end -= 1;
            }
            let crossed = diagonals[crossing.clone()].iter();
            draft.values.extend(crossed.clone().map(|([first, _], values)| values[line - first]));
            draft
                .coordinates
                .extend(crossed.map(|([first, coordinate], _)| I::narrow_index(coordinate + line - first)));
            draft.end_line();
        }
        // SAFETY: the diagonals are distinct, in order, and no longer than the shape lets them be.
        Ok(unsafe { draft.finish() })
    }
}

impl<T: Real, L: Levels, I: IndexType> Tensor<T, L, I> {
    /// A tensor in which that share of the places, to the nearest whole number, hold values from `(0, 1]`. Places and values
    /// are uniform. A seed gives the same entries in every format, and the time follows their number.
    ///
    /// # Errors
    /// [`Error::OutOfBounds`] unless the density is from 0 to 1, and [`Error::TooLarge`] if the index type or memory cannot
    /// hold the tensor.
    pub fn random(shape: L::Shape, density: f64, seed: u64) -> Result<Self, Error> {
        if !(0.0..=1.0).contains(&density) {
            return Err(Error::OutOfBounds { message: format!("a density has to be from 0 to 1, but is {density}") });
        }
        Layout::of::<L>(shape).check(I::LIMIT)?;
        let volume: f64 = shape.as_ref().iter().map(|&size| size as f64).product();
        let count = (density * volume).round() as usize;
        Source::<T, L, I>::check_room(count)?;
        let mut random = Rng::with_seed(seed);
        let value = |fraction: f64| T::cast_f64(1.0 - fraction).max(T::min_positive_value());
        // An offset takes less room than a place, and is sooner sorted.
        let Ok(volume) = memory::volume(shape.as_ref()).map(|volume| volume as u64) else {
            let places = distinct(count, || {
                let mut at = shape;
                at.as_mut().iter_mut().for_each(|size| *size = random.u64(..*size as u64) as usize);
                at
            })?;
            return Self::from_entries(shape, places.into_iter().map(|at| (at, value(random.f64()))));
        };
        let offsets = if density > DENSE {
            sample(count, volume, &mut random)?
        } else {
            distinct(count, || random.u64(..volume))?
        };
        let mut places = Places::<L>::new(shape);
        Self::from_entries(shape, offsets.into_iter().map(|offset| (places.at(offset.into()), value(random.f64()))))
    }
}

/// Draws as many as are missing, until `count` differ. They come sorted.
fn distinct<X: Copy + Ord>(count: usize, mut draw: impl FnMut() -> X) -> Outcome<Vec<X>> {
    let mut drawn = Vec::new();
    memory::reserve(&mut drawn, count)?;
    while drawn.len() < count {
        let known = drawn.len();
        drawn.resize_with(count, &mut draw);
        drawn[known..].sort_unstable();
        // This sort merges the two runs.
        drawn.sort();
        drawn.dedup();
    }
    Ok(drawn)
}

/// Knuth's selection sampling: each number below `bound` is taken with the chance that fills the count from those left.
fn sample(count: usize, bound: u64, random: &mut Rng) -> Outcome<Vec<u64>> {
    let mut taken = Vec::new();
    memory::reserve(&mut taken, count)?;
    for number in 0..bound {
        if random.u64(number..bound) - number < (count - taken.len()) as u64 {
            taken.push(number);
        }
    }
    Ok(taken)
}
