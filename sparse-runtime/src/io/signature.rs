//! Recognises a file by its first bytes, so that one with another format's extension is named and not misread.

use super::compression::Compression;
use super::format::{Encoding, Layout};
use super::text::matrix_market;
use super::{failed, wrong};
use crate::Error;
use std::io::{Chain, Cursor, Read};

/// Enough for each signature. That of tar lies furthest in.
const PEEKED: u64 = 512;
const TAR_MARK_AT: usize = 257;

#[derive(Clone, Copy, PartialEq)]
enum Signature {
    Compressed(Compression),
    Tar,
    Utf16,
    Zip,
    Npy,
    MatrixMarket,
    /// A compression that is not read, by its name.
    Packed(&'static str),
}

impl Signature {
    fn found_in(start: &[u8]) -> Option<Self> {
        Some(match start {
            [0x1f, 0x8b, ..] => Self::Compressed(Compression::Gzip),
            [b'P', b'K', 3, 4, ..] => Self::Zip,
            [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Self::Npy,
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => Self::Compressed(Compression::Bzip2),
            // With a byte order mark, or with a zero after each ASCII character.
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [b'\t'..=b'~', 0, b'\t'..=b'~', 0, ..] => Self::Utf16,
            [0xfd, b'7', b'z', b'X', b'Z', ..] => Self::Packed("xz"),
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Self::Packed("Zstandard"),
            _ if matrix_market::is_banner(start) => Self::MatrixMarket,
            _ if is_tar(start) => Self::Tar,
            _ => return None,
        })
    }

    /// What the file is, and what to do about it.
    fn advice(self) -> String {
        match self {
            Self::Compressed(compression) => format!(
                "is compressed with {}; {}, or end its name in `{}`",
                compression.name(),
                compression.advice(),
                compression.extension()
            ),
            Self::Tar => "is a tar archive; unpack it, or read it as `.tar`, or as `.tar.gz` with gzip".into(),
            Self::Utf16 => "is UTF-16 text; save it as UTF-8, which spreadsheets call \"CSV UTF-8\"".into(),
            Self::Zip => {
                "is a zip archive; unpack it, read it as `.npz` if SciPy saved it, or save a workbook as CSV".into()
            }
            Self::Npy => "is a NumPy array; read it as `.npy`".into(),
            Self::MatrixMarket => "has a Matrix Market banner; read it as `.mtx`, or as `.mtx.gz` with gzip".into(),
            Self::Packed(name) => format!("is compressed with {name}; unpack it first"),
        }
    }
}

/// POSIX and GNU each have a mark. Both end in a zero, which no text has.
fn is_tar(start: &[u8]) -> bool {
    start.get(TAR_MARK_AT..).is_some_and(|mark| mark.starts_with(b"ustar\0") || mark.starts_with(b"ustar  \0"))
}

/// What a file is taken for.
pub(super) struct Expected {
    pub compression: Option<Compression>,
    /// What it starts with once it is expanded. Most text has no signature.
    signature: Option<Signature>,
    /// What messages call it, and what it expands to.
    name: String,
    expanded_name: String,
}

impl From<Encoding> for Expected {
    fn from(encoding: Encoding) -> Self {
        let signature = match encoding.layout {
            Layout::Mtx | Layout::Ttx => Some(Signature::MatrixMarket),
            Layout::Tns | Layout::Rb => None,
            Layout::Tar => Some(Signature::Tar),
            Layout::Npz => Some(Signature::Zip),
            Layout::Npy => Some(Signature::Npy),
        };
        let expanded_name = Encoding { compression: None, ..encoding }.to_string();
        Self { compression: encoding.compression, signature, name: encoding.to_string(), expanded_name }
    }
}

impl Expected {
    #[cfg(feature = "csv")]
    pub fn edges(compression: Option<Compression>) -> Self {
        let expanded_name = "an edge list";
        let name = compression.map_or(expanded_name.into(), |compression| format!("`{}`", compression.extension()));
        Self { compression, signature: None, name, expanded_name: expanded_name.into() }
    }

    /// Refuses a file of another format, and otherwise gives back all of its bytes.
    pub fn checked<R: Read>(&self, reader: R) -> Result<Peeked<R>, Error> {
        let peeked = peek(reader)?;
        match foreign(start(&peeked), self.compression.map(Signature::Compressed).or(self.signature)) {
            Some(found) => Err(wrong(0, format!("the file is not {}: it {}", self.name, found.advice()))),
            None => Ok(peeked),
        }
    }

    /// The same for the start of what a compressed file expands to.
    pub fn check_expanded(&self, start: &[u8]) -> Result<(), Error> {
        let (Some(compression), Some(found)) = (self.compression, foreign(start, self.signature)) else {
            return Ok(());
        };
        let holder = compression.name();
        Err(wrong(0, format!("what {holder} holds here is not {}: it {}", self.expanded_name, found.advice())))
    }
}

/// The signature at the start of these bytes, if it is another than `own`.
fn foreign(start: &[u8], own: Option<Signature>) -> Option<Signature> {
    Signature::found_in(start).filter(|&found| Some(found) != own)
}

/// All the bytes of a reader, of which the first can be seen ahead.
type Peeked<R> = Chain<Cursor<Vec<u8>>, R>;

pub(super) fn peek<R: Read>(mut reader: R) -> Result<Peeked<R>, Error> {
    let mut start = Vec::new();
    reader.by_ref().take(PEEKED).read_to_end(&mut start).map_err(failed)?;
    Ok(Cursor::new(start).chain(reader))
}

pub(super) fn start<R>(peeked: &Peeked<R>) -> &[u8] {
    peeked.get_ref().0.get_ref()
}
