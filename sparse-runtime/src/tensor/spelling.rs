//! Spells a tensor's type as a user would write it, with an alias such as `Csr` where one fits.

use super::Description;
use super::level_types::*;
use super::levels::Listed;

const ALIASES: [(&str, &[Description]); 13] = [
    ("SparseVec", <(Compressed<0>,)>::LEVELS),
    ("Csr", <(Dense<0>, Compressed<1>)>::LEVELS),
    ("Csc", <(Dense<1>, Compressed<0>)>::LEVELS),
    ("Dcsr", <(Compressed<0>, Compressed<1>)>::LEVELS),
    ("Dcsc", <(Compressed<1>, Compressed<0>)>::LEVELS),
    ("Coo", <(NonUnique<0>, Singleton<1>)>::LEVELS),
    ("Coo3", <(NonUnique<0>, Singleton<1>, Singleton<2>)>::LEVELS),
    ("BitmapVec", <(Bitmap<0>,)>::LEVELS),
    ("Banded", <(Dense<0>, Band<1>)>::LEVELS),
    ("Dia", <(Dense<0>, Diagonals<1>)>::LEVELS),
    ("TwoOfFour", <(Dense<0>, Structured<1, 2, 4>)>::LEVELS),
    ("Csf3", <(Compressed<0>, Compressed<1>, Compressed<2>)>::LEVELS),
    ("Csf4", <(Compressed<0>, Compressed<1>, Compressed<2>, Compressed<3>)>::LEVELS),
];

pub(crate) fn tensor(element: &str, levels: &[Description], index: &str) -> String {
    let index = if index == "u32" { String::new() } else { format!(", {index}") };
    if let Some((alias, _)) = ALIASES.iter().find(|alias| alias.1 == levels) {
        return format!("{alias}<{element}{index}>");
    }
    if let Some([rows, columns]) = bsr_blocks(levels) {
        return format!("Bsr<{element}, {rows}, {columns}{index}>");
    }
    let spelled = Vec::from_iter(levels.iter().map(|level| match level.is_block {
        true => format!("Block<{}, {}>", level.dimension, level.block),
        false => {
            let numbers = String::from_iter(level.kind.numbers().iter().map(|number| format!(", {number}")));
            format!("{}<{}{numbers}>", level.kind.name(), level.dimension)
        }
    }));
    format!("Tensor<{element}, ({}{}){index}>", spelled.join(", "), if levels.len() == 1 { "," } else { "" })
}

pub(crate) fn view(element: &str, levels: &[Description], index: &str) -> String {
    tensor(element, levels, index).replacen('<', "View<", 1)
}

/// The shape of a block, if the levels are those of `Bsr`.
pub(crate) fn bsr_blocks(levels: &[Description]) -> Option<[usize; 2]> {
    let place = |level: &Description| (level.kind, level.is_block, level.dimension);
    let is_bsr =
        levels.iter().map(place).eq(<(Dense<0>, Compressed<1>, Block<0, 1>, Block<1, 1>)>::LEVELS.iter().map(place));
    is_bsr.then(|| [levels[0].block, levels[1].block])
}
