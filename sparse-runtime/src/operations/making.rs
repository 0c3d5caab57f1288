//! Tensors from nothing but their description: zeros, identities, diagonals and random ones.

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
        // In this order, no line has to be sorted.
        let mut diagonals = diagonals.to_vec();
        diagonals.sort_by_key(|&(offset, _)| if L::LEVELS[0].dimension == 0 { offset } else { !offset });
        let entries = diagonals.iter().flat_map(|&(offset, values)| {
            let [row, column] = start(offset);
            values.iter().enumerate().map(move |(k, &value)| ([row + k, column + k], value))
        });
        Self::assemble_counted(shape, count, entries, T::ABSENT, crate::tensor::summed)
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
        let mut random = Rng::with_seed(seed);
        let mut places = Vec::new();
        memory::reserve(&mut places, count)?;
        if density > DENSE {
            decide_places::<L>(&mut places, shape, count, &mut random)?;
        } else {
            draw_places::<L>(&mut places, shape, count, &mut random);
        }
        let value = |fraction: f64| T::cast_f64(1.0 - fraction).max(T::min_positive_value());
        Self::from_entries(shape, places.into_iter().map(|at| (at, value(random.f64()))))
    }
}

/// Draws as many as are missing, until that many differ.
fn draw_places<L: Levels>(places: &mut Vec<L::Shape>, shape: L::Shape, count: usize, random: &mut Rng) {
    while places.len() < count {
        let distinct = places.len();
        places.resize_with(count, || {
            let mut at = shape;
            at.as_mut().iter_mut().for_each(|size| *size = random.u64(..*size as u64) as usize);
            at
        });
        places[distinct..].sort_unstable();
        // This sort merges the two runs.
        places.sort();
        places.dedup();
    }
}

/// Knuth's selection sampling: each place is taken with the chance that fills the count from the places that are left.
fn decide_places<L: Levels>(places: &mut Vec<L::Shape>, shape: L::Shape, count: usize, random: &mut Rng) -> Outcome {
    let mut at = L::Shape::default();
    for left in (1..=memory::volume(shape.as_ref())? as u64).rev() {
        if random.u64(..left) < (count - places.len()) as u64 {
            places.push(at);
        }
        for (index, &size) in at.as_mut().iter_mut().zip(shape.as_ref()).rev() {
            *index = if *index + 1 < size { *index + 1 } else { 0 };
            if *index > 0 {
                break;
            }
        }
    }
    Ok(())
}
