//! One tensor from several: side by side, along a diagonal, and the Kronecker product.

use super::draft::Draft;
use super::source::{Source, Sparse};
use crate::error::{Outcome, too_large};
use crate::prelude::*;
use crate::tensor::Layout;
use crate::{Levels, memory};

impl<T: Element, L: Levels, I: IndexType> Tensor<T, L, I> {
    /// The tensors one after another along an axis: 0 stacks matrices as `vstack` does, and 1 as `hstack`.
    ///
    /// # Errors
    /// [`Error::Shape`] if there are none, or they differ along another axis. [`Error::OutOfBounds`] if there is no such axis.
    /// [`Error::TooLarge`] if the index type or memory cannot hold the result.
    pub fn concatenate(axis: usize, parts: &[&Self]) -> Result<Self, Error> {
        let Some(first) = parts.first() else {
            return Err(Error::Shape { message: "`concatenate` needs at least one tensor".to_owned() });
        };
        first.source().size(axis)?;
        for (number, part) in parts.iter().enumerate() {
            let mut sizes = part.shape.as_ref().iter().zip(first.shape.as_ref()).enumerate();
            if sizes.any(|(other, (size, expected))| other != axis && size != expected) {
                let message = format!(
                    "`concatenate` needs shapes that differ only along axis {axis}, but tensor 0 has {:?} and tensor {number} \
                     has {:?}",
                    first.shape, part.shape
                );
                return Err(Error::Shape { message });
            }
        }
        Ok(Self::joined(first.shape, &[axis], parts)?)
    }

    /// Each part starts where the one before ends along these axes. Along the others they all have the sizes of `shape`.
    fn joined(mut shape: L::Shape, axes: &[usize], parts: &[&Self]) -> Outcome<Self> {
        let mut starts = Vec::new();
        let mut end = L::Shape::default();
        for part in parts {
            starts.push(end);
            for &axis in axes {
                let size = end.as_ref()[axis].checked_add(part.shape.as_ref()[axis]);
                end.as_mut()[axis] =
                    size.ok_or_else(|| too_large(format_args!("axis {axis} would be longer than `usize::MAX`")))?;
            }
        }
        axes.iter().for_each(|&axis| shape.as_mut()[axis] = end.as_ref()[axis]);
        let placed = parts.iter().map(|part| part.source()).zip(starts);
        if const { Source::<T, L, I>::IS_DIRECT } {
            let placed =
                Vec::from_iter(placed.map(|(part, start)| {
                    (part.direct(), Source::<T, L, I>::split(start, Source::<T, L, I>::OUTER, 0))
                }));
            let shares_lines = Source::<T, L, I>::RANK == 1 || !axes.contains(&Source::<T, L, I>::OUTER);
            return Self::joined_lines(shape, &placed, shares_lines);
        }
        let moved = placed.flat_map(|(part, start)| {
            part.entries().map(move |(mut at, value)| {
                at.as_mut().iter_mut().zip(start.as_ref()).for_each(|(index, start)| *index += start);
                (at, value)
            })
        });
        Ok(Self::from_entries(shape, moved)?)
    }

