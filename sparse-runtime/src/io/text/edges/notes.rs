//! What one line of an edge list leaves in doubt, and the rest of the file must settle.
//!
//! The weight `1,234` has a decimal comma if another weight is `0,5`, and marks thousands if another is `0.5`. The
//! line `1\t\t2` is padded if no edge has a weight, and otherwise may have lost its target.

use super::cells::Separator;
use super::header::Header;
use crate::Error;
use crate::io::{quoted, wrong};

#[derive(Default)]
pub(super) struct Notes {
    /// One more than the highest vertex.
    pub reach: usize,
    /// The first line with a weight.
    pub weighted: Option<usize>,
    /// The first line with two numbers, and room between tabs for a third before the second.
    pub gapped: Option<usize>,
    point: Option<Mark>,
    comma: Option<Mark>,
}

/// The first weight with a point in it, or with a comma.
struct Mark {
    line: usize,
    weight: String,
    /// Whether any weight has shown that this mark is not one of thousands.
    is_decimal: bool,
}

impl Notes {
    /// `weight[at]` is a point or a comma.
    #[inline]
    pub fn mark(&mut self, weight: &[u8], at: usize, line: usize) {
        let slot = if weight[at] == b'.' { &mut self.point } else { &mut self.comma };
        let mark = slot.get_or_insert_with(|| Mark { line, weight: quoted(weight), is_decimal: false });
        mark.is_decimal = mark.is_decimal || !could_mark_thousands(&weight[..at], &weight[at + 1..]);
    }

    /// Adds those of a block that follows `lines` lines.
    pub fn extend(&mut self, block: Self, lines: usize) {
        self.reach = self.reach.max(block.reach);
        self.weighted = self.weighted.or(block.weighted.map(|line| lines + line));
        self.gapped = self.gapped.or(block.gapped.map(|line| lines + line));
        for (slot, later) in [(&mut self.point, block.point), (&mut self.comma, block.comma)] {
            if let Some(later) = later {
                slot.get_or_insert(Mark { line: lines + later.line, ..later }).is_decimal |= later.is_decimal;
            }
        }
    }

    /// Once the whole file has been read.
    pub fn check(&self, header: &Header) -> Result<(), Error> {
        if let (Some(line), Some(2)) = (self.weighted, header.columns) {
            let message = "the line has three columns, but the header row names two, so the first may number the \
                           rows; name the third, or remove the first";
            return Err(wrong(line, message.into()));
        }
        if let (Some(line), Some(_)) = (self.gapped, self.weighted) {
            return Err(wrong(line, "a cell between tabs is empty, so a vertex seems to be missing".into()));
        }
        if let (Some(point), Some(comma)) = (&self.point, &self.comma) {
            let message = format!(
                "the weights {} and {} have different marks; use one decimal mark, and leave thousands unmarked",
                point.weight, comma.weight
            );
            return Err(wrong(point.line.max(comma.line), message));
        }
        // Spreadsheets turn to semicolons where the comma is the decimal mark.
        let (unusual, usual) = match header.separator {
            Separator::Byte(b';') => (&self.point, "comma"),
            _ => (&self.comma, "point"),
        };
        match unusual {
            Some(Mark { line, weight, is_decimal: false }) => {
                let message = format!(
                    "the mark in {weight} may be for decimals or for thousands; write decimals with a {usual}, and \
                     leave thousands unmarked"
                );
                Err(wrong(*line, message))
            }
            _ => Ok(()),
        }
    }
}

fn could_mark_thousands(before: &[u8], after: &[u8]) -> bool {
    let ([b'+' | b'-', digits @ ..] | digits) = before;
    matches!(digits, [b'1'..=b'9', ..]) && digits.len() <= 3 && after.len() == 3 && after.iter().all(u8::is_ascii_digit)
}
