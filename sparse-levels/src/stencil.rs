//! Recognises a matrix that comes from a stencil on a grid, whose rows mostly repeat the one before, one column on.

/// The neighbouring segments that a loop over a stencil takes together.
pub const STENCIL_ROWS: usize = 8;
/// No longer segments are taken together.
pub const LONGEST_STENCIL: usize = 64;

/// Whether most segments of a compressed level lie in *runs*, and each segment of every run has the coordinates of the one
/// before it, plus one. A run is [`STENCIL_ROWS`] or more neighbours of one length, from 1 to [`LONGEST_STENCIL`].
///
/// A loop can then find the runs from the positions alone, and needs the coordinates of only one segment in each.
pub fn is_stencil<I: Copy>(positions: &[I], coordinates: &[I], widen: impl Fn(I) -> usize) -> bool {
    let segments = positions.len().saturating_sub(1);
    let length_of = |segment: usize| widen(positions[segment + 1]) - widen(positions[segment]);
    let mut in_runs = 0;
    let mut first = 0;
    while first < segments {
        let length = length_of(first);
        let end = (first + 1..segments).find(|&segment| length_of(segment) != length).unwrap_or(segments);
        if end - first >= STENCIL_ROWS && (1..=LONGEST_STENCIL).contains(&length) {
            let run = &coordinates[widen(positions[first])..widen(positions[end])];
            // With no early exit, this is a loop of vectors.
            let pairs = run.iter().zip(&run[length..]);
            if pairs.fold(false, |differs, (&above, &below)| differs | (widen(above) + 1 != widen(below))) {
                return false;
            }
            in_runs += end - first;
        }
        first = end;
    }
    2 * in_runs > segments
}
