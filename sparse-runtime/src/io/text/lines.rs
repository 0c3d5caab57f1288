//! A cursor over the header of a text file. It numbers lines for error messages, and can go back to an earlier one.

use super::blocks::Blocks;
use super::fields::Fields;
use crate::io::signature::Expected;
use crate::io::wrong;
use crate::{Error, memory};
use std::io::Read;
use std::ops::Range;

/// How many bytes may pass without an entry. It stops endless comments.
const LONGEST_FILLER: usize = 16 << 20;

pub(super) fn check_filler(bytes: usize, line: usize) -> Result<(), Error> {
    match bytes {
        ..=LONGEST_FILLER => Ok(()),
        _ => Err(wrong(line, format!("comments and blank lines run for more than {LONGEST_FILLER} bytes"))),
    }
}

pub struct Lines<'a> {
    blocks: Blocks<'a>,
    /// Every block so far.
    text: Vec<u8>,
    pub(super) cursor: Cursor,
}

/// A line to come back to.
#[derive(Clone)]
pub(super) struct Cursor {
    line: Range<usize>,
    next: usize,
    number: usize,
}

impl<'a> Lines<'a> {
    pub(in crate::io) fn new(reader: &'a mut dyn Read, expected: &Expected) -> Result<Self, Error> {
        let mut blocks = Blocks::new(reader, expected.compression)?;
        let text = blocks.next().unwrap_or_default();
        expected.check_expanded(&text)?;
        let start = if text.starts_with("\u{feff}".as_bytes()) { "\u{feff}".len() } else { 0 };
        Ok(Self { blocks, text, cursor: Cursor { line: start..start, next: start, number: 0 } })
    }

    /// Moves to the next line that is not blank, if there is one.
    pub(super) fn advance(&mut self) -> Result<bool, Error> {
        loop {
            let Cursor { next: start, number, .. } = self.cursor;
            if start == self.text.len() {
                let Some(block) = self.blocks.next() else { return self.blocks.finish(number).map(|()| false) };
                check_filler(start, number)?;
                memory::grow(&mut self.text, start + block.len())?;
                self.text.extend(block);
            }
            let mut fields = Fields { rest: &self.text[start..] };
            let line = start..start + fields.finish_line().len();
            self.cursor = Cursor { line, next: self.text.len() - fields.rest.len(), number: number + 1 };
            if !self.text().is_empty() {
                return Ok(true);
            }
        }
    }

    /// Moves to the next line that is neither blank nor a comment, if there is one.
    pub(super) fn advance_to_data(&mut self) -> Result<bool, Error> {
        while self.advance()? {
            if self.fields().has_more() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) fn untrimmed(&self) -> &[u8] {
        &self.text[self.cursor.line.clone()]
    }

    pub(super) fn text(&self) -> &[u8] {
        self.untrimmed().trim_ascii()
    }

    /// That of the current line, or of the last one once the file has ended.
    pub(super) fn number(&self) -> usize {
        self.cursor.number.max(1)
    }

    pub(super) fn fields(&self) -> Fields<'_> {
        Fields { rest: self.text() }
    }

    /// An error at the current line.
    pub(super) fn error(&self, message: String) -> Error {
        wrong(self.number(), message)
    }

    /// The number of the current line, what is left of its block, and the other blocks.
    pub(super) fn into_rest(mut self) -> (usize, Vec<u8>, Blocks<'a>) {
        self.text.drain(..self.cursor.next);
        (self.cursor.number, self.text, self.blocks)
    }
}

#[cfg(feature = "mpi")]
impl<'a> Lines<'a> {
    /// Plain text that goes on from so many lines.
    pub(super) fn after(number: usize, reader: &'a mut dyn Read) -> Result<Self, Error> {
        Ok(Self {
            blocks: Blocks::new(reader, None)?,
            text: Vec::new(),
            cursor: Cursor { line: 0..0, next: 0, number },
        })
    }

    /// The lines up to the end of the current one.
    pub(super) fn passed(&self) -> usize {
        self.cursor.number
    }

    /// Their bytes.
    pub(super) fn offset(&self) -> u64 {
        self.cursor.next as u64
    }

    /// All the text that has been read.
    pub(super) fn buffered(&self) -> &[u8] {
        &self.text
    }
}
