//! Cuts a stream of text into blocks that end at the end of a line, so that each can be parsed alone.

use super::fields::ends_line;
use crate::error::Outcome;
use crate::io::compression::{self, Compression};
use crate::io::{expansion, failed, wrong};
use crate::{Error, memory};
use std::io::{self, Read};

/// No line of a tensor file comes near this. It stops an endless one.
pub(super) const LONGEST_LINE: usize = 1 << 20;
/// A block and its entries fit in a core's own cache.
const BLOCK: usize = 1 << 18;

pub(super) struct Blocks<'a> {
    reader: Box<dyn Read + 'a>,
    is_compressed: bool,
    /// The start of the line after the last block.
    carried: Vec<u8>,
    end: Option<End>,
}

/// Why there are no more blocks.
enum End {
    OfFile,
    LongLine,
    Failure(io::Error),
    OutOfMemory(Box<Error>),
}

impl<'a> Blocks<'a> {
    pub fn new(reader: &'a mut dyn Read, compression: Option<Compression>) -> Result<Self, Error> {
        let reader = compression::expanded(reader, compression)?;
        Ok(Self { reader, is_compressed: compression.is_some(), carried: Vec::new(), end: None })
    }

    /// Reports why the blocks ran out, unless the file just ended. `lines` is how many have been read.
    pub fn finish(&mut self, lines: usize) -> Result<(), Error> {
        match self.end.replace(End::OfFile) {
            None | Some(End::OfFile) => Ok(()),
            Some(End::LongLine) => Err(wrong(lines + 1, format!("the line is longer than {LONGEST_LINE} bytes"))),
            Some(End::Failure(error)) if self.is_compressed => Err(expansion::complaint(error, lines + 1)),
            Some(End::Failure(error)) => Err(failed(error)),
            Some(End::OutOfMemory(error)) => Err(*error),
        }
    }

    fn try_next(&mut self) -> Outcome<Option<Vec<u8>>> {
        let mut block = std::mem::take(&mut self.carried);
        while self.end.is_none() {
            let needed = block.len() + BLOCK;
            memory::reserve(&mut block, needed)?;
            match self.reader.by_ref().take(BLOCK as u64).read_to_end(&mut block) {
                Ok(BLOCK) => {}
                Ok(_) => self.end = Some(End::OfFile),
                Err(error) => self.end = Some(End::Failure(error)),
            }
            if block.len() > LONGEST_LINE && !block[..=LONGEST_LINE].iter().any(|&byte| ends_line(byte)) {
                self.end = Some(End::LongLine);
                return Ok(None);
            }
            if let Some(End::OfFile) = self.end {
                return Ok(Some(block).filter(|block| !block.is_empty()));
            }
            // A carriage return at the very end may yet be followed by its line feed.
            if let Some(last) = block.strip_suffix(b"\r").unwrap_or(&block).iter().rposition(|&byte| ends_line(byte)) {
                self.carried = memory::collect(block.drain(last + 1..))?;
                return Ok(Some(block));
            }
        }
        Ok(None)
    }
}

impl Iterator for Blocks<'_> {
    type Item = Vec<u8>;

    fn next(&mut self) -> Option<Vec<u8>> {
        self.try_next().unwrap_or_else(|error| {
            self.end = Some(End::OutOfMemory(error));
            None
        })
    }
}
