//! Cuts a line of an edge list into cells, and finds its comment.

use crate::io::quoted;
use crate::io::text::fields::{Fields, ends_line};
use csv_core::{ReadRecordResult, ReaderBuilder};

/// A source, a target and a weight.
pub(super) const COLUMNS: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Separator {
    /// Any run of spaces and tabs.
    Blanks,
    /// Each of these bytes, so that cells may be empty.
    Byte(u8),
}

impl Separator {
    /// The separator of a file with this edge. A comma further on than the first vertex may be a decimal one.
    pub fn of(edge: &[u8]) -> Self {
        let mut words = words(edge);
        let has_comma =
            words.next().is_some_and(|word| word.contains(&b',')) || matches!(words.next(), Some([b',', ..]));
        match has_comma {
            _ if edge.contains(&b';') => Self::Byte(b';'),
            true => Self::Byte(b','),
            false => Self::Blanks,
        }
    }
}

/// The cells of a line, without blanks and quotes around them.
#[derive(Default)]
pub(super) struct Row<'a> {
    /// Those that the line lacks are empty.
    pub cells: [&'a [u8]; COLUMNS],
    /// How many there are, up to the last that is not empty.
    pub count: usize,
    /// Whether there is room between the tabs for another.
    pub has_gap: bool,
}

impl<'a> Row<'a> {
    /// Takes the next line if it is as most are: two or three bare numbers, with one separator between each two.
    #[inline(always)]
    pub fn plain(fields: &mut Fields<'a>, separator: Separator) -> Option<Self> {
        let separators = match separator {
            Separator::Blanks => [b' ', b'\t'],
            Separator::Byte(byte) => [byte; 2],
        };
        let is_in_number =
            |&&byte: &&u8| matches!(byte, b'0'..=b'9' | b'.' | b',' | b'-' | b'+' | b'e') && byte != separators[0];
        let mut row = Self::default();
        let mut rest = fields.rest;
        while row.count < COLUMNS {
            let length = rest.iter().take_while(is_in_number).count();
            (row.cells[row.count], rest) = rest.split_at(length);
            row.count += 1;
            match rest {
                [next, after @ ..] if length > 0 && separators.contains(next) => rest = after,
                &[next, ..] if length > 0 && row.count > 1 && ends_line(next) => {
                    fields.rest = rest;
                    fields.finish_line();
                    return Some(row);
                }
                _ => break,
            }
        }
        None
    }
}

impl<'a> FromIterator<&'a [u8]> for Row<'a> {
    #[inline]
    fn from_iter<I: IntoIterator<Item = &'a [u8]>>(cells: I) -> Self {
        let mut row = Self::default();
        for (column, cell) in cells.into_iter().enumerate() {
            // To CSV, a quote after a blank is not one.
            let ([b'"', cell @ .., b'"'] | cell) = cell.trim_ascii();
            if !cell.is_empty() {
                row.count = column + 1;
            }
            if column < COLUMNS {
                row.cells[column] = cell;
            }
        }
        row
    }
}

pub(super) struct Splitter {
    /// `None` if blanks part the cells.
    csv: Option<csv_core::Reader>,
    /// The cells of the last line, end to end.
    text: Vec<u8>,
    ends: Vec<usize>,
}

impl Splitter {
    pub fn new(separator: Separator) -> Self {
        let csv = match separator {
            Separator::Blanks => None,
            Separator::Byte(byte) => Some(ReaderBuilder::new().delimiter(byte).build()),
        };
        Self { csv, text: Vec::new(), ends: Vec::new() }
    }

    /// `line` is not empty, and lacks its ending.
    #[inline]
    pub fn split<'a>(&'a mut self, line: &'a [u8]) -> Result<Row<'a>, String> {
        let Some(csv) = &mut self.csv else {
            let row: Row<'_> = words(line).collect();
            let tabs = line.iter().filter(|&&byte| byte == b'\t').count();
            return Ok(Row { has_gap: tabs >= row.count, ..row });
        };
        if self.text.len() <= line.len() {
            self.text.resize(line.len() + 1, 0);
            self.ends.resize(line.len() + 1, 0);
        }
        let (_, _, length, count) = csv.read_record(line, &mut self.text, &mut self.ends);
        let (result, ..) = csv.read_record(b"\n", &mut self.text[length..], &mut self.ends[count..]);
        if result != ReadRecordResult::Record {
            return Err(format!("a quote in {} is not closed on its line", quoted(line)));
        }
        let mut start = 0;
        Ok(self.ends[..=count].iter().map(|&end| &self.text[std::mem::replace(&mut start, end)..end]).collect())
    }
}

#[inline]
fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

/// What comes before the line's comment, if it has one, and before the blanks at its end.
#[inline]
pub(super) fn uncommented(line: &[u8]) -> &[u8] {
    let mut marks = (0..line.len()).filter(|&at| matches!(line[at], b'#' | b'%'));
    let comment = marks.find(|&at| !is_failed_formula(&line[at..]) && starts_comment(&line[..at], &line[at..]));
    match comment.map_or(line, |at| &line[..at]).trim_ascii_end() {
        // A spreadsheet quotes a comment that has a separator in it.
        b"\"" if comment.is_some() => b"",
        content => content,
    }
}

/// A mark inside a cell starts no comment, and nor does the sign in `50 %`.
fn starts_comment(before: &[u8], rest: &[u8]) -> bool {
    match before {
        [] | [b'"'] => true,
        [.., last] => last.is_ascii_whitespace() && (rest.trim_ascii_end() != b"%" || before.trim_ascii().is_empty()),
    }
}

/// Spreadsheets save `#N/A`, `#REF!` and the like in place of a number, and in the user's language.
fn is_failed_formula(text: &[u8]) -> bool {
    const LONGEST: usize = 16;
    let mut cells = text[..text.len().min(LONGEST)].split(|byte| b" \t,;\"".contains(byte));
    match cells.next().unwrap_or_default() {
        b"#N/A" | b"#N/B" | b"#N/D" | b"#NV" => true,
        [b'#', word @ .., b'!' | b'?'] => !word.is_empty() && !word.iter().any(u8::is_ascii_lowercase),
        _ => false,
    }
}