    /// For a direct format. Each part comes with its first line and coordinate. If it `shares_lines`, each has all the
    /// lines, and lies after the one before within them. Otherwise they have all the lines between them, in order.
    fn joined_lines(shape: L::Shape, parts: &[(CsrView<'_, T, I>, [usize; 2])], shares_lines: bool) -> Outcome<Self> {
        let mut draft =
            Draft::new(shape, parts.iter().fold(0, |count: usize, (part, _)| count.saturating_add(part.nnz())))?;
        if shares_lines {
            for line in 0..Source::<T, L, I>::lines_shape(shape)[0] {
                for (part, [_, first]) in parts {
                    let (coordinates, values) = part.row(line);
                    draft.coordinates.extend(shifted::<I, I>(coordinates, *first));
                    draft.values.extend_from_slice(values);
                }
                draft.end_line();
            }
        } else {
            for (part, [_, first]) in parts {
                draft.positions.extend(shifted::<I, I>(&part.positions[1..], draft.values.len()));
                draft.coordinates.extend(shifted::<I, I>(part.coordinates, *first));
                draft.values.extend_from_slice(part.values);
            }
        }
        // SAFETY: the parts are tensors, whose positions start at 0, and they lie in order inside the shape.
        Ok(unsafe { draft.finish() })
    }
}

fn shifted<I: IndexType, J: IndexType>(indices: &[I], by: usize) -> impl Iterator<Item = J> {
    indices.iter().map(move |index| J::narrow_index(index.widen_index() + by))
}

impl<T: Element, L: Levels<Shape = [usize; 2]>, I: IndexType> Tensor<T, L, I> {
    /// The matrices along a diagonal, each below and to the right of the one before.
    ///
    /// # Errors
    /// [`Error::TooLarge`] if the index type or memory cannot hold the result.
    pub fn block_diagonal(parts: &[&Self]) -> Result<Self, Error> {
        Ok(Self::joined([0; 2], &[0, 1], parts)?)
    }
}

impl<T: Number, L: Levels<Shape = [usize; 2]>, I: IndexType> Tensor<T, L, I> {
    /// The Kronecker product, in which each entry of this matrix becomes that multiple of the other.
    ///
    /// # Errors
    /// [`Error::TooLarge`] if the index type or memory cannot hold it.
    pub fn kron(&self, other: impl Sparse<Element = T, Levels: Levels<Shape = [usize; 2]>>) -> Result<Self, Error> {
        self.source().kron(other.source())
    }
}

impl<T: Number, L: Levels<Shape = [usize; 2]>, I: IndexType> Source<'_, T, L, I> {
    pub(super) fn kron<M: Levels<Shape = [usize; 2]>, J: IndexType>(
        &self,
        other: Source<'_, T, M, J>,
    ) -> Result<Tensor<T, L, I>, Error> {
        let [m, n] = other.shape;
        let (Some(rows), Some(columns)) = (self.shape[0].checked_mul(m), self.shape[1].checked_mul(n)) else {
            let message =
                format!("the Kronecker product of {:?} and {:?} is larger than any shape", self.shape, other.shape);
            return Err(Error::TooLarge { message });
        };
        // Refused here, before any of it is computed.
        Layout::of::<L>([rows, columns]).check(I::LIMIT)?;
        if rows == 0 || columns == 0 {
            return Tensor::from_entries([rows, columns], []);
        }
        if const { Self::IS_DIRECT } {
            return Ok(self.kron_lines([rows, columns], other.lines_along(Self::OUTER)?.all()?.view())?);
        }
        let count = self.count().saturating_mul(other.count());
        Self::check_room(count)?;
        // Listed once, as a walk over them would pass every empty line each time.
        let others = memory::collect(other.entries())?;
        let mut products = self
            .entries()
            .flat_map(|([i, j], x)| others.iter().map(move |&([k, l], y)| ([i * m + k, j * n + l], T::op_mul(x, y))));
        // With their number known, too many for memory are refused at once.
        let counted = (0..count).map(|_| products.next().expect("there is one for each pair"));
        Tensor::from_entries([rows, columns], counted)
    }

    /// For a direct format. `other` has its lines along the same dimension.
    fn kron_lines<J: IndexType>(&self, shape: [usize; 2], other: CsrView<'_, T, J>) -> Outcome<Tensor<T, L, I>> {
        let lines = self.direct();
        let mut draft = Draft::new(shape, lines.nnz().saturating_mul(other.nnz()))?;
        for line in 0..lines.shape[0] {
            let (outer_coordinates, factors) = lines.row(line);
            for inner in 0..other.shape[0] {
                let (coordinates, values) = other.row(inner);
                let firsts = outer_coordinates.iter().map(|coordinate| coordinate.widen_index() * other.shape[1]);
                // The innermost loop is best left out if it would take one step, and not started if none.
                match (coordinates, values) {
                    ([], _) => {}
                    (&[coordinate], &[value]) => {
                        draft.coordinates.extend(firsts.map(|first| I::narrow_index(first + coordinate.widen_index())));
                        draft.values.extend(factors.iter().map(|&factor| T::op_mul(factor, value)));
                    }
                    _ => {
                        for (first, &factor) in firsts.zip(factors) {
                            draft.coordinates.extend(shifted::<J, I>(coordinates, first));
                            draft.values.extend(values.iter().map(|&value| T::op_mul(factor, value)));
                        }
                    }
                }
                draft.end_line();
            }
        }
        // SAFETY: a line has a run of rising coordinates for each entry of one of this matrix's. Those runs lie in order, each
        // within a span as long as a line of the other.
        Ok(unsafe { draft.finish() })
    }
}
