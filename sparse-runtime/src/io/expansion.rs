//! The limit on how far compressed data may expand. Readers refuse what passes it, and writers stay within it.

use super::{failed, wrong};
use crate::Error;
use std::cell::Cell;
use std::io::{self, Write};

/// Listed entries shrink about five times. Deflate's best, on one repeated byte, is 1,032.
const RATIO: u64 = 200;
/// In MiB, for gzip and bzip2. Small files may be as repetitive as they like.
pub(super) const FREE_IN_STREAM: u64 = 64;
/// In MiB. A constant diagonal is most of a DIA file, so `.npz` is given more.
pub(super) const FREE_IN_ZIP: u64 = 256;

pub(super) fn check(compressed: u64, expanded: u64, free: u64, advice: &str) -> Result<(), Error> {
    if expanded <= compressed.saturating_mul(RATIO).saturating_add(free << 20) {
        return Ok(());
    }
    let message = format!(
        "{compressed} compressed bytes expand to {expanded} or more, past the limit of {RATIO} times their size plus \
         {free} MiB; if you trust the file, {advice}"
    );
    Err(Error::TooLarge { message })
}

/// What a decompressor's complaint means to a user. Some are about the data, and others about its source.
pub(super) fn complaint(error: io::Error, line: usize) -> Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => wrong(line, "the compressed data ends early; the file is cut off".into()),
        io::ErrorKind::InvalidInput | io::ErrorKind::InvalidData => {
            wrong(line, format!("the file is damaged, or not compressed as its name says: {error}"))
        }
        _ => failed(error),
    }
}

/// Goes after a compressor, and counts what it has put out.
pub(super) struct Counted<'a> {
    sink: &'a mut dyn Write,
    compressed: &'a Cell<u64>,
}

impl<'a> Counted<'a> {
    pub fn new(sink: &'a mut dyn Write, compressed: &'a Cell<u64>) -> Self {
        Self { sink, compressed }
    }
}

impl Write for Counted<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.sink.write(bytes).inspect(|&count| self.compressed.update(|before| before + count as u64))
    }

    /// [`Paced`] flushes only to empty the compressor, and may do so often.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Goes before a compressor, and keeps what it takes in within [`RATIO`] times what it has put out.
///
/// No compression level can promise that, as another crate in the build may choose flate2's back end. But each back end
/// ends a flush with an empty block of more than four bytes, which makes room for the next [`Self::STEP`]. In bzip2 a
/// flush ends a block, whose header is longer still.
pub(super) struct Paced<'a> {
    compressor: &'a mut dyn Write,
    compressed: &'a Cell<u64>,
    expanded: u64,
}

impl<'a> Paced<'a> {
    const STEP: u64 = 4 * RATIO;

    pub fn new(compressor: &'a mut dyn Write, compressed: &'a Cell<u64>) -> Self {
        Self { compressor, compressed, expanded: 0 }
    }

    fn room(&self) -> u64 {
        self.compressed.get().saturating_mul(RATIO).saturating_sub(self.expanded)
    }
}

impl Write for Paced<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.room() == 0 && self.expanded > 0 {
            self.compressor.flush()?;
        }
        let allowed = self.room().max(Self::STEP).min(bytes.len() as u64);
        self.compressor.write(&bytes[..allowed as usize]).inspect(|&count| self.expanded += count as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.compressor.flush()
    }
}
