//! Between compressed rows and compressed columns, by one counting pass and one scattering pass.

use super::storage::check_count;
use super::{Description, Kind, Layout, Levels, Tensor};
use crate::error::Outcome;
use crate::support::prefetch;
use crate::{Element, IndexType, memory};

/// How many entries ahead to ask for the slots that an entry will be written to.
const AHEAD: usize = 24;

/// The dense dimension of CSR or CSC.
pub(super) fn outer(levels: &[Description]) -> Option<usize> {
    match levels {
        [outer, inner] if outer.kind == Kind::Dense && inner.kind == Kind::Compressed => Some(outer.dimension),
        _ => None,
    }
}

/// `None` unless one format is CSR and the other CSC.
pub(super) fn flipped<T: Element, L: Levels, I: IndexType, M: Levels<Shape = L::Shape>, J: IndexType>(
    from: &Tensor<T, L, I>,
) -> Outcome<Option<Tensor<T, M, J>>> {
    let Some((_, flipped)) = outer(L::LEVELS).zip(outer(M::LEVELS)).filter(|(old, new)| old != new) else {
        return Ok(None);
    };
    let (keys, count, size) = (from.coordinates(1), from.values.len(), from.shape.as_ref()[flipped]);
    Layout::of::<M>(from.shape).check(J::LIMIT)?;
    check_count(count, J::LIMIT)?;

    // While scattering, `positions[key + 1]` is the next free slot, and it ends as the segment's end.
    let mut positions = memory::filled(size + 2, J::narrow_index(0))?;
    let add =
        |position: &mut J, count: usize| std::mem::replace(position, J::narrow_index(position.widen_index() + count));
    keys.iter().for_each(|key| _ = add(&mut positions[key.widen_index() + 2], 1));
    for key in 2..positions.len() {
        let before = positions[key - 1].widen_index();
        add(&mut positions[key], before);
    }
    let (mut coordinates, mut values) = (Vec::new(), Vec::new());
    memory::reserve(&mut coordinates, count)?;
    memory::reserve(&mut values, count)?;
    let (to_coordinates, to_values) = (coordinates.spare_capacity_mut(), values.spare_capacity_mut());
    for (line, ends) in from.positions(1).windows(2).enumerate() {
        for at in ends[0].widen_index()..ends[1].widen_index() {
            let later = positions[keys[(at + AHEAD).min(count - 1)].widen_index() + 1].widen_index();
            prefetch(to_coordinates.as_ptr().wrapping_add(later).cast());
            prefetch(to_values.as_ptr().wrapping_add(later).cast());
            let slot = add(&mut positions[keys[at].widen_index() + 1], 1).widen_index();
            to_coordinates[slot].write(J::narrow_index(line));
            to_values[slot].write(from.values[at]);
        }
    }
    positions.pop();
    // SAFETY: each entry went to a slot of its own, so all are written, and lines arrived in order.
    unsafe {
        coordinates.set_len(count);
        values.set_len(count);
        Ok(Some(Tensor::from_valid_parts(from.shape, positions, coordinates, values)))
    }
}
