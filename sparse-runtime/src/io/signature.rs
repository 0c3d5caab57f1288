//! Recognises a file by its first bytes, so that one with another format's extension is named and not misread.

use super::text::matrix_market;
use super::{Format, failed, wrong};
use crate::Error;
use std::io::{Cursor, Read};

/// Enough for each signature.
const PEEKED: u64 = 32;

#[derive(Clone, Copy, PartialEq)]
enum Signature {
    Gzip,
    Zip,
    Npy,
    MatrixMarket,
    /// A compression that is not read, by its name.
    Packed(&'static str),
}

impl Signature {
    fn found_in(start: &[u8]) -> Option<Self> {
        Some(match start {
            [0x1f, 0x8b, ..] => Self::Gzip,
            [b'P', b'K', 3, 4, ..] => Self::Zip,
            [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Self::Npy,
            [b'B', b'Z', b'h', ..] => Self::Packed("bzip2"),
            [0xfd, b'7', b'z', b'X', b'Z', ..] => Self::Packed("xz"),
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Self::Packed("Zstandard"),
            _ if matrix_market::is_banner(start) => Self::MatrixMarket,
            _ => return None,
        })
    }

    /// `None` for FROSTT, whose files have no signature.
    fn of(format: Format) -> Option<Self> {
        match format {
            Format::Mtx => Some(Self::MatrixMarket),
            Format::Tns => None,
            Format::MtxGz | Format::TnsGz => Some(Self::Gzip),
            Format::Npz => Some(Self::Zip),
            Format::Npy => Some(Self::Npy),
        }
    }

    /// What the file is, and what to do about it.
    fn advice(self) -> String {
        match self {
            Self::Gzip => "is compressed with gzip; gunzip it, or read it as `.mtx.gz` or `.tns.gz`".into(),
            Self::Zip => "is a zip archive; unpack it, or read it as `.npz` if SciPy saved it".into(),
            Self::Npy => "is a NumPy array; read it as `.npy`".into(),
            Self::MatrixMarket => "has a Matrix Market banner; read it as `.mtx`, or as `.mtx.gz` with gzip".into(),
            Self::Packed(name) => format!("is compressed with {name}; unpack it first"),
        }
    }
}

/// The signature at the start of these bytes, if it is another than the format's own.
fn foreign(start: &[u8], format: Format) -> Option<Signature> {
    Signature::found_in(start).filter(|&found| Some(found) != Signature::of(format))
}

/// Refuses a file of another format, and otherwise gives back all of its bytes.
pub(super) fn checked(reader: &mut dyn Read, format: Format) -> Result<impl Read, Error> {
    let mut start = Vec::new();
    reader.take(PEEKED).read_to_end(&mut start).map_err(failed)?;
    match foreign(&start, format) {
        Some(found) => Err(wrong(0, format!("the file is not `{}`: it {}", format.extension(), found.advice()))),
        None => Ok(Cursor::new(start).chain(reader)),
    }
}

/// The same for what a `.gz` expands to.
pub(super) fn check_gunzipped(start: &[u8], format: Format) -> Result<(), Error> {
    let plain = if format == Format::MtxGz { Format::Mtx } else { Format::Tns };
    match foreign(start, plain) {
        Some(found) => {
            Err(wrong(0, format!("what gzip holds here is not `{}`: it {}", plain.extension(), found.advice())))
        }
        None => Ok(()),
    }
}
