//! Reads and writes gzip, within the limit on expansion.

use super::expansion::{self, Counted, Paced};
use super::{buffered, wrong};
use flate2::{Compression, bufread::GzDecoder, write::GzEncoder};
use std::io::{self, BufRead, BufReader, Read, Write};

/// How many zeros may follow the members. Tapes and block devices add far fewer. It stops endless ones.
const MOST_PADDING: usize = 16 << 20;

/// Every member of a file, one after another. Zeros may follow a member, which flate2's own `MultiGzDecoder` refuses.
pub(super) struct Gunzip<'a> {
    /// `Take` counts the compressed bytes.
    member: GzDecoder<io::Take<Box<dyn BufRead + 'a>>>,
    expanded: u64,
    padding: usize,
}

impl<'a> Gunzip<'a> {
    pub fn new(reader: &'a mut dyn Read) -> Self {
        let source: Box<dyn BufRead> = Box::new(BufReader::with_capacity(1 << 15, reader));
        Self { member: GzDecoder::new(source.take(u64::MAX)), expanded: 0, padding: 0 }
    }

    /// After the end of a member, moves to the next one, if there is one.
    fn next_member(&mut self) -> io::Result<bool> {
        let source = self.member.get_mut();
        while let buffered @ [0, ..] = source.fill_buf()? {
            let zeros = buffered.iter().take_while(|&&byte| byte == 0).count();
            source.consume(zeros);
            self.padding += zeros;
            if self.padding > MOST_PADDING {
                let message = format!("more than {MOST_PADDING} zero bytes follow the compressed data");
                return Err(io::Error::other(wrong(0, message)));
            }
        }
        if source.fill_buf()?.is_empty() {
            return Ok(false);
        }
        let nothing: Box<dyn BufRead> = Box::new(io::empty());
        self.member = GzDecoder::new(std::mem::replace(source, nothing.take(0)));
        Ok(true)
    }
}

/// Past a limit, the error wraps an [`Error`](crate::Error).
impl Read for Gunzip<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let compressed = u64::MAX - self.member.get_ref().limit();
        expansion::check(compressed, self.expanded, expansion::FREE_IN_GZIP, "gunzip it first")
            .map_err(io::Error::other)?;
        loop {
            let count = self.member.read(buffer)?;
            if count > 0 || buffer.is_empty() || !self.next_member()? {
                self.expanded += count as u64;
                return Ok(count);
            }
        }
    }
}

/// Compresses what `plain` writes.
pub(super) fn write(writer: &mut dyn Write, plain: &dyn Fn(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    buffered(writer, |sink| {
        let compressed = Default::default();
        let mut encoder = GzEncoder::new(Counted::new(sink, &compressed), Compression::default());
        plain(&mut Paced::new(&mut encoder, &compressed))?;
        encoder.try_finish()
    })
}
