//! Reads and writes gzip and bzip2, within the limit on expansion.

use super::expansion::{self, Counted, Paced};
use super::{buffered, wrong};
use crate::Error;
use flate2::{bufread::GzDecoder, write::GzEncoder};
use std::io::{self, BufRead, BufReader, Read, Write};

/// How many zeros may follow the members. Tapes and block devices add far fewer. It stops endless ones.
const MOST_PADDING: usize = 16 << 20;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Compression {
    Gzip,
    Bzip2,
}

impl Compression {
    pub const ALL: [Self; 2] = [Self::Gzip, Self::Bzip2];

    pub fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Bzip2 => "bzip2",
        }
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Gzip => ".gz",
            Self::Bzip2 => ".bz2",
        }
    }

    pub fn advice(self) -> &'static str {
        match self {
            Self::Gzip => "gunzip it first",
            Self::Bzip2 => "bunzip2 it first",
        }
    }

    fn decoder<'a>(self, source: Source<'a>) -> Result<Box<dyn Decoder<'a> + 'a>, Error> {
        match self {
            Self::Gzip => Ok(Box::new(GzDecoder::new(source))),
            #[cfg(feature = "bzip2")]
            Self::Bzip2 => Ok(Box::new(bzip2::bufread::BzDecoder::new(source))),
            #[cfg(not(feature = "bzip2"))]
            Self::Bzip2 => Err(super::needs_feature("bzip2")),
        }
    }
}

/// `Take` counts the compressed bytes.
type Source<'a> = io::Take<Box<dyn BufRead + 'a>>;

/// Expands one member, and leaves the source just after it.
trait Decoder<'a>: Read {
    fn source(&mut self) -> &mut Source<'a>;
}

impl<'a> Decoder<'a> for GzDecoder<Source<'a>> {
    fn source(&mut self) -> &mut Source<'a> {
        self.get_mut()
    }
}

#[cfg(feature = "bzip2")]
impl<'a> Decoder<'a> for bzip2::bufread::BzDecoder<Source<'a>> {
    fn source(&mut self) -> &mut Source<'a> {
        self.get_mut()
    }
}

/// The bytes that `reader` stands for. Its errors are for [`expansion::complaint`].
pub(super) fn expanded<'a>(
    reader: &'a mut dyn Read,
    compression: Option<Compression>,
) -> Result<Box<dyn Read + 'a>, Error> {
    let Some(compression) = compression else { return Ok(Box::new(reader)) };
    let source: Box<dyn BufRead> = Box::new(BufReader::with_capacity(1 << 15, reader));
    let member = compression.decoder(source.take(u64::MAX))?;
    Ok(Box::new(Members { compression, member, expanded: 0, padding: 0 }))
}

/// Every member of a file, one after another. Zeros may follow a member, which the crates' own decoders for several
/// members refuse.
struct Members<'a> {
    compression: Compression,
    member: Box<dyn Decoder<'a> + 'a>,
    expanded: u64,
    padding: usize,
}

impl Members<'_> {
    /// After the end of a member, moves to the next one, if there is one.
    fn next_member(&mut self) -> io::Result<bool> {
        let source = self.member.source();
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
        let source = std::mem::replace(source, nothing.take(0));
        self.member = self.compression.decoder(source).map_err(io::Error::other)?;
        Ok(true)
    }
}

/// Past a limit, the error wraps an [`Error`].
impl Read for Members<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let compressed = u64::MAX - self.member.source().limit();
        expansion::check(compressed, self.expanded, expansion::FREE_IN_STREAM, self.compression.advice())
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
pub(super) fn write(
    writer: &mut dyn Write,
    compression: Compression,
    plain: &dyn Fn(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    buffered(writer, |sink| {
        let compressed = Default::default();
        let counted = Counted::new(sink, &compressed);
        match compression {
            Compression::Gzip => {
                let mut encoder = GzEncoder::new(counted, flate2::Compression::default());
                plain(&mut Paced::new(&mut encoder, &compressed))?;
                encoder.try_finish()
            }
            #[cfg(feature = "bzip2")]
            Compression::Bzip2 => {
                let mut encoder = bzip2::write::BzEncoder::new(counted, bzip2::Compression::default());
                plain(&mut Paced::new(&mut encoder, &compressed))?;
                encoder.try_finish()
            }
            #[cfg(not(feature = "bzip2"))]
            Compression::Bzip2 => Err(io::Error::other(super::needs_feature("bzip2"))),
        }
    })
}
