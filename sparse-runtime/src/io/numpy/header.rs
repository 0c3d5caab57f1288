//! The header of an `.npy` array: a Python dictionary such as
//! `{'descr': '<f8', 'fortran_order': False, 'shape': (2, 3), }`, after a mark and its length.

use crate::Error;
use crate::io::{Sink, expansion, quoted, wrong};
use std::io::{Read, Write};

const MARK: &[u8] = b"\x93NUMPY";
/// NumPy itself stops at 10,000.
const LONGEST: u32 = u16::MAX as u32;
const ALIGNMENT: usize = 64;

pub(super) struct Header {
    pub dtype: String,
    pub is_column_major: bool,
    pub shape: Vec<usize>,
}

/// Replaces `bytes` with the next `count`, or fewer at the end of the file.
pub(super) fn read_up_to(reader: &mut dyn Read, count: usize, bytes: &mut Vec<u8>) -> Result<(), Error> {
    bytes.clear();
    let read = reader.take(count as u64).read_to_end(bytes);
    read.map(drop).map_err(|error| expansion::complaint(error, 0))
}

impl Header {
    pub fn read(reader: &mut dyn Read) -> Result<Self, Error> {
        let mut bytes = Vec::new();
        read_up_to(reader, MARK.len() + 2, &mut bytes)?;
        let length_size = match bytes.strip_prefix(MARK) {
            Some([1, 0]) => 2,
            Some([2 | 3, 0]) => 4,
            Some([major, minor]) => return Err(wrong(0, format!("version {major}.{minor} of `.npy` is not known"))),
            _ => return Err(wrong(0, format!("it starts with {}, so `numpy.save` did not write it", quoted(&bytes)))),
        };
        let mut exactly = |count: usize| match read_up_to(reader, count, &mut bytes) {
            Ok(()) if bytes.len() < count => Err(wrong(0, "the file ends inside its header".into())),
            read => read.map(|()| bytes.clone()),
        };
        let length = exactly(length_size)?.iter().rfold(0, |length, &byte| length << 8 | u32::from(byte));
        if length > LONGEST {
            return Err(wrong(0, format!("the header has {length} bytes, past the limit of {LONGEST}")));
        }
        let text = exactly(length as usize)?;
        let parsed = str::from_utf8(&text).ok().and_then(Self::parse);
        parsed.ok_or_else(|| wrong(0, format!("the header {} is not that of a plain array of numbers", quoted(&text))))
    }

    fn parse(text: &str) -> Option<Self> {
        let text = String::from_iter(text.split_ascii_whitespace()).replace('"', "'");
        let mut rest = text.strip_prefix('{')?.strip_suffix('}')?;
        let mut dtype = None;
        let mut order = None;
        let mut shape = None;
        while !rest.is_empty() {
            let (key, after) = rest.strip_prefix('\'')?.split_once("':")?;
            let (slot, (value, after)) = match key {
                "descr" => (&mut dtype, after.strip_prefix('\'')?.split_once('\'')?),
                "fortran_order" => (&mut order, after.split_at(after.find(',').unwrap_or(after.len()))),
                "shape" => (&mut shape, after.strip_prefix('(')?.split_once(')')?),
                _ => return None,
            };
            *slot = Some(value);
            rest = if after.is_empty() { after } else { after.strip_prefix(',')? };
        }
        // Python 2 wrote an `L` after each size.
        let sizes = shape?.split_terminator(',').map(|size| size.strip_suffix('L').unwrap_or(size).parse().ok());
        let is_column_major = ["False", "True"].iter().position(|word| order == Some(word))? == 1;
        Some(Self { dtype: dtype?.into(), is_column_major, shape: sizes.collect::<Option<_>>()? })
    }
}

/// For elements in row-major order.
pub(super) fn write(sink: &mut Sink<'_>, dtype: &str, shape: &[usize]) -> std::io::Result<()> {
    let sizes = String::from_iter(shape.iter().map(|size| format!("{size},")));
    let text = format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': ({sizes}), }}");
    let before = MARK.len() + 4;
    let length = (before + text.len() + 1).next_multiple_of(ALIGNMENT) - before;
    sink.write_all(&[MARK, &[1, 0], &u16::try_from(length).map_err(std::io::Error::other)?.to_le_bytes()].concat())?;
    writeln!(sink, "{text:width$}", width = length - 1)
}
