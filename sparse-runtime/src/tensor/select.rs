//! Takes slices of a tensor along one axis, entry by entry.

use super::{Levels, Tensor, Walk, point};
use crate::{Element, Error, IndexType, memory};

impl<T: Element, L: Levels, I: IndexType> Tensor<T, L, I> {
    /// [`select`](Self::select) for any format. The axis and the indices have been checked.
    pub(crate) fn select_entries(&self, axis: usize, indices: &[usize]) -> Result<Self, Error> {
        let mut shape = self.shape;
        shape.as_mut()[axis] = indices.len();
        match L::LEVELS[0].dimension == axis {
            true => Self::from_entries(shape, self.outer_slices(indices)),
            false => Self::from_entries(shape, self.inner_slices(axis, indices)?),
        }
    }

    /// The entries of these slices along the first level, each at its new place.
    fn outer_slices(&self, indices: &[usize]) -> impl Iterator<Item = (L::Shape, T)> {
        let axis = L::LEVELS[0].dimension;
        let mut walk = Walk::new(self.layout(), &self.pattern);
        let mut slices = indices.iter().copied().enumerate();
        let mut slice = None;
        std::iter::from_fn(move || {
            loop {
                if let Some((new, old)) = slice
                    && let Some(position) = walk.advance()
                {
                    // A block has the neighbouring slices too.
                    if walk.at[axis] == old {
                        let mut at: L::Shape = point(&walk.at[..L::UNBLOCKED.len()]);
                        at.as_mut()[axis] = new;
                        return Some((at, self.values[position]));
                    }
                } else {
                    let (_, old) = *slice.insert(slices.next()?);
                    walk.restart_beneath(old);
                }
            }
        })
    }

    /// The same along any axis.
    fn inner_slices(&self, axis: usize, indices: &[usize]) -> Result<Vec<(L::Shape, T)>, Error> {
        let mut moves = memory::collect(indices.iter().copied().zip(0..indices.len()))?;
        moves.sort_unstable();
        let mut entries = Vec::new();
        for (mut at, value) in self {
            let old = at.as_ref()[axis];
            let first = moves.partition_point(|&(from, _)| from < old);
            for &(_, new) in moves[first..].iter().take_while(|&&(from, _)| from == old) {
                at.as_mut()[axis] = new;
                memory::push(&mut entries, (at, value))?;
            }
        }
        Ok(entries)
    }
}
