//! What comes before the first edge: comments, titles and a header row.
//!
//! The columns are a source, a target and a weight, in that order, unless a header row gives each a name that says
//! otherwise.

use super::cells::{COLUMNS, Row, Separator, Splitter, uncommented};
use crate::Error;
use crate::io::text::{Lines, matrix_market, number};
use crate::io::{quoted, wrong};

/// More rows than this without a number are edges between names, and not titles.
const MOST_ROWS: usize = 16;

/// Names that tell which column they belong in.
const NAMES: [&[&str]; COLUMNS] = [
    &["source", "src", "from", "fromnodeid", "row"],
    &["target", "dst", "dest", "destination", "to", "tonodeid", "col", "column"],
    &["weight", "value"],
];

/// The columns of the source, the target and the weight.
type Order = [usize; COLUMNS];

const USUAL_ORDER: Order = [0, 1, 2];

pub(super) struct Header {
    pub separator: Separator,
    /// How many columns the header row names, if there is one.
    pub columns: Option<usize>,
    pub order: Order,
}

/// A line before the first edge.
struct Heading {
    line: usize,
    text: Vec<u8>,
}

impl Header {
    /// Leaves the cursor before the first edge.
    pub fn read(lines: &mut Lines<'_>) -> Result<Self, Error> {
        let mut headings = Vec::new();
        let mut before = lines.cursor.clone();
        while headings.len() <= MOST_ROWS && lines.advance()? {
            // The banner would pass for a comment, and the size line for an edge.
            if matrix_market::is_banner(lines.text()) {
                return Err(lines.error("this is a Matrix Market banner; read the file with `io::read`".into()));
            }
            let content = uncommented(lines.untrimmed());
            match content.iter().find(|byte| !byte.is_ascii_whitespace() && !b",;\"".contains(byte)) {
                None => {}
                Some(b'0'..=b'9' | b'+' | b'-' | b'.') => {
                    let header = Self::before(content, &headings);
                    lines.cursor = before;
                    return header;
                }
                Some(_) => headings.push(Heading { line: lines.number(), text: lines.untrimmed().into() }),
            }
            before = lines.cursor.clone();
        }
        Err(match headings.get(1) {
            Some(heading) => heading.is_no_edge(),
            None => lines.error("the file has no edge between numbered vertices, so its shape is unknown".into()),
        })
    }

    fn before(edge: &[u8], headings: &[Heading]) -> Result<Self, Error> {
        let separator = Separator::of(edge);
        // Between tabs, a name may have spaces in it.
        let has_tabs = separator == Separator::Blanks && edge.contains(&b'\t');
        let mut splitter = Splitter::new(if has_tabs { Separator::Byte(b'\t') } else { separator });
        let mut columns = None;
        let mut order = USUAL_ORDER;
        for heading in headings {
            let row = splitter.split(&heading.text).map_err(|message| wrong(heading.line, message))?;
            let is_title = row.count == 1;
            if is_title {
                continue;
            }
            if columns.is_some() || row.cells.iter().any(|cell| number::float::<f64>(cell).is_ok()) {
                return Err(heading.is_no_edge());
            }
            // Between spaces, so many names must have several words each, and their columns are unknown.
            if has_tabs || separator != Separator::Blanks || row.count <= COLUMNS {
                order = order_of(&row).map_err(|message| wrong(heading.line, message))?;
            }
            columns = Some(row.count);
        }
        Ok(Self { separator, columns, order })
    }
}

impl Heading {
    fn is_no_edge(&self) -> Error {
        let text = quoted(self.text.trim_ascii());
        wrong(self.line, format!("{text} is neither the header row nor an edge; vertices must be numbers"))
    }
}

fn order_of(row: &Row<'_>) -> Result<Order, String> {
    if row.cells[0].is_empty() {
        let message = "the first column has no name, so it is empty or numbers the rows; save the file without it, as \
                       with `index=False` or `row.names=FALSE`";
        return Err(message.into());
    }
    let roles = row
        .cells
        .map(|cell| NAMES.iter().position(|names| names.iter().any(|name| cell.eq_ignore_ascii_case(name.as_bytes()))));
    let Some(moved) = (0..COLUMNS).find(|&column| roles[column].is_some_and(|role| role != column)) else {
        return Ok(USUAL_ORDER);
    };
    match (USUAL_ORDER.map(|role| roles.iter().position(|&named| named == Some(role))), row.count) {
        ([Some(source), Some(target), None], 2) => Ok([source, target, 2]),
        ([Some(source), Some(target), Some(weight)], 3) => Ok([source, target, weight]),
        _ => Err(format!(
            "column {} is named {}, so the columns are unclear; keep only those of the source, the target and the \
             weight, and name them so",
            moved + 1,
            quoted(row.cells[moved])
        )),
    }
}
