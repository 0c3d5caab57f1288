//! Shows every place of a small tensor, in aligned columns.

use crate::tensor::Place;
use ndarray::{ArrayD, Axis, Dimension};

const MOST_ROWS: usize = 24;
const MOST_COLUMNS: usize = 16;

/// The last dimension runs across, and all others down.
pub(super) fn holds(shape: &[usize]) -> bool {
    let (columns, outer) = shape.split_last().expect("a tensor has a dimension");
    *columns <= MOST_COLUMNS && outer.iter().copied().fold(1, usize::saturating_mul) <= MOST_ROWS
}

/// Past rank 2, each matrix has a heading such as `[1, .., ..]`.
pub(super) fn lines(shape: &[usize], entries: impl Iterator<Item = (Place, String)>) -> Vec<String> {
    let rank = shape.len();
    let mut cells = ArrayD::from_elem(shape, "·".to_owned());
    entries.for_each(|(at, text)| cells[&at[..rank]] = text);
    let width = |column| cells.index_axis(Axis(rank - 1), column).fold(0, |most, cell| cell.chars().count().max(most));
    let widths = Vec::from_iter((0..shape[rank - 1]).map(width));

    let mut lines = Vec::new();
    for (at, row) in ndarray::indices(&shape[..rank - 1]).into_iter().zip(cells.rows()) {
        if let [matrix @ .., 0] = at.slice()
            && !matrix.is_empty()
        {
            lines.push(format!("[{}.., ..]", String::from_iter(matrix.iter().map(|index| format!("{index}, ")))));
        }
        lines.push(Vec::from_iter(row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:>width$}"))).join("  "));
    }
    lines
}
