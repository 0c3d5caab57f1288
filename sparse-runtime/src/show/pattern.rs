//! Draws where a matrix stores its entries, scaled to a bounded number of cells. A cell that holds even one entry is
//! shaded.

use ndarray::Array2;
use std::fmt::Write;

/// From an empty cell to the fullest.
const SHADES: [char; 5] = ['·', '░', '▒', '▓', '█'];
/// A character is about twice as tall as it is wide, so this is a square.
const TEXT_CELLS: [usize; 2] = [24, 48];
const SVG_CELLS: usize = 400;
const SVG_PIXELS: usize = 800;

/// The cells along each axis. They keep the matrix's proportions, up to 1 in 6.
fn scaled(shape: [usize; 2], square: [usize; 2]) -> [usize; 2] {
    let longest = shape[0].max(shape[1]).max(1) as u128;
    [0, 1].map(|axis| {
        let cells = (shape[axis] as u128 * square[axis] as u128).div_ceil(longest) as usize;
        cells.max(square[axis] / 6).min(shape[axis])
    })
}

/// For each cell, an index into `SHADES`.
fn shades(shape: [usize; 2], cells: [usize; 2], places: impl Iterator<Item = [usize; 2]>) -> Array2<usize> {
    let mut counts = Array2::<usize>::zeros(cells);
    for at in places {
        counts[[0, 1].map(|axis| (at[axis] as u128 * cells[axis] as u128 / shape[axis] as u128) as usize)] += 1;
    }
    // Cells differ in size where they do not divide the shape, which would show as stripes.
    let start = |axis: usize, cell: usize| (cell as u128 * shape[axis] as u128).div_ceil(cells[axis] as u128);
    let length = |axis: usize, cell: usize| (start(axis, cell + 1) - start(axis, cell)) as f64;
    let densities = Array2::from_shape_fn(cells, |(i, j)| counts[[i, j]] as f64 / (length(0, i) * length(1, j)));
    let most = densities.fold(f64::MIN_POSITIVE, |most, &density| most.max(density));
    densities.mapv(|density| (density / most * (SHADES.len() - 1) as f64).ceil() as usize)
}

pub(super) fn shaded(shape: [usize; 2], places: impl Iterator<Item = [usize; 2]>) -> Vec<String> {
    let shades = shades(shape, scaled(shape, TEXT_CELLS), places);
    shades.rows().into_iter().map(|row| row.iter().map(|&shade| SHADES[shade]).collect()).collect()
}

/// One path for each shade, made of runs of cells.
pub(crate) fn svg(shape: [usize; 2], places: impl Iterator<Item = [usize; 2]>) -> String {
    let cells = scaled(shape, [SVG_CELLS; 2]);
    let mut paths = SHADES.map(|_| String::new());
    let mut count = 0;
    for (y, row) in shades(shape, cells, places.inspect(|_| count += 1)).rows().into_iter().enumerate() {
        let mut x = 0;
        for run in row.to_vec().chunk_by(usize::eq) {
            _ = write!(paths[run[0]], "M{x} {y}h{0}v1h-{0}z", run.len());
            x += run.len();
        }
    }
    let [rows, columns] = cells.map(|count| count.max(1));
    let [height, width] = [rows, columns].map(|count| count * (SVG_PIXELS / rows.max(columns)));
    let colours = ["#9ecae1", "#5b9fd0", "#2b6cb0", "#08306b"];
    let drawn = paths[1..].iter().zip(colours).filter(|(path, _)| !path.is_empty());
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' viewBox='0 0 {columns} {rows}' \
         shape-rendering='crispEdges'>\n<title>{} with {}</title>\n<rect width='{columns}' height='{rows}' fill='#f7f7f7'/>\n\
         {}</svg>\n",
        super::sizes(&shape),
        super::entries(count),
        String::from_iter(drawn.map(|(path, colour)| format!("<path fill='{colour}' d='{path}'/>\n"))),
    )
}
