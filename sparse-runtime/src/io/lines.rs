//! The numbered lines of a text file, as bytes, so that comments may be in any encoding.

use crate::Error;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

/// No line of a tensor file comes near this. It stops an endless one.
const LONGEST_LINE: usize = 1 << 20;

pub struct Lines<'a> {
    path: &'a Path,
    reader: BufReader<Box<dyn Read>>,
    line: Vec<u8>,
    number: usize,
}

impl<'a> Lines<'a> {
    pub(super) fn new(path: &'a Path, bytes: Box<dyn Read>) -> Self {
        Self { path, reader: BufReader::with_capacity(1 << 16, bytes), line: Vec::new(), number: 0 }
    }

    /// Moves to the next line that is not blank, if there is one.
    pub(super) fn advance(&mut self) -> Result<bool, Error> {
        loop {
            self.line.clear();
            let read = (&mut self.reader).take(LONGEST_LINE as u64).read_until(b'\n', &mut self.line);
            let read = read.map_err(|source| Error::Io { path: self.path.to_owned(), source })?;
            if read == 0 {
                return Ok(false);
            }
            self.number += 1;
            if read == LONGEST_LINE {
                return Err(self.error(format!("the line is {LONGEST_LINE} bytes or longer")));
            }
            if !self.text().is_empty() {
                return Ok(true);
            }
        }
    }

    /// Moves to the next line that is neither blank nor a comment, if there is one.
    pub(super) fn advance_to_data(&mut self) -> Result<bool, Error> {
        while self.advance()? {
            if !self.text().starts_with(b"%") {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) fn text(&self) -> &[u8] {
        let marked = self.line.strip_prefix("\u{feff}".as_bytes()).filter(|_| self.number == 1);
        marked.unwrap_or(&self.line).trim_ascii()
    }

    pub(super) fn fields(&self) -> impl Iterator<Item = &[u8]> {
        self.text().split(u8::is_ascii_whitespace).filter(|field| !field.is_empty())
    }

    /// An error at the current line, or at the last one once the file has ended.
    pub(super) fn error(&self, message: String) -> Error {
        Error::Parse { path: self.path.to_owned(), line: self.number.max(1), message }
    }
}
