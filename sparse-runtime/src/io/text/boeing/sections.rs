//! Streams the lines after a Boeing header, and cuts them into fields.

use super::descriptor::Descriptor;
use crate::Error;
use crate::io::text::Lines;
use crate::io::text::blocks::Blocks;
use crate::io::text::fields::Fields;
use crate::io::text::lines::check_filler;
use crate::io::{quoted, wrong};
use std::ops::Range;

/// A run of numbers in one format.
pub(super) struct Section {
    /// What messages call them.
    pub name: &'static str,
    pub count: usize,
    pub descriptor: Descriptor,
}

pub(super) struct Sections<'a> {
    blocks: Blocks<'a>,
    block: Vec<u8>,
    /// Where in the block the next line starts.
    next: usize,
    /// The number of the current line.
    line: usize,
    /// How many lines of right-hand sides may follow the sections.
    trailing_lines: usize,
}

impl<'a> Sections<'a> {
    pub fn new(lines: Lines<'a>, trailing_lines: usize) -> Self {
        let (line, block, blocks) = lines.into_rest();
        Self { blocks, block, next: 0, line, trailing_lines }
    }

    /// Gives `each` every field of the next section.
    pub fn read(&mut self, section: Section, mut each: impl FnMut(&[u8]) -> Result<(), Error>) -> Result<(), Error> {
        let Section { name, count, descriptor } = section;
        // Right-hand sides could make up for a number that a line has lost, so with them each line must be full.
        let is_loose = self.trailing_lines == 0;
        let mut found = 0;
        while found < count {
            let Some(line) = self.advance()? else {
                return Err(wrong(self.line, format!("the file ends early: {count} {name} declared, {found} found")));
            };
            let fields = descriptor.split(&self.block[line], count - found, is_loose);
            let fields = fields.map_err(|message| wrong(self.line, format!("in the {name}, {message}")))?;
            found += fields.len();
            fields.into_iter().try_for_each(&mut each).map_err(|error| self.here(error))?;
        }
        Ok(())
    }

    /// Passes over the right-hand sides, and gives the number of the last line.
    pub fn finish(mut self) -> Result<usize, Error> {
        let mut passed = 0;
        while let Some(line) = self.advance()? {
            if passed == self.trailing_lines {
                let text = quoted(self.block[line].trim_ascii());
                return Err(wrong(self.line, format!("{text} follows all that the header declares")));
            }
            passed += 1;
        }
        Ok(self.line)
    }

    /// Puts an error at the current line.
    pub fn here(&self, error: Error) -> Error {
        match error {
            Error::Parse { message, .. } => wrong(self.line, message),
            other => other,
        }
    }

    /// Moves to the next line that is not blank, and gives its place in the block.
    fn advance(&mut self) -> Result<Option<Range<usize>>, Error> {
        let mut filler = 0;
        loop {
            if self.next == self.block.len() {
                let Some(block) = self.blocks.next() else { return self.blocks.finish(self.line).map(|()| None) };
                self.block = block;
                self.next = 0;
            }
            let start = self.next;
            let mut fields = Fields { rest: &self.block[start..] };
            let line = fields.finish_line();
            self.next = self.block.len() - fields.rest.len();
            self.line += 1;
            if !line.trim_ascii_start().is_empty() {
                return Ok(Some(start..start + line.len()));
            }
            filler += self.next - start;
            check_filler(filler, self.line)?;
        }
    }
}
