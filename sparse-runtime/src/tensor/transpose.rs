//! Between compressed rows and compressed columns, by one counting pass and one scattering pass.

use super::counting::{AHEAD, advance, cursors, outer};
use super::storage::check_count;
use super::{Compressed, Csr, CsrView, Dense, Layout, Levels, Tensor, View};
use crate::error::Outcome;
use crate::memory::prefetch;
use crate::{Element, IndexType, memory};

/// `None` unless one format is CSR and the other CSC.
pub(super) fn flipped<T: Element, L: Levels, I: IndexType, M: Levels<Shape = L::Shape>, J: IndexType>(
    from: &Tensor<T, L, I>,
) -> Outcome<Option<Tensor<T, M, J>>> {
    let Some((old, new)) = outer(L::LEVELS).zip(outer(M::LEVELS)).filter(|(old, new)| old != new) else {
        return Ok(None);
    };
    Layout::of::<M>(from.shape).check(J::LIMIT)?;
    let shape = [old, new].map(|dimension| from.shape.as_ref()[dimension]);
    let lines = View { shape, positions: from.positions(1), coordinates: from.coordinates(1), values: &from.values };
    Ok(Some(flip(lines)?.relabelled(from.shape)))
}

/// The transpose.
pub(crate) fn flip<T: Element, I: IndexType, J: IndexType>(from: CsrView<'_, T, I>) -> Outcome<Csr<T, J>> {
    let keys = from.coordinates;
    let count = from.values.len();
    let shape @ [size, _] = [from.shape[1], from.shape[0]];
    Layout::of::<(Dense<0>, Compressed<1>)>(shape).check(J::LIMIT)?;
    check_count(count, J::LIMIT)?;

    let mut positions = cursors::<J>(size, count, keys.iter().map(|key| key.widen_index()))?;
    let mut coordinates = Vec::new();
    let mut values = Vec::new();
    memory::reserve(&mut coordinates, count)?;
    memory::reserve(&mut values, count)?;
    let to_coordinates = coordinates.spare_capacity_mut();
    let to_values = values.spare_capacity_mut();
    for line in 0..from.shape[0] {
        for at in from.segment(line) {
            let later = positions[keys[(at + AHEAD).min(count - 1)].widen_index() + 1].widen_index();
            prefetch(to_coordinates.as_ptr().wrapping_add(later).cast());
            prefetch(to_values.as_ptr().wrapping_add(later).cast());
            let slot = advance(&mut positions[keys[at].widen_index() + 1], 1);
            to_coordinates[slot].write(J::narrow_index(line));
            to_values[slot].write(from.values[at]);
        }
    }
    // SAFETY: each entry went to a slot of its own, so all are written, and lines arrived in order.
    unsafe {
        coordinates.set_len(count);
        values.set_len(count);
        Ok(Tensor::from_valid_parts(shape, positions, coordinates, values))
    }
}
