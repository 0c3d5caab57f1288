//! Compressed data goes in, and its bytes come out, up to a limit on how far it may expand.

use super::{failed, wrong};
use crate::Error;
use flate2::{Compression, read::MultiGzDecoder, write::GzEncoder};
use std::io::{self, Read, Write};

/// Listed entries shrink about five times. Deflate's best, on one repeated byte, is 1,032.
const RATIO: u64 = 200;
/// In MiB. Small files may be as repetitive as they like.
const FREE_IN_GZIP: u64 = 64;
/// In MiB. A constant diagonal is most of a DIA file, so `.npz` is given more.
pub(super) const FREE_IN_ZIP: u64 = 256;

/// This level uses deflate's fixed codes, which shrink nothing by more than 159 times. So what it
/// writes is always within the limit.
pub(super) const WITHIN_LIMIT: Compression = Compression::fast();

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

pub(super) struct Gunzip<'a> {
    /// `Take` counts the compressed bytes.
    decoder: MultiGzDecoder<io::Take<&'a mut dyn Read>>,
    expanded: u64,
}

impl<'a> Gunzip<'a> {
    pub fn new(reader: &'a mut dyn Read) -> Self {
        Self { decoder: MultiGzDecoder::new(reader.take(u64::MAX)), expanded: 0 }
    }
}

/// Past the limit, the error wraps an [`Error`].
impl Read for Gunzip<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let compressed = u64::MAX - self.decoder.get_ref().limit();
        check(compressed, self.expanded, FREE_IN_GZIP, "gunzip it first").map_err(io::Error::other)?;
        self.decoder.read(buffer).inspect(|&count| self.expanded += count as u64)
    }
}

/// Only text without indices can be so repetitive that it would pass the limit.
pub(super) fn gzip(
    writer: &mut dyn Write,
    may_repeat: bool,
    write: &dyn Fn(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut encoder = GzEncoder::new(writer, if may_repeat { WITHIN_LIMIT } else { Compression::default() });
    write(&mut encoder)?;
    encoder.try_finish()
}
